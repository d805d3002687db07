//! Writing a value as YAML, so that any reader gets that value back and nothing else.

use std::rc::Rc;

use serde_json::Value;

use crate::front_matter::YamlValue;

/// Words that some YAML readers take for a truth value or for nothing, in any case.
const RESERVED_WORDS: [&str; 9] = ["true", "false", "yes", "no", "on", "off", "y", "n", "null"];

/// How a text is quoted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quotes {
    /// Only where it must be.
    AsNeeded,
    Single,
    Double,
}

impl Quotes {
    /// Those of a value as it is `written`, or of its first item if it is a list.
    pub(super) fn of(written: &str) -> Self {
        match written.trim_start_matches(['[', '-', ' ', '\t', '\r', '\n']).chars().next() {
            Some('\'') => Self::Single,
            Some('"') => Self::Double,
            _ => Self::AsNeeded,
        }
    }
}

/// `value` on one line.
pub(super) fn inline(value: &Value, quotes: Quotes) -> String {
    match value {
        Value::String(text) => text_value(text, quotes),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| item_in_brackets(item, quotes)).collect();
            format!("[{}]", items.join(", "))
        }
        other => other.to_string(),
    }
}

/// Between brackets, more characters have a meaning.
fn item_in_brackets(item: &Value, quotes: Quotes) -> String {
    let has_punctuation = item.as_str().is_some_and(|text| text.contains([',', '[', ']', '{', '}', ':', '?']));
    let must_be_quoted = has_punctuation && quotes == Quotes::AsNeeded;
    inline(item, if must_be_quoted { Quotes::Double } else { quotes })
}

/// A key or a text value on one line.
pub(super) fn text_value(text: &str, quotes: Quotes) -> String {
    match quotes {
        _ if text.contains(needs_escape) => double_quoted(text),
        Quotes::AsNeeded if is_safe_bare(text) => text.to_owned(),
        Quotes::Single => format!("'{}'", text.replace('\'', "''")),
        Quotes::AsNeeded | Quotes::Double => double_quoted(text),
    }
}

/// Whether `text` reads as that same text without quotes. A date counts, since notes write their dates bare.
fn is_safe_bare(text: &str) -> bool {
    let starts_well = text.starts_with(|first: char| first.is_alphanumeric() || "/_($".contains(first));
    let ends_well = !text.ends_with(|last: char| last.is_whitespace() || last == ':');
    let has_syntax = text.contains(": ") || text.contains(" #");
    let is_reserved = RESERVED_WORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    starts_well && ends_well && !has_syntax && !is_reserved && !may_be_number(text)
}

/// Whether some reader may take `text` for a number, as they do `007`, `1.10`, `0x1f`, `1e3` and `12:30`, or fail on
/// it as a time that does not exist.
fn may_be_number(text: &str) -> bool {
    let starts_with_year = text.as_bytes().get(4) == Some(&b'-');
    let is_real_time = text.parse::<jiff::civil::DateTime>().is_ok() || text.parse::<jiff::Timestamp>().is_ok();
    let signs = if starts_with_year { "_.:+-TtZ " } else { "_.:+-xXoO" };
    let has_only_digits_and_signs = text.chars().all(|it| it.is_ascii_hexdigit() || signs.contains(it));
    let is_numeric = text.starts_with(|first: char| first.is_ascii_digit()) && has_only_digits_and_signs;
    is_numeric && !(starts_with_year && is_real_time)
}

/// Whether a character would end the line, or may not stand in YAML as it is.
fn needs_escape(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn double_quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(character.escape_default()),
            _ if needs_escape(character) => quoted.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// What soulfs must read where `value` has been written.
pub(super) fn as_read(value: &Value) -> Rc<YamlValue> {
    Rc::new(match value {
        Value::String(text) => YamlValue::Text(text.clone()),
        Value::Array(items) => YamlValue::List(items.iter().map(as_read).collect()),
        other => YamlValue::Text(other.to_string()),
    })
}
