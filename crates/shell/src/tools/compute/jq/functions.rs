//! The functions that make one value from their input and the values of their arguments.

use std::time::SystemTime;

use jiff::Timestamp;

use super::assign::{delete_paths, set_path};
use super::collections::{contains, flatten, groups};
use super::interrupt::{Interrupt, JqResult, error, refuse};
use super::number::calculated;
use super::operators::{add, split};
use super::paths::members;
use super::read::only_value;
use super::value::Value;
use super::write::{described, to_json, to_text, unfit};

/// Each name with its number of arguments. Those that start with `_` are for `library.jq`.
pub(super) const SIGNATURES: &str = "type/0 not/0 length/0 utf8bytelength/0 keys/0 keys_unsorted/0 has/1 contains/1 \
    add/0 flatten/0 flatten/1 join/1 setpath/2 delpaths/1 tostring/0 tojson/0 fromjson/0 tonumber/0 error/0 split/1 \
    startswith/1 endswith/1 ltrimstr/1 rtrimstr/1 ascii_downcase/0 ascii_upcase/0 explode/0 implode/0 floor/0 ceil/0 \
    round/0 trunc/0 fabs/0 sqrt/0 log/0 log2/0 log10/0 exp/0 pow/2 infinite/0 now/0 strftime/1 fromdate/0 \
    _sort/1 _group/1 _min/1 _max/1 _offsets/1 _refuse/1";

pub(super) fn call(name: &str, input: &Value, arguments: &[Value]) -> JqResult<Value> {
    match (name, input, arguments) {
        ("type", ..) => Ok(input.kind().into()),
        ("not", ..) => Ok((!input.is_true()).into()),
        ("tostring", ..) => Ok(to_text(input)?.into()),
        ("tojson", ..) => Ok(to_json(input)?.into()),
        ("infinite", ..) => calculated(f64::INFINITY),
        ("now", ..) => calculated(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as f64 / 1e6),
        ("error", Value::Null, _) => Err(refuse("`error` with null")),
        ("error", ..) => Err(Interrupt::Error(input.clone())),
        ("_refuse", _, [what]) => Err(refuse(to_text(what)?)),
        ("length", ..) => length(input),
        ("has", Value::Null, _) => Ok(false.into()),
        ("contains", _, [part]) if input.rank() == part.rank() => Ok(contains(input, part, 0)?.into()),
        ("add", ..) => members(input)?.into_iter().try_fold(Value::Null, add),
        ("join", _, [separator]) => join(input, separator),
        ("setpath", _, [Value::Array(keys), new]) => set_path(input.clone(), keys, new.clone()),
        ("delpaths", _, [Value::Array(paths)]) => {
            let paths = paths.iter().map(|path| match path {
                Value::Array(keys) => Ok(&keys[..]),
                other => Err(unfit("a path", other)),
            });
            delete_paths(input.clone(), &paths.collect::<JqResult<Vec<_>>>()?)
        }
        ("flatten", _, []) => flattened(input, usize::MAX),
        ("flatten", _, [Value::Number(levels)]) if levels.value >= 0.0 => flattened(input, levels.whole()? as usize),
        ("flatten", ..) => Err(refuse("`flatten` with other than a count")),
        ("pow", _, [Value::Number(base), Value::Number(exponent)]) => calculated(base.value.powf(exponent.value)),
        ("ltrimstr", Value::Text(text), [Value::Text(end)]) => Ok(text.strip_prefix(&**end).unwrap_or(text).into()),
        ("rtrimstr", Value::Text(text), [Value::Text(end)]) => Ok(text.strip_suffix(&**end).unwrap_or(text).into()),
        ("ltrimstr" | "rtrimstr", ..) | ("tonumber", Value::Number(_), _) => Ok(input.clone()),
        ("keys", Value::Object(fields), _) => Ok(fields.sorted_keys().into_iter().cloned().map(Value::Text).collect()),
        ("keys_unsorted", Value::Object(fields), _) => Ok(fields.keys().cloned().map(Value::Text).collect()),
        ("has", Value::Object(fields), [Value::Text(key)]) => Ok(fields.contains_key(key).into()),
        ("strftime", Value::Array(_), _) => Err(refuse("`strftime` on an array")),
        (_, Value::Array(elements), _) => on_array(name, elements, arguments)?.ok_or_else(|| unfit(name, input)),
        (_, Value::Text(text), _) => on_text(name, text, arguments)?.ok_or_else(|| unfit(name, input)),
        (_, Value::Number(number), _) => on_number(name, number.value, arguments)?.ok_or_else(|| unfit(name, input)),
        _ => Err(unfit(name, input)),
    }
}

fn length(value: &Value) -> JqResult<Value> {
    match value {
        Value::Null => Ok(0.into()),
        Value::Bool(_) => Err(error(format!("{} has no length", described(value)))),
        Value::Number(number) => calculated(number.value.abs()),
        Value::Text(text) => Ok(text.chars().count().into()),
        Value::Array(elements) => Ok(elements.len().into()),
        Value::Object(fields) => Ok(fields.len().into()),
    }
}

fn flattened(value: &Value, levels: usize) -> JqResult<Value> {
    let mut flat = Vec::new();
    flatten(value, levels, 0, &mut flat)?;
    Ok(flat.into())
}

fn join(list: &Value, separator: &Value) -> JqResult<Value> {
    let mut text = String::new();
    for (at, member) in members(list)?.into_iter().enumerate() {
        match separator {
            Value::Text(separator) if at > 0 => text.push_str(separator),
            other if at > 0 && !other.is_null() => return Err(unfit("join", other)),
            _ => {}
        }
        match member {
            Value::Null => {}
            Value::Array(_) | Value::Object(_) => return Err(unfit("join", member)),
            _ => text.push_str(&to_text(member)?),
        }
    }
    Ok(text.into())
}

/// `None` if the function does not take an array and these arguments.
fn on_array(name: &str, elements: &[Value], arguments: &[Value]) -> JqResult<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("keys" | "keys_unsorted", _) => (0..elements.len()).map(Value::from).collect(),
        ("has", [Value::Number(at)]) => (0..elements.len() as i64).contains(&at.whole()?).into(),
        ("_sort", [Value::Array(keys)]) => groups(elements, keys)?.concat().into(),
        ("_group", [Value::Array(keys)]) => groups(elements, keys)?.into_iter().map(Value::from).collect(),
        ("_min", [Value::Array(keys)]) => groups(elements, keys)?.concat().first().cloned().unwrap_or_default(),
        ("_max", [Value::Array(keys)]) => groups(elements, keys)?.concat().pop().unwrap_or_default(),
        ("implode", _) => elements.iter().map(character).collect::<JqResult<String>>()?.into(),
        _ => return Ok(None),
    }))
}

fn character(code: &Value) -> JqResult<char> {
    let character = match code {
        Value::Number(number) => u32::try_from(number.whole()?).ok().and_then(char::from_u32),
        _ => None,
    };
    character.ok_or_else(|| refuse(format!("`implode` on {}", described(code))))
}

/// `None` if the function does not take a string and these arguments.
fn on_text(name: &str, text: &str, arguments: &[Value]) -> JqResult<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("utf8bytelength", _) => text.len().into(),
        ("ascii_downcase", _) => text.to_ascii_lowercase().into(),
        ("ascii_upcase", _) => text.to_ascii_uppercase().into(),
        ("explode", _) => text.chars().map(|character| Value::from(character as usize)).collect(),
        ("fromjson", _) => only_value(text)?,
        ("tonumber", _) => return Ok(Some(only_value(text)?).filter(|value| value.kind() == "number")),
        ("split", [Value::Text(separator)]) => split(text, separator),
        ("startswith", [Value::Text(start)]) => text.starts_with(&**start).into(),
        ("endswith", [Value::Text(end)]) => text.ends_with(&**end).into(),
        ("_offsets", [Value::Text(part)]) if part.is_empty() => return Err(refuse("searching for an empty string")),
        // jq counts bytes here, and characters everywhere else.
        ("_offsets", [Value::Text(part)]) => text.match_indices(&**part).map(|(at, _)| Value::from(at)).collect(),
        ("fromdate", _) => {
            let time = text.parse::<Timestamp>().ok();
            let time = time.filter(|time| time.to_string() == text && time.subsec_nanosecond() == 0);
            let seconds = time.map(Timestamp::as_second).filter(|seconds| *seconds >= 0);
            calculated(seconds.ok_or_else(|| refuse(format!("`fromdate` on {text:.40?}")))? as f64)?
        }
        _ => return Ok(None),
    }))
}

/// `None` if the function does not take a number and these arguments.
fn on_number(name: &str, number: f64, arguments: &[Value]) -> JqResult<Option<Value>> {
    let result = match (name, arguments) {
        ("floor", _) => number.floor(),
        ("ceil", _) => number.ceil(),
        ("round", _) => number.round(),
        ("trunc", _) => number.trunc(),
        ("fabs", _) => number.abs(),
        ("sqrt", _) => number.sqrt(),
        ("log", _) => number.ln(),
        ("log2", _) => number.log2(),
        ("log10", _) => number.log10(),
        ("exp", _) => number.exp(),
        ("strftime", [Value::Text(layout)]) => return strftime(number, layout).map(Some),
        _ => return Ok(None),
    };
    calculated(result).map(Some)
}

fn strftime(seconds: f64, layout: &str) -> JqResult<Value> {
    let is_known = |field: &str| field.starts_with(|letter| "YymdeHIMSjFTaAbBp".contains(letter));
    let has_known_fields = !layout.is_empty() && !layout.contains('\0') && layout.split('%').skip(1).all(is_known);
    let text = match Timestamp::from_second(seconds as i64) {
        Ok(time) if seconds >= 0.0 && has_known_fields => jiff::fmt::strtime::format(layout, time).ok(),
        _ => None,
    };
    text.map(Value::from).ok_or_else(|| refuse(format!("`strftime({layout:.40?})` on {seconds}")))
}
