//! Layouts with `%` directives, as `stat -c` and `find -printf` take them.

use crate::bytes::{decimal, eat, take_while};
use crate::escapes::{Dialect, unescape_one};
use crate::tools::compute::c_format::Conversion;

/// The widest that a directive may be padded.
const MAX_WIDTH: usize = 1 << 16;

pub(super) enum LayoutPiece {
    Byte(u8),
    Directive(Directive),
}

/// One directive, such as `%-10s` or `%TY`.
pub(super) struct Directive {
    is_left_aligned: bool,
    width: usize,
    /// How many bytes of the value to keep, as in `%.10p`.
    pub(super) precision: Option<usize>,
    pub(super) letter: u8,
    /// The letter after `T`, which picks a part of a time.
    pub(super) time_letter: Option<u8>,
}

/// Reads a layout. `None` if it has a flag, an escape or an ending that is not known here.
pub(super) fn parse(mut text: &[u8], has_escapes: bool) -> Option<Vec<LayoutPiece>> {
    let mut pieces = Vec::new();
    while let Some(&byte) = text.split_off_first() {
        match byte {
            b'\\' if has_escapes => {
                text.first().filter(|next| b"abfnrtv\\01234567".contains(next))?;
                let mut bytes = Vec::new();
                text = &text[unescape_one(text, Dialect::Format, &mut bytes)..];
                pieces.extend(bytes.into_iter().map(LayoutPiece::Byte));
            }
            b'%' if eat(&mut text, "%") => pieces.push(LayoutPiece::Byte(b'%')),
            b'%' => pieces.push(LayoutPiece::Directive(Directive::take(&mut text)?)),
            _ => pieces.push(LayoutPiece::Byte(byte)),
        }
    }
    Some(pieces)
}

impl Directive {
    /// Takes what follows a `%` from `text`.
    fn take(text: &mut &[u8]) -> Option<Self> {
        let is_left_aligned = eat(text, "-");
        let width = match text.first()? {
            b'1'..=b'9' => take_number(text)?,
            _ => 0,
        };
        let precision = if eat(text, ".") { Some(take_number(text)?) } else { None };
        let letter = *text.split_off_first().filter(|letter| letter.is_ascii_alphabetic())?;
        let time_letter = if letter == b'T' { Some(*text.split_off_first()?) } else { None };
        Some(Self { is_left_aligned, width, precision, letter, time_letter })
    }

    /// Whether it has neither a width nor a precision.
    pub(super) fn is_bare(&self) -> bool {
        self.width == 0 && self.precision.is_none()
    }

    /// Adds `value` to `output`, cut and padded.
    pub(super) fn write(&self, value: &[u8], output: &mut Vec<u8>) {
        Conversion {
            is_left: self.is_left_aligned,
            width: self.width,
            precision: self.precision,
            ..Conversion::default()
        }
        .bytes(value, output);
    }
}

fn take_number(text: &mut &[u8]) -> Option<usize> {
    decimal(take_while(text, |byte| byte.is_ascii_digit())).filter(|number| *number <= MAX_WIDTH)
}
