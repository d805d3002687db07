//! What a variable holds, and the scopes that hold variables.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use bstr::BString;

use crate::Sources;

/// The variables of the whole shell, of one call of a function, or those set in front of one command.
#[derive(Clone, Default)]
pub(crate) struct VariableScope {
    pub(crate) variables: HashMap<String, Rc<Variable>>,
    pub(crate) is_function: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Variable {
    pub(crate) value: VariableValue,
    pub(crate) is_exported: bool,
    pub(crate) is_readonly: bool,
    pub(crate) is_integer: bool,
    pub(crate) sources: Sources,
}

#[derive(Clone, Default)]
pub(crate) enum VariableValue {
    /// Declared, and not given a value.
    #[default]
    Unset,
    Text(BString),
    List(BTreeMap<i64, BString>),
    Table(AssociativeArray),
}

/// An associative array.
#[derive(Clone, Default)]
pub(crate) struct AssociativeArray {
    /// Each value with the count of keys that had been added before its own.
    entries: HashMap<BString, (usize, BString)>,
    added: usize,
}

/// Which element of an array is meant.
pub(crate) enum Key {
    Index(i64),
    Name(BString),
}

/// The right side of an assignment, expanded.
pub(crate) enum NewValue {
    Text(BString),
    /// Each with its subscript, if it was given one.
    Elements(Vec<(Option<BString>, BString)>),
}

impl AssociativeArray {
    /// The keys in the order of bash's own hash table, which scripts print though nothing promises it.
    fn keys(&self) -> Vec<&BString> {
        let mut buckets = 1024;
        while self.entries.len() > buckets * 2 {
            buckets *= 4;
        }
        // FNV-1, over signed bytes.
        let step = |hash: u32, byte: &u8| hash.wrapping_mul(16_777_619) ^ (*byte as i8 as u32);
        let bucket = |key: &BString| key.iter().fold(2_166_136_261, step) as usize % buckets;
        let mut keys: Vec<_> = self.entries.keys().collect();
        keys.sort_by_cached_key(|key| (bucket(key), std::cmp::Reverse(self.entries[*key].0)));
        keys
    }
}

impl VariableValue {
    /// One element. Plain text is the element 0.
    pub(crate) fn get(&self, key: &Key) -> Option<&BString> {
        match (self, key) {
            (Self::Text(text), Key::Index(0)) => Some(text),
            (Self::List(list), Key::Index(index)) => list.get(index),
            (Self::Table(table), Key::Name(name)) => table.entries.get(name).map(|(_, value)| value),
            _ => None,
        }
    }

    /// What the variable's name alone stands for.
    fn first_key(&self) -> Key {
        if matches!(self, Self::Table(_)) { Key::Name("0".into()) } else { Key::Index(0) }
    }

    pub(crate) fn text(&self) -> Option<&BString> {
        self.get(&self.first_key())
    }

    /// Every key with its element, in order.
    pub(crate) fn entries(&self) -> Vec<(BString, &BString)> {
        match self {
            Self::Unset => Vec::new(),
            Self::Text(text) => vec![("0".into(), text)],
            Self::List(list) => list.iter().map(|(index, value)| (index.to_string().into(), value)).collect(),
            Self::Table(table) => table.keys().into_iter().map(|key| (key.clone(), &table.entries[key].1)).collect(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Unset => 0,
            Self::Text(_) => 1,
            Self::List(list) => list.len(),
            Self::Table(table) => table.entries.len(),
        }
    }

    /// One past the highest index.
    pub(crate) fn next_index(&self) -> i64 {
        match self {
            Self::List(list) => list.last_key_value().map_or(0, |(index, _)| index.saturating_add(1)),
            other => other.len() as i64,
        }
    }

    /// Turns plain text into a list of one element.
    pub(crate) fn make_list(&mut self) {
        if matches!(self, Self::Unset | Self::Text(_)) {
            *self = Self::List(self.text().map(|text| (0, text.clone())).into_iter().collect());
        }
    }

    /// The element at `key`, made empty if there is none. `None` stands for the variable's name alone.
    pub(super) fn slot(&mut self, key: Option<Key>) -> &mut BString {
        match (&*self, &key) {
            (Self::Unset, None) => *self = Self::Text(BString::default()),
            (_, Some(_)) => self.make_list(),
            _ => {}
        }
        let key = key.unwrap_or_else(|| self.first_key());
        match (self, key) {
            (Self::Text(text), _) => text,
            (Self::List(list), Key::Index(index)) => list.entry(index).or_default(),
            (Self::Table(table), Key::Name(name)) => {
                table.added += 1;
                &mut table.entries.entry(name).or_insert((table.added, BString::default())).1
            }
            _ => unreachable!("a key is made for the kind of array that it is used on"),
        }
    }

    pub(crate) fn remove(&mut self, key: &Key) {
        match (&mut *self, key) {
            (Self::Text(_), Key::Index(0)) => *self = Self::Unset,
            (Self::List(list), Key::Index(index)) => drop(list.remove(index)),
            (Self::Table(table), Key::Name(name)) => drop(table.entries.remove(name)),
            _ => {}
        }
    }
}
