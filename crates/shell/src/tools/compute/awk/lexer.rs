//! Cutting a program into tokens.

use bstr::ByteSlice;

use super::errors::refuse;
use super::value::AwkText;
use crate::bytes::take_while;
use crate::escapes::{Dialect, unescape_one};
use crate::stop::Result;
use crate::tools::compute::c_format::leading_float;

/// This bounds how deep a program's tree can be.
const MAX_TOKENS: usize = 30_000;

/// Longer ones come first. A newline is one too.
const MARKS: &str =
    "**= ** ^= += -= *= /= %= == != <= >= >> && || ++ -- !~ { } ( ) [ ] ; , + - * / % ^ ! > < | ? : ~ $ = \n";
const KEYWORDS: &str = "BEGIN END break continue delete do else exit for function getline if in next nextfile print \
    printf return while";
/// The names that mean something to gawk, and nothing here.
const MISSING: &str = "ARGIND BEGINFILE BINMODE ENDFILE ERRNO FIELDWIDTHS FPAT FUNCTAB LINT PREC ROUNDMODE SYMTAB \
    TEXTDOMAIN and bindtextdomain case compl dcgettext dcngettext default eval func include isarray load lshift mkbool \
    namespace or patsplit rand rshift srand switch typeof xor";

#[derive(Clone, PartialEq)]
pub(super) enum AwkToken {
    Number(f64),
    Text(AwkText),
    Regex(AwkText),
    Name(String),
    /// A name with `(` right after it.
    Call(String),
    /// A keyword or an operator.
    Mark(&'static str),
}

/// The tokens of `source`. Each letter that has a needless backslash before it in a string is added to `escaped`.
pub(super) fn tokens(source: &[u8], escaped: &mut Vec<u8>) -> Result<Vec<AwkToken>> {
    if !source.is_utf8() || source.contains(&0) {
        return Err(refuse("a program that is not UTF-8 text"));
    }
    let mut tokens = Vec::new();
    let mut rest = source;
    while let Some(&byte) = rest.first() {
        match rest {
            [b' ' | b'\t' | b'\r', after @ ..] | [b'\\', b'\n', after @ ..] | [b'\\', b'\r', b'\n', after @ ..] => {
                rest = after;
            }
            [b'#', ..] => rest = &rest[rest.find_byte(b'\n').unwrap_or(rest.len())..],
            [b'\n', after @ ..] if tokens.last().is_some_and(continues_line) => rest = after,
            [b'"', ..] => tokens.push(AwkToken::Text(unescape(take_quoted(&mut rest)?, escaped)?.into())),
            [b'/', ..] if !tokens.last().is_some_and(ends_operand) => {
                tokens.push(AwkToken::Regex(take_quoted(&mut rest)?.into()));
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let (value, length) = number(rest)?;
                tokens.push(AwkToken::Number(value));
                rest = &rest[length..];
            }
            _ if byte.is_ascii_alphabetic() || byte == b'_' => tokens.push(take_word(&mut rest)?),
            _ => {
                let mark = MARKS
                    .split(' ')
                    .find(|mark| rest.starts_with_str(mark))
                    .ok_or_else(|| refuse(format!("the text `{:.20}`", rest.to_str_lossy())))?;
                tokens.push(AwkToken::Mark(mark));
                rest = &rest[mark.len()..];
            }
        }
    }
    if tokens.len() > MAX_TOKENS { Err(refuse("so long a program")) } else { Ok(tokens) }
}

/// Whether a newline after this token means nothing.
fn continues_line(token: &AwkToken) -> bool {
    matches!(token, AwkToken::Mark("," | "{" | "&&" | "||" | "?" | ":" | "do" | "else"))
}

/// Whether a `/` after this token divides.
fn ends_operand(token: &AwkToken) -> bool {
    !matches!(token, AwkToken::Mark(mark) if !matches!(*mark, ")" | "]" | "++" | "--" | "getline"))
}

fn take_word(rest: &mut &[u8]) -> Result<AwkToken> {
    let word = take_while(rest, |byte| byte.is_ascii_alphanumeric() || byte == b'_').to_str_lossy().into_owned();
    if MISSING.split(' ').any(|missing| missing == word) {
        return Err(refuse(format!("`{word}`")));
    }
    Ok(match KEYWORDS.split(' ').find(|keyword| *keyword == word) {
        Some(keyword) => AwkToken::Mark(keyword),
        None if rest.starts_with(b"(") => AwkToken::Call(word),
        None => AwkToken::Name(word),
    })
}

/// The number at the start of `text`, which may be octal or hexadecimal, and its length.
pub(super) fn number(text: &[u8]) -> Result<(f64, usize)> {
    let (decimal, length) = leading_float(text);
    let (radix, start, end) = match text {
        [b'0', b'x' | b'X', digits @ ..] => (16, 2, 2 + digits.iter().take_while(|it| it.is_ascii_hexdigit()).count()),
        [b'0', ..] if text[..length].iter().all(|digit| (b'0'..=b'7').contains(digit)) => (8, 0, length),
        _ => return Ok((decimal, length)),
    };
    let value = u64::from_str_radix(&text[start..end].to_str_lossy(), radix).ok();
    let value = value.filter(|value| *value < 1 << f64::MANTISSA_DIGITS && text.get(end) != Some(&b'.'));
    value.map(|value| (value as f64, end)).ok_or_else(|| refuse(format!("the number `{:.20}`", text.to_str_lossy())))
}

/// Takes a string or a regular expression, and gives what is between its delimiters.
fn take_quoted<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8]> {
    let text = *rest;
    let delimiter = text[0];
    let mut brackets = 0;
    let mut index = 1;
    loop {
        match text.get(index..).unwrap_or_default() {
            [] | [b'\n', ..] => return Err(refuse(format!("the unclosed `{:.20}`", text.to_str_lossy()))),
            [b'\\', ..] => index += 1,
            [byte, ..] if *byte == delimiter && brackets == 0 => break,
            [b'[', after @ ..] if delimiter == b'/' && brackets == 0 => {
                brackets = 1;
                // A `]` at the start of a set is one of its members.
                index += ["]", "^]"].iter().find(|start| after.starts_with_str(start)).map_or(0, |start| start.len());
            }
            [b'[', b':', ..] if brackets > 0 => brackets += 1,
            [b']', ..] if brackets > 0 => brackets -= 1,
            _ => {}
        }
        index += 1;
    }
    *rest = &text[index + 1..];
    Ok(&text[1..index])
}

/// Replaces the escapes of a string. Each letter whose backslash means nothing is added to `escaped`.
pub(super) fn unescape(mut text: &[u8], escaped: &mut Vec<u8>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(&byte) = text.split_off_first() {
        match (byte, text) {
            (b'\\', [b'\n', after @ ..]) => text = after,
            (b'\\', [b'a' | b'b' | b'f' | b'n' | b'r' | b't' | b'v' | b'\\' | b'"' | b'0'..=b'7', ..])
            | (b'\\', [b'x', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..]) => {
                text = &text[unescape_one(text, Dialect::Format, &mut bytes)..];
            }
            // Later versions of gawk have `\u`.
            (b'\\', [b'u' | b'x' | b'\r' | 0x80.., ..]) => {
                return Err(refuse(format!("the escape `\\{:.5}`", text.to_str_lossy())));
            }
            // Versions of gawk differ in whether they keep it.
            (b'\\', []) => return Err(refuse("a value that ends in a backslash")),
            (b'\\', [letter, ..]) => escaped.push(*letter),
            _ => bytes.push(byte),
        }
    }
    Ok(bytes)
}
