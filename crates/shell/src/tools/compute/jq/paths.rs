//! Finding the members of a value, and keeping track of where they are.

use std::ops::Range;

use super::interrupt::{Interrupt, JqResult, error, refuse};
use super::value::{ObjectFields, Value, check_depth};
use super::write::{described, unfit};

/// What takes the outputs of a filter.
pub(super) type Sink<'a> = &'a mut dyn FnMut(Item) -> JqResult;

/// What passes from filter to filter.
#[derive(Clone)]
pub(super) struct Item {
    pub(super) value: Value,
    place: ItemPlace,
}

#[derive(Clone)]
enum ItemPlace {
    /// Only the value is wanted.
    Unwanted,
    /// The keys that lead to it from the input of the path expression.
    At(Vec<Value>),
    /// It was made in a path expression, and so is no part of the input.
    Nowhere,
}

impl From<Value> for Item {
    fn from(value: Value) -> Self {
        Self { value, place: ItemPlace::Unwanted }
    }
}

fn no_path() -> Interrupt {
    refuse("a computed value where a path must be")
}

impl Item {
    /// The input of a path expression.
    pub(super) fn root(value: Value) -> Self {
        Self { value, place: ItemPlace::At(Vec::new()) }
    }

    pub(super) fn is_in_path(&self) -> bool {
        !matches!(self.place, ItemPlace::Unwanted)
    }

    pub(super) fn into_path(self) -> JqResult<Vec<Value>> {
        if let ItemPlace::At(keys) = self.place { Ok(keys) } else { Err(no_path()) }
    }

    /// Refuses to look into a value that a path expression has made.
    pub(super) fn check_place(&self) -> JqResult {
        if matches!(self.place, ItemPlace::Nowhere) { Err(no_path()) } else { Ok(()) }
    }

    /// A new value that a filter gives for this input.
    pub(super) fn made(&self, value: Value) -> Self {
        Self { value, place: if self.is_in_path() { ItemPlace::Nowhere } else { ItemPlace::Unwanted } }
    }

    /// The `value` that this one has under `key`.
    pub(super) fn member(&self, key: &Value, value: Value) -> JqResult<Self> {
        self.check_place()?;
        let ItemPlace::At(keys) = &self.place else { return Ok(value.into()) };
        check_depth(keys.len())?;
        Ok(Self { value, place: ItemPlace::At([keys, std::slice::from_ref(key)].concat()) })
    }

    /// What `.[]` does.
    pub(super) fn each_member(&self, is_optional: bool, sink: Sink) -> JqResult {
        self.check_place()?;
        let mut give = |key: Value, value: &Value| sink(self.member(&key, value.clone())?);
        match &self.value {
            Value::Array(elements) => elements.iter().enumerate().try_for_each(|(at, value)| give(at.into(), value)),
            Value::Object(fields) => fields.iter().try_for_each(|(key, value)| give(Value::Text(key.clone()), value)),
            _ if is_optional => Ok(()),
            other => Err(not_iterable(other)),
        }
    }
}

fn not_iterable(value: &Value) -> Interrupt {
    error(format!("Cannot iterate over {}", described(value)))
}

/// What `[.[]]` has.
pub(super) fn members(value: &Value) -> JqResult<Vec<&Value>> {
    match value {
        Value::Array(elements) => Ok(elements.iter().collect()),
        Value::Object(fields) => Ok(fields.values().collect()),
        other => Err(not_iterable(other)),
    }
}

/// What `.[key]` gives.
pub(super) fn index(target: &Value, key: &Value) -> JqResult<Value> {
    match (target, key) {
        (Value::Null, Value::Text(_) | Value::Number(_) | Value::Object(_)) => Ok(Value::Null),
        (Value::Object(fields), Value::Text(key)) => Ok(fields.get(key).cloned().unwrap_or_default()),
        (Value::Array(elements), Value::Number(number)) => {
            let element = position(number.whole()?, elements.len()).and_then(|at| elements.get(at));
            Ok(element.cloned().unwrap_or_default())
        }
        (Value::Array(elements), Value::Object(ends)) => Ok(elements[slice(ends, elements.len())?].to_vec().into()),
        (Value::Text(text), Value::Object(ends)) => {
            let range = slice(ends, text.chars().count())?;
            Ok(text.chars().skip(range.start).take(range.len()).collect::<String>().into())
        }
        (Value::Array(elements), Value::Array(wanted)) => occurrences(elements, wanted),
        (_, Value::Text(key)) => Err(error(format!("Cannot index {} with string \"{key}\"", target.kind()))),
        _ => Err(error(format!("Cannot index {} with {}", target.kind(), key.kind()))),
    }
}

pub(super) fn get_path(root: &Value, keys: &[Value]) -> JqResult<Value> {
    keys.iter().try_fold(root.clone(), |value, key| index(&value, key))
}

/// Where an index points, which counts from the end if it is negative. `None` if that is before the start.
pub(super) fn position(index: i64, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok()
}

/// What a key such as `{"start": 1, "end": null}` covers.
pub(super) fn slice(ends: &ObjectFields, length: usize) -> JqResult<Range<usize>> {
    let end = |name: &str, open: usize| match ends.get(name) {
        Some(Value::Null) => Ok(open),
        Some(Value::Number(number)) => Ok(position(number.whole()?, length).unwrap_or(0).min(length)),
        Some(other) => Err(unfit("a slice", other)),
        None => Err(refuse("an object as an index")),
    };
    let start = end("start", 0)?;
    Ok(start..end("end", length)?.max(start))
}

/// Each index at which `wanted` starts.
fn occurrences(elements: &[Value], wanted: &[Value]) -> JqResult<Value> {
    let [wanted] = wanted else { return Err(refuse("searching an array for other than one element")) };
    let mut found = Vec::new();
    for (at, element) in elements.iter().enumerate() {
        if element.equals(wanted)? {
            found.push(Value::from(at));
        }
    }
    Ok(found.into())
}
