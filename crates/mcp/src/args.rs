//! A call's arguments, each taken by name and type so that a mistake is named.
//!
//! An optional argument that is blank counts as not given. Blank is `null`, `{}`, a string of only white space, a list
//! of only blanks, 0 for a count or a line number, and `false`, `"null"` or `"undefined"` where that is not of the
//! argument's type. So do the fields of a change in `write_notes`. Text to write or replace may be empty, and is taken
//! as it is.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::reply::Failure;

/// Whether `value` is what a client sends when it must fill in an argument and has nothing to say.
pub(crate) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.iter().all(is_blank),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Whether `value` stands for nothing wherever it is not of the argument's type. A file may well be called `null`.
pub(crate) fn may_mean_nothing(value: &Value) -> bool {
    match value {
        Value::String(text) => ["null", "undefined", "None", "[]"].contains(&text.as_str()),
        other => *other == false,
    }
}

/// The tools that change notes, and cannot tell a retry from a new call.
const WRITE_WITHOUT_REQUEST_ID: [&str; 4] = ["edit_file", "move_file", "bash", "run_lua"];

pub(crate) struct Args<'a> {
    tool: &'a str,
    given: Map<String, Value>,
    asked_for: Vec<&'static str>,
}

impl<'a> Args<'a> {
    pub(crate) fn new(tool: &'a str, given: Map<String, Value>) -> Self {
        Self { tool, given, asked_for: Vec::new() }
    }

    pub(crate) fn wrong(&self, why: impl std::fmt::Display) -> Failure {
        Failure::BadCall(format!("Input validation error: Invalid arguments for tool {}: {why}", self.tool))
    }

    /// An argument that may be left out, or sent [blank](is_blank) to the same effect.
    pub(crate) fn optional<T: DeserializeOwned>(&mut self, name: &'static str) -> Result<Option<T>, Failure> {
        let Some(value) = self.take(name).filter(|value| !is_blank(value)) else { return Ok(None) };
        let may_mean_nothing = may_mean_nothing(&value);
        match self.convert(name, value) {
            Err(_) if may_mean_nothing => Ok(None),
            converted => converted.map(Some),
        }
    }

    /// An optional count or line number, which starts from 1. So 0, too, is a way to leave it out.
    pub(crate) fn optional_from_one(&mut self, name: &'static str) -> Result<Option<usize>, Failure> {
        Ok(self.optional(name)?.filter(|&number| number > 0))
    }

    /// An argument that must be there. An empty one is taken as it is, such as a file's empty content.
    pub(crate) fn required<T: DeserializeOwned>(&mut self, name: &'static str) -> Result<T, Failure> {
        let value = self.take(name).filter(|value| !value.is_null());
        self.convert(name, value.ok_or_else(|| self.wrong(format!("`{name}` is required")))?)
    }

    /// An argument as it was sent, which is left to be taken.
    pub(crate) fn peek(&self, name: &str) -> Option<&Value> {
        self.given.get(name)
    }

    fn take(&mut self, name: &'static str) -> Option<Value> {
        self.asked_for.push(name);
        self.given.remove(name)
    }

    /// `2.0` counts as a whole number.
    fn convert<T: DeserializeOwned>(&self, name: &str, value: Value) -> Result<T, Failure> {
        let whole = value.as_f64().filter(|number| value.is_f64() && *number >= 0.0 && number.fract() == 0.0);
        serde_json::from_value(whole.map_or(value, |number| Value::from(number as u64))).map_err(|cause| {
            self.wrong(format!("{:.200} at {name}", cause.to_string().replace("usize", "a whole number from 0")))
        })
    }

    pub(crate) fn or_default<T: DeserializeOwned + Default>(&mut self, name: &'static str) -> Result<T, Failure> {
        self.optional(name).map(Option::unwrap_or_default)
    }

    /// Ignores unknown arguments, as the replaced server does and some clients need, but not another spelling of a
    /// known one, nor a wish to keep the file: a `dry_run` or an `append` that was taken for nothing would lose it.
    pub(crate) fn finish(&self) -> Result<(), Failure> {
        let plain = |name: &str| name.replace(['_', '-'], "").to_lowercase();
        for (given, value) in self.given.iter().filter(|(_, value)| !is_blank(value)) {
            if let Some(meant) = self.asked_for.iter().find(|known| plain(known) == plain(given)) {
                return Err(self.wrong(format!("`{given}` is spelled `{meant}`")));
            }
            let is_set = !may_mean_nothing(value);
            let only_in = match &*plain(given) {
                "dryrun" if is_set => "edit_file, bash, run_lua and undo_changes have a dry run",
                "requestid" if is_set && WRITE_WITHOUT_REQUEST_ID.contains(&self.tool) => {
                    "write_notes, write_file, append_file and delete_file apply a retry once"
                }
                "append" if is_set && self.tool == "write_file" => "append_file appends",
                "mode" if value == "append" && self.tool == "write_file" => "append_file appends",
                _ => continue,
            };
            return Err(self.wrong(format!("it has no `{given}`, so nothing was done; only {only_in}")));
        }
        Ok(())
    }
}
