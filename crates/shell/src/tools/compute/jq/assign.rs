//! Changing and deleting what paths lead to.

use std::collections::BTreeSet;
use std::mem::take;
use std::rc::Rc;

use super::interrupt::{Interrupt, JqResult, error, refuse};
use super::machine::Machine;
use super::operators::{MAX_LENGTH, calculate};
use super::paths::{Item, Sink, get_path, index, position, slice};
use super::scope::JqScope;
use super::tree::{Calculation, Filter};
use super::value::{Value, check_depth};
use super::write::unfit;

impl Machine<'_> {
    fn paths(&self, filter: &Filter, scope: &JqScope, root: &Value) -> JqResult<Vec<Vec<Value>>> {
        let mut paths = Vec::new();
        self.run(filter, scope, Item::root(root.clone()), &mut |item| {
            paths.push(item.into_path()?);
            Ok(())
        })?;
        Ok(paths)
    }

    /// Runs `targets = source`, or with a calculation the likes of `targets += source`.
    pub(super) fn assign(
        &self,
        calculation: Option<Calculation>,
        targets: &Filter,
        source: &Filter,
        scope: &JqScope,
        mut input: Item,
        sink: Sink,
    ) -> JqResult {
        let mut values = Vec::new();
        let ended = self.each(source, scope, &input.value, &mut |value| {
            values.push(value);
            Ok(())
        });
        for (number, value) in values.iter().enumerate() {
            let paths = self.paths(targets, scope, &input.value)?;
            // The last one may change the input in place, which keeps a `reduce` from copying its state each time.
            let mut root = if number + 1 == values.len() { take(&mut input.value) } else { input.value.clone() };
            for path in paths {
                let new = match calculation {
                    Some(calculation) => calculate(calculation, get_path(&root, &path)?, value)?,
                    None => value.clone(),
                };
                root = set_path(root, &path, new)?;
            }
            sink(input.made(root))?;
        }
        ended
    }

    /// Runs `targets |= change`. Only the first output of `change` counts, and none deletes the target.
    pub(super) fn update(
        &self,
        targets: &Filter,
        change: &Filter,
        scope: &JqScope,
        mut input: Item,
        sink: Sink,
    ) -> JqResult {
        let mut root = take(&mut input.value);
        for path in self.paths(targets, scope, &root)? {
            let mut first = None;
            self.labelled(|label| {
                self.each(change, scope, &get_path(&root, &path)?, &mut |value| {
                    first = Some(value);
                    Err(Interrupt::Break(label))
                })
            })?;
            root = match (first, path.last()) {
                (Some(new), _) => set_path(root, &path, new)?,
                (None, Some(Value::Text(_))) => delete_paths(root, &[&path])?,
                // jq 1.6 then goes on with indices that have shifted.
                (None, _) => return Err(refuse("`|=` that leaves an element with no value (`del` or `map` can)")),
            };
        }
        sink(input.made(root))
    }
}

pub(super) fn set_path(mut root: Value, keys: &[Value], new: Value) -> JqResult<Value> {
    check_depth(keys.len())?;
    let Some((key, deeper)) = keys.split_first() else { return Ok(new) };
    if root.is_null() {
        root = if key.kind() == "string" { Value::Object(Rc::default()) } else { Value::Array(Rc::default()) };
    }
    match (&mut root, key) {
        (Value::Object(fields), Value::Text(key)) => {
            let field = Rc::make_mut(fields).entry(key.clone()).or_default();
            *field = set_path(take(field), deeper, new)?;
        }
        (Value::Array(elements), Value::Number(number)) => {
            let elements = Rc::make_mut(elements);
            let at = position(number.whole()?, elements.len())
                .ok_or_else(|| error("Out of bounds negative array index".to_owned()))?;
            if at > MAX_LENGTH {
                return Err(refuse(format!("setting the element {at} of an array")));
            } else if at >= elements.len() {
                elements.resize(at + 1, Value::Null);
            }
            elements[at] = set_path(take(&mut elements[at]), deeper, new)?;
        }
        (Value::Array(elements), Value::Object(ends)) => {
            let range = slice(ends, elements.len())?;
            let new = set_path(elements[range.clone()].to_vec().into(), deeper, new)?;
            let Value::Array(replacement) = &new else { return Err(unfit("a slice of an array", &new)) };
            Rc::make_mut(elements).splice(range, replacement.iter().cloned());
        }
        _ => {
            index(&root, key)?;
            return Err(unfit("this assignment", &root));
        }
    }
    Ok(root)
}

/// Deletes all at once, so that each index means what it did at the start.
pub(super) fn delete_paths(mut root: Value, paths: &[&[Value]]) -> JqResult<Value> {
    let mut steps = Vec::new();
    for path in paths {
        check_depth(path.len())?;
        let Some(step) = path.split_first() else { return Ok(Value::Null) };
        steps.push(step);
    }
    super::collections::sort_by_key(&mut steps, |(key, _)| key)?;
    let mut doomed = Vec::new();
    for group in steps.chunk_by(|(left, _), (right, _)| left.equals(right).unwrap_or(false)) {
        let key = group[0].0;
        let deeper: Vec<&[Value]> = group.iter().map(|(_, deeper)| *deeper).collect();
        if deeper.iter().any(|keys| keys.is_empty()) {
            doomed.push(key);
            continue;
        }
        let member = index(&root, key)?;
        if !member.is_null() {
            root = set_path(root, std::slice::from_ref(key), delete_paths(member, &deeper)?)?;
        }
    }
    delete_keys(root, &doomed)
}

fn delete_keys(mut root: Value, keys: &[&Value]) -> JqResult<Value> {
    match &mut root {
        _ if keys.is_empty() => {}
        Value::Null => {}
        Value::Object(fields) => {
            let mut names = BTreeSet::new();
            for key in keys {
                let Value::Text(name) = key else { return Err(unfit("deleting from an object", key)) };
                names.insert(name);
            }
            Rc::make_mut(fields).retain(|name, _| !names.contains(name));
        }
        Value::Array(elements) => {
            let mut doomed = BTreeSet::new();
            for key in keys {
                match key {
                    Value::Number(number) => doomed.extend(position(number.whole()?, elements.len())),
                    Value::Object(ends) => doomed.extend(slice(ends, elements.len())?),
                    _ => return Err(unfit("deleting from an array", key)),
                }
            }
            let kept = elements.iter().enumerate().filter(|(at, _)| !doomed.contains(at));
            return Ok(kept.map(|(_, element)| element.clone()).collect());
        }
        other => return Err(unfit("deleting", other)),
    }
    Ok(root)
}
