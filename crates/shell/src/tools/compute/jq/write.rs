//! Writing values as JSON.

use super::interrupt::{Interrupt, JqResult};
use super::value::{Value, check_depth};

/// How a value is laid out. The default is one line without spaces.
#[derive(Clone, Default)]
pub(super) struct Layout {
    /// What each level of nesting is indented by. If it is empty, there are no line breaks either.
    pub(super) indent: String,
    pub(super) sorts_keys: bool,
    /// Whether a number may be written otherwise than it was read, as it may in a message.
    pub(super) rounds: bool,
}

/// What `tojson` gives.
pub(super) fn to_json(value: &Value) -> JqResult<String> {
    Layout::default().json(value)
}

/// What `tostring` gives.
pub(super) fn to_text(value: &Value) -> JqResult<String> {
    if let Value::Text(text) = value { Ok(text.to_string()) } else { to_json(value) }
}

/// A value as an error names it, such as `string ("a long tex...)`.
pub(super) fn described(value: &Value) -> String {
    const MAX_BYTES: usize = 14;
    let mut json = Layout { rounds: true, ..Layout::default() }.json(value).unwrap_or_default();
    if json.len() > MAX_BYTES {
        json = format!("{}...", String::from_utf8_lossy(&json.as_bytes()[..MAX_BYTES - "...".len()]));
    }
    format!("{} ({json})", value.kind())
}

impl Layout {
    pub(super) fn json(&self, value: &Value) -> JqResult<String> {
        let mut json = String::new();
        self.write(&mut json, value, 0)?;
        Ok(json)
    }

    fn write(&self, json: &mut String, value: &Value, depth: usize) -> JqResult {
        check_depth(depth)?;
        match value {
            Value::Null => json.push_str("null"),
            Value::Bool(truth) => json.push_str(&truth.to_string()),
            Value::Number(number) if self.rounds => json.push_str(&number.to_string()),
            Value::Number(number) => json.push_str(&number.written()?),
            Value::Text(text) => write_string(json, text),
            Value::Array(elements) => {
                json.push('[');
                for (index, element) in elements.iter().enumerate() {
                    self.start_member(json, index, depth);
                    self.write(json, element, depth + 1)?;
                }
                self.close(json, ']', elements.len(), depth);
            }
            Value::Object(fields) => {
                json.push('{');
                let keys = if self.sorts_keys { fields.sorted_keys() } else { fields.keys().collect() };
                for (index, key) in keys.into_iter().enumerate() {
                    self.start_member(json, index, depth);
                    write_string(json, key);
                    json.push_str(if self.indent.is_empty() { ":" } else { ": " });
                    self.write(json, &fields[key], depth + 1)?;
                }
                self.close(json, '}', fields.len(), depth);
            }
        }
        Ok(())
    }

    fn start_member(&self, json: &mut String, index: usize, depth: usize) {
        if index > 0 {
            json.push(',');
        }
        self.break_line(json, depth + 1);
    }

    fn close(&self, json: &mut String, bracket: char, members: usize, depth: usize) {
        if members > 0 {
            self.break_line(json, depth);
        }
        json.push(bracket);
    }

    fn break_line(&self, json: &mut String, depth: usize) {
        if !self.indent.is_empty() {
            json.push('\n');
            json.push_str(&self.indent.repeat(depth));
        }
    }
}

fn write_string(json: &mut String, text: &str) {
    json.push('"');
    for character in text.chars() {
        match character {
            '"' => json.push_str("\\\""),
            '\\' => json.push_str("\\\\"),
            '\n' => json.push_str("\\n"),
            '\r' => json.push_str("\\r"),
            '\t' => json.push_str("\\t"),
            '\x08' => json.push_str("\\b"),
            '\x0c' => json.push_str("\\f"),
            '\0'..='\x1f' | '\x7f' => json.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => json.push(character),
        }
    }
    json.push('"');
}

/// The error of a function that is given a value of the wrong kind.
pub(super) fn unfit(function: &str, value: &Value) -> Interrupt {
    Interrupt::Failure(format!("{function} cannot take {}", described(value)))
}
