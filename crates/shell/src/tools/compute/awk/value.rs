//! Values, and what they count as in arithmetic and in conditions.

use std::rc::Rc;

use bstr::ByteSlice;

use super::errors::refuse;
use crate::bytes::is_space;
use crate::stop::Result;
use crate::tools::compute::c_format::leading_float;

pub(super) type AwkText = Rc<[u8]>;

#[derive(Clone, Default)]
pub(super) enum AwkValue {
    /// Both 0 and the empty string.
    #[default]
    Unset,
    Number(f64),
    Text(AwkText),
    /// Text from outside, which is a number if it looks like one.
    Input(AwkText),
    /// A key of an array. If it looks like a number, whether gawk takes it for one depends on what it has been used
    /// for before, so a use is refused if that would matter.
    Key(AwkText),
}

impl AwkValue {
    pub(super) fn text(bytes: impl AsRef<[u8]>) -> Self {
        Self::Text(bytes.as_ref().into())
    }

    pub(super) fn input(bytes: impl AsRef<[u8]>) -> Self {
        Self::Input(bytes.as_ref().into())
    }

    pub(super) fn count(count: usize) -> Self {
        Self::Number(count as f64)
    }

    pub(super) fn truth(holds: bool) -> Self {
        Self::count(holds.into())
    }

    /// What it counts as in arithmetic.
    pub(super) fn number(&self) -> f64 {
        match self {
            Self::Unset => 0.0,
            Self::Number(number) => *number,
            Self::Text(text) | Self::Input(text) | Self::Key(text) => number_in(text).0,
        }
    }

    /// Its number, if it is one or may be taken for one.
    pub(super) fn as_numeric(&self) -> Option<f64> {
        match self {
            Self::Unset | Self::Number(_) => Some(self.number()),
            Self::Text(_) => None,
            Self::Input(text) | Self::Key(text) => {
                let (number, is_whole_text) = number_in(text);
                is_whole_text.then_some(number)
            }
        }
    }

    pub(super) fn is_true(&self) -> Result<bool> {
        match (self, self.as_numeric()) {
            (Self::Key(_), Some(0.0)) => Err(refuse("an array's key `0` as a condition")),
            (_, Some(number)) => Ok(number != 0.0),
            (Self::Text(text) | Self::Input(text) | Self::Key(text), None) => Ok(!text.is_empty()),
            (_, None) => Ok(false),
        }
    }
}

/// The number that `text` starts with, and whether only blanks follow it.
fn number_in(text: &[u8]) -> (f64, bool) {
    let start = text.iter().take_while(|byte| is_space(**byte)).count();
    let end = text.iter().rposition(|byte| !is_space(*byte)).map_or(start, |last| last + 1);
    let text = &text[start..end];
    let (number, length) = leading_float(text);
    if length == 0
        && let [b'+' | b'-', _, _, _] = text
        && let Ok(infinite_or_no_number) = text.to_str_lossy().parse()
    {
        return (infinite_or_no_number, true);
    }
    (number, length > 0 && length == text.len())
}

/// `bytes` as characters. gawk warns of invalid ones, and then counts them in ways of its own.
pub(super) fn characters(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| refuse("working on the characters of text that is not UTF-8"))
}
