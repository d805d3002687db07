//! `[[ ... ]]`, and the tests that it shares with `test`.

use bstr::{BString, ByteSlice};

use super::Shell;
use crate::Kind;
use crate::regex::{Dialect, Regex};
use crate::stop::{Result, unsupported};
use crate::syntax::{Condition, Connector, Word, is_name};

impl Shell {
    pub(super) fn holds(&mut self, condition: &Condition) -> Result<bool> {
        match condition {
            Condition::Not(inner) => Ok(!self.holds(inner)?),
            Condition::Joined(left, Connector::And, right) => Ok(self.holds(left)? && self.holds(right)?),
            Condition::Joined(left, Connector::Or, right) => Ok(self.holds(left)? || self.holds(right)?),
            Condition::Unary(operator, word) => {
                let operand = self.expand_text(word)?;
                test_one(self, operator, &operand)
            }
            Condition::Binary(left, operator, right) => {
                let left = self.expand_text(left)?;
                self.compare(&left, operator, right)
            }
        }
    }

    fn compare(&mut self, left: &BString, operator: &[u8], right: &Word) -> Result<bool> {
        if matches!(operator, b"=" | b"==" | b"!=") {
            self.expect_characters(left)?;
            return Ok(self.expand_pattern(right)?.matches(left) != (operator == b"!="));
        } else if operator == b"=~" {
            return self.matches_regex(left, right);
        }
        let right = self.expand_text(right)?;
        if let Some(holds) = compare_files(self, left, operator, &right)? {
            return Ok(holds);
        }
        let order = if matches!(operator, b"<" | b">") {
            left.cmp(&right)
        } else {
            self.evaluate(left)?.cmp(&self.evaluate(&right)?)
        };
        Ok(match operator {
            b"<" | b"-lt" => order.is_lt(),
            b">" | b"-gt" => order.is_gt(),
            b"-le" => order.is_le(),
            b"-ge" => order.is_ge(),
            b"-ne" => order.is_ne(),
            _ => order.is_eq(),
        })
    }

    fn matches_regex(&mut self, text: &BString, pattern: &Word) -> Result<bool> {
        self.expect_characters(text)?;
        let regex = Regex::new(&self.expand_regex(pattern)?, Dialect::Extended)?;
        let found = regex.captures_at(text, 0)?;
        let groups = found.iter().flatten().map(|group| group.clone().map_or(&b""[..], |range| &text[range]).into());
        self.set_list("BASH_REMATCH", groups.collect::<Vec<_>>())?;
        Ok(found.is_some())
    }
}

/// A test with one operand, such as `-f name`.
pub(crate) fn test_one(shell: &mut Shell, operator: &[u8], operand: &[u8]) -> Result<bool> {
    let has_bits = |shell: &mut Shell, bits: u32| shell.stat(operand).is_ok_and(|stat| stat.mode & bits != 0);
    Ok(match operator {
        b"-n" => !operand.is_empty(),
        b"-z" => operand.is_empty(),
        b"-e" => shell.stat(operand).is_ok(),
        b"-f" => shell.stat(operand).is_ok_and(|stat| stat.kind == Kind::File),
        b"-d" => shell.stat(operand).is_ok_and(|stat| stat.is_folder()),
        b"-s" => shell.stat(operand).is_ok_and(|stat| stat.size > 0 || stat.is_folder()),
        b"-L" | b"-h" => shell.lstat(operand).is_ok_and(|stat| stat.kind == Kind::Link),
        b"-r" => has_bits(shell, 0o444),
        b"-w" => has_bits(shell, 0o222),
        b"-x" => has_bits(shell, 0o111),
        // No descriptor is ever a terminal.
        b"-t" => false,
        b"-v" => is_set(shell, operand)?,
        _ => return Err(unsupported(format!("the test `{}`", operator.as_bstr()))),
    })
}

fn is_set(shell: &mut Shell, operand: &[u8]) -> Result<bool> {
    let element = operand.strip_suffix(b"]").and_then(|rest| rest.split_once_str("["));
    let (name, subscript) = element.map_or((operand, None), |(name, subscript)| (name, Some(subscript)));
    if !is_name(name) || subscript.is_some_and(|subscript| subscript.find_byteset("$`\"'\\@*").is_some()) {
        return Err(unsupported(format!("the test `-v {:.80}`", operand.as_bstr())));
    }
    let name = name.to_str_lossy();
    let key = subscript.map(|subscript| shell.key(&name, subscript)).transpose()?;
    let variable = shell.variable(&name)?;
    Ok(key.map_or(variable.value.text(), |key| variable.value.get(&key)).is_some())
}

/// `-ef`, `-nt` or `-ot`. `None` for any other operator.
pub(crate) fn compare_files(shell: &mut Shell, left: &[u8], operator: &[u8], right: &[u8]) -> Result<Option<bool>> {
    let (newer, older) = match operator {
        b"-ef" => return Ok(Some(shell.is_same_file(left, right))),
        b"-nt" => (left, right),
        b"-ot" => (right, left),
        _ => return Ok(None),
    };
    Ok(Some(match (shell.stat(newer), shell.stat(older)) {
        (Ok(first), Ok(second)) => shell.modified(&first, newer)? > shell.modified(&second, older)?,
        (first, _) => first.is_ok(),
    }))
}
