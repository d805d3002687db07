//! Formats such as `@csv`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use base64::prelude::BASE64_STANDARD;

use super::interrupt::{JqResult, refuse};
use super::read::utf8;
use super::value::Value;
use super::write::{to_json, to_text, unfit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Text,
    Json,
    Csv,
    Tsv,
    Shell,
    Html,
    Uri,
    Base64,
    FromBase64,
}

impl Format {
    pub(super) fn named(name: &str) -> JqResult<Self> {
        Ok(match name {
            "text" => Self::Text,
            "json" => Self::Json,
            "csv" => Self::Csv,
            "tsv" => Self::Tsv,
            "sh" => Self::Shell,
            "html" => Self::Html,
            "uri" => Self::Uri,
            "base64" => Self::Base64,
            "base64d" => Self::FromBase64,
            _ => return Err(refuse(format!("the format `@{name:.80}`"))),
        })
    }

    pub(super) fn apply(self, value: &Value) -> JqResult<String> {
        match (self, value) {
            (Self::Text, _) => to_text(value),
            (Self::Json, _) => to_json(value),
            (Self::Csv, Value::Array(cells)) => self.row(cells, ","),
            (Self::Tsv, Value::Array(cells)) => self.row(cells, "\t"),
            (Self::Csv | Self::Tsv, _) => Err(unfit("@csv or @tsv", value)),
            (Self::Shell, Value::Array(cells)) => self.row(cells, " "),
            (Self::Shell, _) => self.cell(value),
            (Self::Html, _) => {
                let escapes = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('\'', "&apos;"), ('"', "&quot;")];
                Ok(escape(&to_text(value)?, &escapes))
            }
            (Self::Uri, _) => Ok(to_text(value)?.bytes().map(percent_encoded).collect()),
            (Self::Base64, _) => Ok(BASE64_STANDARD.encode(to_text(value)?)),
            (Self::FromBase64, _) => {
                let bytes = STANDARD_NO_PAD.decode(to_text(value)?.trim_end_matches('='));
                Ok(utf8(&bytes.map_err(|_| refuse("`@base64d` on text that is not base64"))?)?.to_owned())
            }
        }
    }

    fn row(self, cells: &[Value], separator: &str) -> JqResult<String> {
        Ok(cells.iter().map(|cell| self.cell(cell)).collect::<JqResult<Vec<_>>>()?.join(separator))
    }

    fn cell(self, value: &Value) -> JqResult<String> {
        match (self, value) {
            (_, Value::Array(_) | Value::Object(_)) => Err(unfit("a cell of @csv, @tsv or @sh", value)),
            (Self::Csv | Self::Tsv, Value::Null) => Ok(String::new()),
            (Self::Csv, Value::Text(text)) => Ok(format!("\"{}\"", escape(text, &[('"', "\"\"")]))),
            (Self::Shell, Value::Text(text)) => Ok(format!("'{}'", escape(text, &[('\'', "'\\''")]))),
            (_, Value::Text(text)) => Ok(escape(text, &[('\\', "\\\\"), ('\t', "\\t"), ('\r', "\\r"), ('\n', "\\n")])),
            _ => to_json(value),
        }
    }
}

/// Makes each replacement in turn, and writes a NUL as `\0`.
fn escape(text: &str, escapes: &[(char, &str)]) -> String {
    let mut text = text.to_owned();
    for (character, escaped) in escapes {
        text = text.replace(*character, escaped);
    }
    text.replace('\0', "\\0")
}

fn percent_encoded(byte: u8) -> String {
    let is_plain = byte.is_ascii_alphanumeric() || b"-_.!~*'()".contains(&byte);
    if is_plain { char::from(byte).to_string() } else { format!("%{byte:02X}") }
}
