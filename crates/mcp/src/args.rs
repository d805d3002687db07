//! A call's arguments, each taken by name and type so that a mistake is named.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::reply::Failure;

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

    /// A null counts as left out, and `2.0` as a whole number.
    pub(crate) fn optional<T: DeserializeOwned>(&mut self, name: &'static str) -> Result<Option<T>, Failure> {
        self.asked_for.push(name);
        let value = match self.given.remove(name) {
            None | Some(Value::Null) => return Ok(None),
            Some(Value::Number(number))
                if let Some(it) = number.as_f64().filter(|it| number.is_f64() && *it >= 0.0 && it.fract() == 0.0) =>
            {
                Value::from(it as u64)
            }
            Some(value) => value,
        };
        serde_json::from_value(value).map(Some).map_err(|cause| {
            self.wrong(format!("{:.200} at {name}", cause.to_string().replace("usize", "a whole number from 0")))
        })
    }

    pub(crate) fn required<T: DeserializeOwned>(&mut self, name: &'static str) -> Result<T, Failure> {
        self.optional(name)?.ok_or_else(|| self.wrong(format!("`{name}` is required")))
    }

    pub(crate) fn or_default<T: DeserializeOwned + Default>(&mut self, name: &'static str) -> Result<T, Failure> {
        self.optional(name).map(Option::unwrap_or_default)
    }

    /// Ignores unknown arguments, as the replaced server does and some clients need, but not another spelling of a
    /// known one, nor a wish to keep the file: a `dry_run` or an `append` that was taken for nothing would lose it.
    pub(crate) fn finish(&self) -> Result<(), Failure> {
        let plain = |name: &str| name.replace(['_', '-'], "").to_lowercase();
        for (given, value) in &self.given {
            if let Some(meant) = self.asked_for.iter().find(|known| plain(known) == plain(given)) {
                return Err(self.wrong(format!("`{given}` is spelled `{meant}`")));
            }
            let is_set = !matches!(value, Value::Null | Value::Bool(false));
            let only_in = match &*plain(given) {
                "dryrun" if is_set => "edit_file, bash and run_lua have a dry run",
                "append" if is_set && self.tool == "write_file" => "append_file appends",
                "mode" if value == "append" && self.tool == "write_file" => "append_file appends",
                _ => continue,
            };
            return Err(self.wrong(format!("it has no `{given}`, so nothing was done; only {only_in}")));
        }
        Ok(())
    }
}
