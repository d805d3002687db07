//! Arithmetic and comparisons, on values of every kind.

use std::rc::Rc;

use super::interrupt::{Interrupt, JqResult, error, refuse};
use super::number::calculated;
use super::tree::Calculation;
use super::value::{ObjectFields, Value, check_depth};
use super::write::described;

/// How long a string or an array may be made by naming its length.
pub(super) const MAX_LENGTH: usize = 10_000_000;

pub(super) fn calculate(calculation: Calculation, left: Value, right: &Value) -> JqResult<Value> {
    match calculation {
        Calculation::Add => add(left, right),
        Calculation::Subtract => subtract(&left, right),
        Calculation::Multiply => multiply(&left, right),
        Calculation::Divide => divide(&left, right),
        Calculation::Remainder => remainder(&left, right),
        Calculation::Equal => Ok(left.compare(right)?.is_eq().into()),
        Calculation::Unequal => Ok(left.compare(right)?.is_ne().into()),
        Calculation::Less => Ok(left.compare(right)?.is_lt().into()),
        Calculation::LessOrEqual => Ok(left.compare(right)?.is_le().into()),
        Calculation::Greater => Ok(left.compare(right)?.is_gt().into()),
        Calculation::GreaterOrEqual => Ok(left.compare(right)?.is_ge().into()),
        Calculation::Fallback => Ok(if left.is_true() { left } else { right.clone() }),
    }
}

fn cannot_be(done: &str, left: &Value, right: &Value) -> Interrupt {
    error(format!("{} and {} cannot be {done}", described(left), described(right)))
}

pub(super) fn add(mut left: Value, right: &Value) -> JqResult<Value> {
    match (&mut left, right) {
        (_, Value::Null) => {}
        (Value::Null, _) => return Ok(right.clone()),
        (Value::Number(left), Value::Number(right)) => return calculated(left.value + right.value),
        (Value::Text(left), Value::Text(right)) => return Ok(format!("{left}{right}").into()),
        (Value::Array(left), Value::Array(right)) => Rc::make_mut(left).extend_from_slice(right),
        (Value::Object(left), Value::Object(right)) => {
            Rc::make_mut(left).extend(right.iter().map(|(key, value)| (key.clone(), value.clone())));
        }
        _ => return Err(cannot_be("added", &left, right)),
    }
    Ok(left)
}

fn subtract(left: &Value, right: &Value) -> JqResult<Value> {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => calculated(left.value - right.value),
        (Value::Array(left), Value::Array(right)) => {
            let mut kept = Vec::new();
            for element in left.iter() {
                if !any(right, |unwanted| element.equals(unwanted))? {
                    kept.push(element.clone());
                }
            }
            Ok(kept.into())
        }
        _ => Err(cannot_be("subtracted", left, right)),
    }
}

/// Whether one of `values` passes a test that can fail.
pub(super) fn any(values: &[Value], test: impl Fn(&Value) -> JqResult<bool>) -> JqResult<bool> {
    for value in values {
        if test(value)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn multiply(left: &Value, right: &Value) -> JqResult<Value> {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => calculated(left.value * right.value),
        (Value::Text(text), Value::Number(count)) | (Value::Number(count), Value::Text(text)) => {
            // For a count of 0, one version gives `null` and the next an empty string.
            let times = usize::try_from(count.whole()?).ok().filter(|times| *times > 0);
            let times = times.filter(|times| times.saturating_mul(text.len()) <= MAX_LENGTH);
            Ok(text.repeat(times.ok_or_else(|| refuse(format!("repeating a string {count} times")))?).into())
        }
        (Value::Object(left), Value::Object(right)) => merge(left, right, 0),
        _ => Err(cannot_be("multiplied", left, right)),
    }
}

fn merge(left: &ObjectFields, right: &ObjectFields, depth: usize) -> JqResult<Value> {
    check_depth(depth)?;
    let mut merged = left.clone();
    for (key, new) in right.iter() {
        let value = match (left.get(key), new) {
            (Some(Value::Object(old)), Value::Object(new)) => merge(old, new, depth + 1)?,
            _ => new.clone(),
        };
        merged.insert(key.clone(), value);
    }
    Ok(Value::Object(Rc::new(merged)))
}

fn divide(left: &Value, right: &Value) -> JqResult<Value> {
    match (left, right) {
        (Value::Number(_), Value::Number(divisor)) if divisor.value == 0.0 => {
            Err(cannot_be("divided because the divisor is zero", left, right))
        }
        (Value::Number(left), Value::Number(right)) => calculated(left.value / right.value),
        (Value::Text(text), Value::Text(separator)) => Ok(split(text, separator)),
        _ => Err(cannot_be("divided", left, right)),
    }
}

pub(super) fn split(text: &str, separator: &str) -> Value {
    if separator.is_empty() || text.is_empty() {
        return text.chars().map(|character| Value::from(character.to_string())).collect();
    }
    text.split(separator).map(Value::from).collect()
}

fn remainder(left: &Value, right: &Value) -> JqResult<Value> {
    let (Value::Number(dividend), Value::Number(divisor)) = (left, right) else {
        return Err(cannot_be("divided (remainder)", left, right));
    };
    if dividend.value.abs().max(divisor.value.abs()) >= i64::MAX as f64 {
        return Err(refuse("`%` on a number this large"));
    }
    let remainder = (dividend.value as i64).checked_rem(divisor.value as i64);
    let by_zero = || cannot_be("divided (remainder) because the divisor is zero", left, right);
    calculated(remainder.ok_or_else(by_zero)? as f64)
}
