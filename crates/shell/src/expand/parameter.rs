//! The values of `$name` and `${...}`.

use bstr::{BString, ByteSlice};

use super::Piece;
use crate::interpreter::{Key, Shell, VariableValue};
use crate::stop::{Result, unsupported};
use crate::syntax::{Operator, Parameter, Subscript, Word, is_name};

/// A login has these, and a script does not. Taken for empty, `$HOME/x` would name another file.
const OF_A_LOGIN: [&str; 5] = ["HOME", "LOGNAME", "PATH", "SHELL", "USER"];

/// What a parameter holds.
pub(super) enum ParameterValue {
    One(Option<BString>),
    /// `$@` or `${name[@]}`, or if `is_joined` their forms with `*`.
    Many {
        items: Vec<BString>,
        is_joined: bool,
    },
}

impl Shell {
    pub(super) fn parameter_pieces(&mut self, parameter: &Parameter, is_quoted: bool) -> Result<Vec<Piece>> {
        let name = if parameter.is_indirect { self.name_held_by(&parameter.name)? } else { parameter.name.clone() };
        let key = match &parameter.subscript {
            Some(Subscript::One(subscript)) => {
                let subscript = self.expand_text(subscript)?;
                Some(self.key(&name, &subscript)?)
            }
            _ => None,
        };
        let held = match (&parameter.subscript, &parameter.operator) {
            (Some(Subscript::All { .. }), Operator::Length) => self.count_elements(&name)?,
            (Some(Subscript::All { is_joined }), operator) => {
                ParameterValue::Many { items: self.elements(&name, operator)?, is_joined: *is_joined }
            }
            (_, Operator::IfUnset { .. }) => self.held_by(&name, key.as_ref())?,
            (_, operator) => {
                let held = self.held_by(&name, key.as_ref())?;
                self.expect_set(&name, &held)?;
                self.measure(held, operator)?
            }
        };
        let held = match &parameter.operator {
            Operator::IfUnset { sign, has_colon, word } => {
                let counts_as_set = is_set(&held, *has_colon);
                match (sign, counts_as_set) {
                    (b'-', false) | (b'+', true) => return self.operand_pieces(word, is_quoted),
                    (b'=', false) => self.assign_default(parameter, &name, key, word)?,
                    (b'?', false) => return Err(self.complain_of_unset(&name, *has_colon, word)?),
                    _ => held,
                }
            }
            operator => self.edit(held, operator)?,
        };
        self.held_pieces(held, is_quoted)
    }

    fn name_held_by(&mut self, holder: &str) -> Result<String> {
        let name = self.variable(holder)?.value.text().cloned().unwrap_or_default();
        let is_number = !name.is_empty() && name.iter().all(u8::is_ascii_digit);
        if !is_name(&name) && !is_number {
            return Err(unsupported(format!("`${{!{holder}}}` when that holds `{name:.40}`")));
        }
        Ok(name.to_string())
    }

    fn held_by(&mut self, name: &str, key: Option<&Key>) -> Result<ParameterValue> {
        let number = |number: usize| Some(number.to_string().into());
        let positional = &self.state.positional;
        Ok(ParameterValue::One(match name {
            "@" | "*" => return Ok(ParameterValue::Many { items: positional.clone(), is_joined: name == "*" }),
            "#" => number(positional.len()),
            "?" => number(self.state.status.into()),
            "$" => number(std::process::id() as usize),
            // `wait` takes this number back.
            "!" if self.state.jobs.is_empty() => None,
            "!" => number(self.state.jobs.len()),
            "-" => return Err(unsupported("`$-`")),
            _ if is_name(name.as_bytes()) => {
                let variable = self.variable(name)?;
                key.map_or(variable.value.text(), |key| variable.value.get(key)).cloned()
            }
            digits => match digits.parse::<usize>() {
                Ok(0) => Some(self.state.name.clone()),
                number => number.ok().and_then(|number| positional.get(number - 1)).cloned(),
            },
        }))
    }

    fn expect_set(&mut self, name: &str, held: &ParameterValue) -> Result<()> {
        match held {
            ParameterValue::One(None) if OF_A_LOGIN.contains(&name) => {
                Err(unsupported(format!("`${name}`, since a script inherits no environment")))
            }
            ParameterValue::One(None) if self.state.settings.nounset => {
                let sign = if is_name(name.as_bytes()) { "" } else { "$" };
                Err(self.fail_expansion(format!("{sign}{name}: unbound variable")))
            }
            _ => Ok(()),
        }
    }

    fn count_elements(&mut self, name: &str) -> Result<ParameterValue> {
        let variable = self.variable(name)?;
        let is_array = matches!(variable.value, VariableValue::List(_) | VariableValue::Table(_));
        if self.state.settings.nounset && !is_array {
            return Err(self.mistake(format!("{name}: unbound variable")));
        }
        Ok(ParameterValue::One(Some(variable.value.len().to_string().into())))
    }

    /// An array's elements, its keys, or the slice of it that `operator` asks for.
    fn elements(&mut self, name: &str, operator: &Operator) -> Result<Vec<BString>> {
        let variable = self.variable(name)?;
        let entries = variable.value.entries().into_iter();
        let items: Vec<_> = match operator {
            Operator::Keys => entries.map(|(key, _)| key).collect(),
            _ => entries.map(|(_, value)| value.clone()).collect(),
        };
        let Operator::Slice { offset, length } = operator else { return Ok(items) };
        let has_no_gaps = variable.value.next_index() == items.len() as i64;
        if !has_no_gaps || matches!(variable.value, VariableValue::Text(_) | VariableValue::Table(_)) {
            return Err(unsupported("a slice of anything but an array without gaps"));
        }
        self.slice_items(items, offset, length.as_ref())
    }

    /// Applies `${#name}` and `${name:offset:length}` to anything but an array.
    fn measure(&mut self, held: ParameterValue, operator: &Operator) -> Result<ParameterValue> {
        let length = match (held, operator) {
            (ParameterValue::Many { items, .. }, Operator::Length) => items.len(),
            (ParameterValue::One(text), Operator::Length) => self.characters(&text.unwrap_or_default())?.len(),
            (ParameterValue::Many { mut items, is_joined }, Operator::Slice { offset, length }) => {
                items.insert(0, self.state.name.clone());
                return Ok(ParameterValue::Many {
                    items: self.slice_items(items, offset, length.as_ref())?,
                    is_joined,
                });
            }
            (ParameterValue::One(Some(text)), Operator::Slice { offset, length }) => {
                return Ok(ParameterValue::One(Some(self.slice_text(&text, offset, length.as_ref())?)));
            }
            (held, _) => return Ok(held),
        };
        Ok(ParameterValue::One(Some(length.to_string().into())))
    }

    /// The word of `${name:-word}` or `${name:+word}`, which is split as a value would be.
    fn operand_pieces(&mut self, word: &Word, is_quoted: bool) -> Result<Vec<Piece>> {
        let mut pieces = self.pieces(word)?;
        for piece in &mut pieces {
            if let Piece::Bare(text) = piece {
                *piece = Piece::Loose(std::mem::take(text));
            }
        }
        if is_quoted && pieces.is_empty() {
            pieces.push(Piece::Quoted(BString::default()));
        }
        Ok(pieces)
    }

    fn assign_default(
        &mut self,
        parameter: &Parameter,
        name: &str,
        key: Option<Key>,
        word: &Word,
    ) -> Result<ParameterValue> {
        if !is_name(name.as_bytes()) || matches!(parameter.subscript, Some(Subscript::All { .. })) {
            return Err(self.mistake(format!("${name}: cannot assign in this way")));
        }
        let text = self.expand_text(word)?;
        self.set_element(name, key, false, text.clone())?;
        Ok(ParameterValue::One(Some(text)))
    }

    fn complain_of_unset(&mut self, name: &str, has_colon: bool, word: &Word) -> Result<crate::stop::Stop> {
        let usual = if has_colon { "parameter null or not set" } else { "parameter not set" };
        let message = if word.is_empty() { usual.into() } else { self.expand_text(word)? };
        Ok(self.fail_expansion(format!("{name}: {}", message.to_str_lossy())))
    }

    fn held_pieces(&self, held: ParameterValue, is_quoted: bool) -> Result<Vec<Piece>> {
        let (items, is_joined) = match held {
            ParameterValue::One(text) => return Ok(vec![Piece::value(text.unwrap_or_default(), is_quoted)]),
            ParameterValue::Many { items, is_joined } => (items, is_joined),
        };
        let separator = if is_joined { self.separators()?.first() } else { " ".into() };
        if is_joined && is_quoted {
            return Ok(vec![Piece::Quoted(bstr::join(separator, items).into())]);
        }
        let mut pieces = Vec::new();
        for item in items {
            if !pieces.is_empty() {
                pieces.push(Piece::Boundary(separator.clone()));
            }
            pieces.push(Piece::value(item, is_quoted));
        }
        Ok(pieces)
    }
}

/// Whether `${name-word}` takes `held` for set, or with a colon for set and not empty.
fn is_set(held: &ParameterValue, has_colon: bool) -> bool {
    match held {
        ParameterValue::One(text) => text.as_ref().is_some_and(|text| !has_colon || !text.is_empty()),
        ParameterValue::Many { items, .. } => match &items[..] {
            [] => false,
            [only] => !has_colon || !only.is_empty(),
            _ => true,
        },
    }
}
