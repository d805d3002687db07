//! Sorting, grouping and searching arrays and objects.

use super::interrupt::{JqResult, refuse};
use super::operators::any;
use super::paths::members;
use super::value::{Value, check_depth};

/// Sorts stably. It is a merge sort of its own, since the standard one has no way to end at a failed comparison.
pub(super) fn sort_by_key<T: Copy>(items: &mut [T], key: fn(&T) -> &Value) -> JqResult {
    if items.len() < 2 {
        return Ok(());
    }
    let mut halves = items.to_vec();
    let (left, right) = halves.split_at_mut(items.len() / 2);
    sort_by_key(left, key)?;
    sort_by_key(right, key)?;
    let (mut left, mut right) = (&left[..], &right[..]);
    for item in items {
        let takes_right = left.is_empty() || (!right.is_empty() && key(&right[0]).compare(key(&left[0]))?.is_lt());
        let half = if takes_right { &mut right } else { &mut left };
        *item = half[0];
        *half = &half[1..];
    }
    Ok(())
}

/// The `elements` in order of their `keys`, with those of equal keys in one group.
pub(super) fn groups(elements: &[Value], keys: &[Value]) -> JqResult<Vec<Vec<Value>>> {
    let mut pairs: Vec<(&Value, &Value)> = keys.iter().zip(elements).collect();
    sort_by_key(&mut pairs, |(key, _)| key)?;
    let mut groups: Vec<Vec<Value>> = Vec::new();
    for (at, (key, element)) in pairs.iter().enumerate() {
        match groups.last_mut() {
            Some(group) if pairs[at - 1].0.equals(key)? => group.push((*element).clone()),
            _ => groups.push(vec![(*element).clone()]),
        }
    }
    Ok(groups)
}

pub(super) fn contains(whole: &Value, part: &Value, depth: usize) -> JqResult<bool> {
    check_depth(depth)?;
    match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => {
            for (key, wanted) in part.iter() {
                if !whole.get(key).map_or(Ok(false), |field| contains(field, wanted, depth + 1))? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        (Value::Array(whole), Value::Array(part)) => {
            let is_missing = |wanted: &Value| Ok(!any(whole, |element| contains(element, wanted, depth + 1))?);
            Ok(!any(part, is_missing)?)
        }
        (Value::Text(whole), Value::Text(part)) if whole.contains('\0') || part.contains('\0') => {
            Err(refuse("`contains` on a string with a NUL"))
        }
        (Value::Text(whole), Value::Text(part)) => Ok(whole.contains(&**part)),
        _ => whole.equals(part),
    }
}

/// Adds the members of `value` to `flat`, and opens arrays among them down to `levels`.
pub(super) fn flatten(value: &Value, levels: usize, depth: usize, flat: &mut Vec<Value>) -> JqResult {
    check_depth(depth)?;
    for member in members(value)? {
        match member {
            Value::Array(_) if depth < levels => flatten(member, levels, depth + 1, flat)?,
            _ => flat.push(member.clone()),
        }
    }
    Ok(())
}
