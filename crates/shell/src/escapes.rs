//! Backslash escapes, as `$'...'`, `echo -e` and `printf` read them.

/// Whose escapes these are. They differ in octal numbers, in quotes and in `\c`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// `$'...'`, and the format of `printf`: `\101`, `\'` and `\"`.
    Format,
    /// `echo -e`: `\0101`, and `\c` ends the output.
    Echo,
    /// An argument of `printf %b`: as `echo -e`, and also `\101`.
    Argument,
}

/// Text with its escapes replaced.
pub(crate) struct Unescaped {
    pub(crate) bytes: Vec<u8>,
    /// Whether `\c` has cut it short.
    pub(crate) is_cut: bool,
}

pub(crate) fn unescape(text: &[u8], dialect: Dialect) -> Unescaped {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        if byte != b'\\' {
            bytes.push(byte);
        } else if rest.starts_with(b"c") && dialect != Dialect::Format {
            return Unescaped { bytes, is_cut: true };
        } else {
            rest = &rest[unescape_one(rest, dialect, &mut bytes)..];
        }
    }
    Unescaped { bytes, is_cut: false }
}

/// Adds to `bytes` what a backslash before `text` stands for, and gives how much of `text` the escape takes.
pub(crate) fn unescape_one(text: &[u8], dialect: Dialect, bytes: &mut Vec<u8>) -> usize {
    let (byte, length) = match text.first().copied().unwrap_or_default() {
        b'a' => (7, 1),
        b'b' => (8, 1),
        b'e' | b'E' => (27, 1),
        b'f' => (12, 1),
        b'n' => (b'\n', 1),
        b'r' => (b'\r', 1),
        b't' => (b'\t', 1),
        b'v' => (11, 1),
        b'\\' => (b'\\', 1),
        quote @ (b'\'' | b'"' | b'?') if dialect == Dialect::Format => (quote, 1),
        b'0' if dialect != Dialect::Format && !text.is_empty() => {
            let (value, digits) = number(&text[1..], 8, 3);
            (value as u8, digits + 1)
        }
        b'0'..=b'7' if dialect != Dialect::Echo => {
            let (value, digits) = number(text, 8, 3);
            (value as u8, digits)
        }
        b'x' => match number(&text[1..], 16, 2) {
            (_, 0) => (b'\\', 0),
            (value, digits) => (value as u8, digits + 1),
        },
        letter @ (b'u' | b'U') => {
            let (value, digits) = number(&text[1..], 16, if letter == b'u' { 4 } else { 8 });
            if digits > 0
                && let Some(character) = char::from_u32(value)
            {
                bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
                return digits + 1;
            }
            (b'\\', 0)
        }
        _ => (b'\\', 0),
    };
    bytes.push(byte);
    length
}

/// The value of at most `most` digits at the start of `text`, and how many there are.
pub(crate) fn number(text: &[u8], radix: u32, most: usize) -> (u32, usize) {
    let digits = text.iter().take(most).map_while(|byte| char::from(*byte).to_digit(radix));
    (digits.clone().fold(0, |value, digit| value * radix + digit), digits.count())
}
