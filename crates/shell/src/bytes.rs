//! Taking bytes apart as the C library does, for every parser here, and putting lines together.

use bstr::ByteSlice;

/// Whether `byte` is white space to the C library.
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Splits off the start of `text` whose bytes all pass `test`.
pub(crate) fn split_while(text: &[u8], test: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !test(*byte)).unwrap_or(text.len()))
}

/// Splits off the digits that `text` starts with.
pub(crate) fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    split_while(text, |byte| byte.is_ascii_digit())
}

/// The value of `text` if it is only decimal digits, and not so large that a sum of two could overflow.
pub(crate) fn decimal(text: &[u8]) -> Option<usize> {
    let (digits, []) = split_digits(text) else { return None };
    digits.to_str().ok()?.parse().ok().filter(|number| *number <= usize::MAX / 4)
}

/// `byte` as an escape of C, such as `\n` or `\303`.
pub(crate) fn c_escape(byte: &u8) -> String {
    match byte {
        7..=13 => format!("\\{}", char::from(b"abtnvfr"[usize::from(*byte) - 7])),
        _ => format!("\\{byte:03o}"),
    }
}

/// Adds `line` to `output`, and the byte that ends it.
pub(crate) fn push_terminated(output: &mut Vec<u8>, line: &[u8], end: u8) {
    output.extend_from_slice(line);
    output.push(end);
}

/// Takes `prefix` from `rest`, if it is there.
pub(crate) fn eat(rest: &mut &[u8], prefix: impl AsRef<[u8]>) -> bool {
    let Some(after) = rest.strip_prefix(prefix.as_ref()) else { return false };
    *rest = after;
    true
}

/// Takes from `rest` the bytes at its start that all pass `test`.
pub(crate) fn take_while<'a>(rest: &mut &'a [u8], test: impl Fn(u8) -> bool) -> &'a [u8] {
    let (taken, after) = split_while(rest, test);
    *rest = after;
    taken
}
