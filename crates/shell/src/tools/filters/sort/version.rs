//! The order of `sort -V`, as the chapter "Version sort ordering" of the coreutils manual describes it.

use std::cmp::Ordering;

use bstr::ByteSlice;

use crate::bytes::{split_digits, split_while};

pub(super) fn compare(one: &[u8], other: &[u8]) -> Ordering {
    priority(one)
        .cmp(&priority(other))
        .then_with(|| compare_parts(without_extensions(one), without_extensions(other)))
        .then_with(|| compare_parts(one, other))
}

/// The empty name and the hidden ones come first.
fn priority(name: &[u8]) -> u8 {
    match name {
        b"" => 0,
        b"." => 1,
        b".." => 2,
        [b'.', ..] => 3,
        _ => 4,
    }
}

/// `name` without endings such as `.tar.gz`. One that starts with a digit is part of the version.
fn without_extensions(mut name: &[u8]) -> &[u8] {
    while let Some((stem, extension)) = name.rsplit_once_str(".") {
        let starts_well = extension.first().is_some_and(|byte| !byte.is_ascii_digit());
        if !starts_well || !extension.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'~') {
            break;
        }
        name = stem;
    }
    name
}

/// Compares text with text and number with number, in turns.
fn compare_parts(mut one: &[u8], mut other: &[u8]) -> Ordering {
    while !one.is_empty() || !other.is_empty() {
        let (text, number) = take_part(&mut one);
        let (other_text, other_number) = take_part(&mut other);
        let by_number = || (number.len(), number).cmp(&(other_number.len(), other_number));
        let ordering = weights(text).cmp(weights(other_text)).then_with(by_number);
        if ordering.is_ne() {
            return ordering;
        }
    }
    Ordering::Equal
}

/// Takes the text up to the next number, and that number without its leading zeros.
fn take_part<'a>(name: &mut &'a [u8]) -> (&'a [u8], &'a [u8]) {
    let (text, rest) = split_while(name, |byte| !byte.is_ascii_digit());
    let (number, rest) = split_digits(split_while(rest, |byte| byte == b'0').1);
    *name = rest;
    (text, number)
}

/// A tilde comes before the end of the text, which comes before letters, which come before all else.
fn weights(text: &[u8]) -> impl Iterator<Item = i16> {
    let weight = |byte: &u8| match byte {
        b'~' => -1,
        _ if byte.is_ascii_alphabetic() => i16::from(*byte),
        _ => i16::from(*byte) + 256,
    };
    text.iter().map(weight).chain([0])
}
