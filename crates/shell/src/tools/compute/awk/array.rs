//! Associative arrays.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use super::order::Order;
use super::value::{AwkText, AwkValue};

pub(super) type SharedArray = Rc<RefCell<Array>>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Integer(i32),
    /// Any text that is not how an `Integer` is written.
    Text(AwkText),
}

impl Key {
    pub(super) fn of(text: AwkText) -> Self {
        let integer = match *text {
            [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] => str::from_utf8(&text).ok(),
            _ => None,
        };
        integer.and_then(|integer| integer.parse().ok()).map_or(Self::Text(text), Self::Integer)
    }

    pub(super) fn text(&self) -> AwkText {
        match self {
            Self::Integer(integer) => integer.to_string().as_bytes().into(),
            Self::Text(text) => text.clone(),
        }
    }
}

#[derive(Default)]
pub(super) struct Array {
    elements: HashMap<Key, AwkValue>,
    order: Order,
    /// Whether it has been used as an array. Until then, its variable may yet turn out to be a scalar.
    pub(super) is_used: bool,
}

impl Array {
    pub(super) fn len(&self) -> usize {
        self.elements.len()
    }

    pub(super) fn get(&self, key: &Key) -> Option<&AwkValue> {
        self.elements.get(key)
    }

    /// The element, which is made if it is missing.
    pub(super) fn element(&mut self, key: Key) -> &mut AwkValue {
        match self.elements.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                self.order.insert(entry.key());
                entry.insert(AwkValue::Unset)
            }
        }
    }

    pub(super) fn remove(&mut self, key: &Key) {
        if self.elements.remove(key).is_some() {
            self.order.remove(key);
        }
    }

    /// Makes `values` its only elements, with keys from 1.
    pub(super) fn fill(&mut self, values: impl IntoIterator<Item = AwkValue>) {
        *self = Self { is_used: true, ..Self::default() };
        for (index, value) in (1..).zip(values) {
            *self.element(Key::Integer(index)) = value;
        }
    }

    pub(super) fn keys(&self) -> Vec<Key> {
        self.order.keys()
    }
}
