//! The parts of a script that are text: what stands between delimiters, and its escapes.

use bstr::ByteSlice;

use crate::escapes::number;

/// Why a script is refused. It completes "a `sed` script with ...".
pub(super) type Parsed<T> = Result<T, &'static str>;

const UNTERMINATED: &str = "an unterminated command or address";

/// Takes all up to the next `delimiter` from `rest`, and drops the backslash from each escaped delimiter.
pub(super) fn take_delimited(rest: &mut &[u8], delimiter: u8, is_regex: bool) -> Parsed<Vec<u8>> {
    let mut text = Vec::new();
    loop {
        let length = match **rest {
            [] | [b'\n', ..] | [b'\\'] => return Err(UNTERMINATED),
            [byte, ..] if byte == delimiter => {
                *rest = &rest[1..];
                return Ok(text);
            }
            [b'\\', b'&', ..] if !is_regex => 2,
            [b'\\', byte, ..] if byte == delimiter || byte == b'\n' => {
                *rest = &rest[1..];
                1
            }
            [b'\\', ..] => 2,
            [b'[', ..] if is_regex => length_of_brackets(rest).ok_or(UNTERMINATED)?,
            _ => 1,
        };
        text.extend_from_slice(&rest[..length]);
        *rest = &rest[length..];
    }
}

/// The length of the bracket expression that starts `text`. A delimiter in it ends nothing.
fn length_of_brackets(text: &[u8]) -> Option<usize> {
    let mut length = if text.starts_with(b"[^") { 2 } else { 1 };
    length += usize::from(text.get(length) == Some(&b']'));
    loop {
        length += match text[length..] {
            [] | [b'\n', ..] => return None,
            [b']', ..] => return Some(length + 1),
            [b'[', kind @ (b':' | b'.' | b'='), ref after @ ..] => after.find([kind, b']'])? + 4,
            _ => 1,
        };
    }
}

/// Takes an escape that stands for a byte, such as `t` or `x41`, from `rest`, which follows a backslash.
pub(super) fn take_byte_escape(rest: &mut &[u8]) -> Parsed<Option<u8>> {
    let by_number = |radix, most| match number(&rest[1..], radix, most) {
        (_, 0) => (rest[0], 1),
        (value, digits) => (value as u8, digits + 1),
    };
    let (byte, length) = match **rest {
        [b'a', ..] => (7, 1),
        [b'f', ..] => (12, 1),
        [b'n', ..] => (b'\n', 1),
        [b'r', ..] => (b'\r', 1),
        [b't', ..] => (b'\t', 1),
        [b'v', ..] => (11, 1),
        [b'd', ..] => by_number(10, 3),
        [b'o', ..] => by_number(8, 3),
        [b'x', ..] => by_number(16, 2),
        [b'c', letter, ..] if letter.is_ascii_alphabetic() => (letter.to_ascii_uppercase() ^ 0x40, 2),
        [b'c', ..] => return Err("`\\c` before what is no letter"),
        _ => return Ok(None),
    };
    *rest = &rest[length..];
    Ok(Some(byte))
}

/// Replaces the escapes that stand for bytes. `other` is given each other escaped byte, to add what that stands for.
pub(super) fn unescape(mut text: &[u8], other: impl Fn(u8, &mut Vec<u8>) -> Parsed<()>) -> Parsed<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(&byte) = text.split_off_first() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        match take_byte_escape(&mut text)? {
            Some(b'\\') => return Err("a backslash that is written as a number"),
            Some(byte) => bytes.push(byte),
            None => other(*text.split_off_first().ok_or("a backslash at the end of a text")?, &mut bytes)?,
        }
    }
    Ok(bytes)
}

/// Takes the text of `a`, `i` or `c` from `rest`, and ends it with a newline.
pub(super) fn take_lines(rest: &mut &[u8]) -> Parsed<Vec<u8>> {
    *rest = rest.strip_prefix(b"\\\n").or(rest.strip_prefix(b"\\")).unwrap_or(rest);
    let mut length = 0;
    while rest.get(length).is_some_and(|byte| *byte != b'\n') {
        length += if rest[length] == b'\\' { 2 } else { 1 };
    }
    let (text, after) = rest.split_at(length.min(rest.len()));
    *rest = after;
    let mut lines = unescape(text, |byte, bytes| {
        bytes.push(byte);
        Ok(())
    })?;
    lines.push(b'\n');
    Ok(lines)
}

/// Takes one of the two lists of `y` from `rest`.
pub(super) fn take_characters(rest: &mut &[u8], delimiter: u8) -> Parsed<Vec<char>> {
    let bytes = unescape(&take_delimited(rest, delimiter, false)?, |byte, bytes| {
        bytes.push(byte);
        if byte == b'\\' { Ok(()) } else { Err("an unknown escape in `y`") }
    })?;
    Ok(bytes.to_str().map_err(|_| "a byte that is not UTF-8 in `y`")?.chars().collect())
}
