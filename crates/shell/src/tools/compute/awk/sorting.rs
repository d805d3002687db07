//! Sorting an array: `asort`, `asorti` and `PROCINFO["sorted_in"]`.

use std::cmp::Ordering;

use bstr::ByteSlice;

use super::array::{Array, Key};
use super::errors::refuse;
use super::machine::Machine;
use super::tree::{Expression, PROCINFO, SORTED_IN, Variable};
use super::value::{AwkText, AwkValue};
use crate::stop::Result;

/// What an element is sorted by: its number, if that counts, and then its text.
#[derive(PartialEq, PartialOrd)]
struct Rank {
    is_text: bool,
    number: f64,
    text: AwkText,
    key: AwkText,
}

impl Machine<'_> {
    pub(super) fn keys_for_loop(&mut self, array: Variable) -> Result<Vec<Key>> {
        let order = self.array(Variable::Global(PROCINFO))?.borrow().get(&Key::of(SORTED_IN.into())).cloned();
        let order = self.text(&order.unwrap_or_default())?;
        let array = self.array(array)?;
        let array = array.borrow();
        if matches!(&*order, b"" | b"@unsorted") { Ok(array.keys()) } else { self.sorted_keys(&array, &order) }
    }

    /// Does `asorti` if `takes_keys`, and else `asort`.
    pub(super) fn sort(&mut self, arguments: &[Expression], takes_keys: bool) -> Result<AwkValue> {
        let source = self.array_argument(&arguments[0])?;
        let target = self.array_argument(arguments.get(1).unwrap_or(&arguments[0]))?;
        let order = match arguments.get(2) {
            Some(order) => self.evaluate_text(order)?,
            None => if takes_keys { "@ind_str_asc" } else { "@val_type_asc" }.as_bytes().into(),
        };
        let mut values = Vec::new();
        for key in self.sorted_keys(&source.borrow(), &order)? {
            values.push(if takes_keys {
                AwkValue::Key(key.text())
            } else {
                source.borrow().get(&key).cloned().unwrap_or_default()
            });
        }
        target.borrow_mut().fill(values);
        Ok(AwkValue::count(target.borrow().len()))
    }

    /// The keys in an order such as `@val_num_desc`.
    fn sorted_keys(&self, array: &Array, order: &[u8]) -> Result<Vec<Key>> {
        let refusal = || refuse(format!("sorting this array by `{:.40}`", order.to_str_lossy()));
        let (basis, direction) = order.rsplit_once_str("_").ok_or_else(refusal)?;
        if self.ignores_case || !matches!(direction, b"asc" | b"desc") {
            return Err(refusal());
        }
        let mut ranked = Vec::new();
        for key in array.keys() {
            let value = array.get(&key).unwrap_or(&AwkValue::Unset);
            let is_numeric_key = matches!(value, AwkValue::Key(_)) && value.as_numeric().is_some();
            let is_plain = !matches!(value, AwkValue::Unset) && !is_numeric_key;
            let (is_text, number, text) = match basis {
                b"@ind_str" => (true, 0.0, key.text()),
                b"@ind_num" => (false, AwkValue::Key(key.text()).number(), key.text()),
                b"@val_str" => (true, 0.0, self.text(value)?),
                b"@val_num" => (false, value.number(), self.text(value)?),
                b"@val_type" if is_plain => {
                    (value.as_numeric().is_none(), value.as_numeric().unwrap_or_default(), self.text(value)?)
                }
                _ => return Err(refusal()),
            };
            if number.is_nan() {
                return Err(refusal());
            }
            ranked.push((Rank { is_text, number, text, key: key.text() }, key));
        }
        ranked.sort_by(|(one, _), (other, _)| one.partial_cmp(other).unwrap_or(Ordering::Equal));
        if direction == b"desc" {
            ranked.reverse();
        }
        Ok(ranked.into_iter().map(|(_, key)| key).collect())
    }
}
