//! JSON values, and their order.

use std::cmp::Ordering;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use indexmap::IndexMap;

use super::interrupt::{JqResult, refuse};
use super::number::Number;

/// How deep arrays and objects may nest in a value that is read, written or compared. jq has a limit just above it.
pub(super) const MAX_DEPTH: usize = 250;

#[derive(Clone, Default)]
pub(super) enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Rc<str>),
    Array(Rc<Elements>),
    Object(Rc<ObjectFields>),
}

/// The elements of an array.
#[derive(Clone, Default)]
pub(super) struct Elements(Vec<Value>);

/// The fields of an object, in the order in which they were added.
#[derive(Clone, Default)]
pub(super) struct ObjectFields(IndexMap<Rc<str>, Value>);

impl Value {
    pub(super) fn object<Key: Into<Rc<str>>>(fields: impl IntoIterator<Item = (Key, Self)>) -> Self {
        Self::Object(Rc::new(ObjectFields(fields.into_iter().map(|(key, value)| (key.into(), value)).collect())))
    }

    pub(super) fn is_true(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// What `type` gives.
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) => "number",
            Self::Text(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }

    /// Where its kind comes in the order of all values.
    pub(super) fn rank(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Bool(false) => 1,
            Self::Bool(true) => 2,
            Self::Number(_) => 3,
            Self::Text(_) => 4,
            Self::Array(_) => 5,
            Self::Object(_) => 6,
        }
    }

    pub(super) fn equals(&self, other: &Self) -> JqResult<bool> {
        Ok(self.compare(other)?.is_eq())
    }

    pub(super) fn compare(&self, other: &Self) -> JqResult<Ordering> {
        self.compare_at(other, 0)
    }

    fn compare_at(&self, other: &Self, depth: usize) -> JqResult<Ordering> {
        check_depth(depth)?;
        match (self, other) {
            (Self::Number(left), Self::Number(right)) => left.compare(right),
            (Self::Text(left), Self::Text(right)) => Ok(left.cmp(right)),
            (Self::Array(left), Self::Array(right)) => {
                let order = first_difference(left.iter().zip(right.iter()), depth)?;
                Ok(order.then(left.len().cmp(&right.len())))
            }
            (Self::Object(left), Self::Object(right)) => {
                let keys = left.sorted_keys();
                match keys.cmp(&right.sorted_keys()) {
                    Ordering::Equal => first_difference(keys.iter().map(|key| (&left[*key], &right[*key])), depth),
                    order => Ok(order),
                }
            }
            _ => Ok(self.rank().cmp(&other.rank())),
        }
    }
}

fn first_difference<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>, depth: usize) -> JqResult<Ordering> {
    for (left, right) in pairs {
        let order = left.compare_at(right, depth + 1)?;
        if order.is_ne() {
            return Ok(order);
        }
    }
    Ok(Ordering::Equal)
}

pub(super) fn check_depth(depth: usize) -> JqResult {
    if depth > MAX_DEPTH { Err(refuse(format!("a value nested more than {MAX_DEPTH} deep"))) } else { Ok(()) }
}

impl ObjectFields {
    pub(super) fn sorted_keys(&self) -> Vec<&Rc<str>> {
        let mut keys: Vec<_> = self.keys().collect();
        keys.sort_unstable();
        keys
    }
}

/// Frees values without recursion, since a program can nest them deeper than the stack could follow.
fn dismantle(mut values: Vec<Value>) {
    while let Some(value) = values.pop() {
        match value {
            Value::Array(shared) => {
                if let Some(mut elements) = Rc::into_inner(shared) {
                    values.append(&mut elements);
                }
            }
            Value::Object(shared) => {
                if let Some(mut fields) = Rc::into_inner(shared) {
                    values.extend(fields.drain(..).map(|(_, value)| value));
                }
            }
            _ => {}
        }
    }
}

impl Drop for Elements {
    fn drop(&mut self) {
        dismantle(std::mem::take(&mut self.0));
    }
}

impl Drop for ObjectFields {
    fn drop(&mut self) {
        dismantle(std::mem::take(&mut self.0).into_values().collect());
    }
}

impl Deref for Elements {
    type Target = Vec<Value>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Elements {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Deref for ObjectFields {
    type Target = IndexMap<Rc<str>, Value>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for ObjectFields {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(Number::from(count as f64))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<Vec<Value>> for Value {
    fn from(elements: Vec<Value>) -> Self {
        Self::Array(Rc::new(Elements(elements)))
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<Values: IntoIterator<Item = Value>>(values: Values) -> Self {
        Vec::from_iter(values).into()
    }
}
