//! What a run was refused. A script can take any error for "absent", so the host keeps its own record.

use std::collections::HashSet;

use soulfs_vfs::{Detail, Error, ErrorCode};

use crate::wire::Fault;

const MAX_WARNINGS: usize = 20;

#[derive(Default)]
pub(super) struct Refusals {
    warnings: Vec<String>,
    has_more: bool,
    /// The first and the latest read that the shell was refused.
    first_read: Option<Error>,
    last_read: Option<Error>,
    /// The codes that a Lua script has been given.
    codes: HashSet<ErrorCode>,
}

impl Refusals {
    pub(super) fn warn(&mut self, warning: String) {
        if self.warnings.contains(&warning) {
            return;
        }
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(warning);
        } else {
            self.has_more = true;
        }
    }

    /// Records a read that the shell was refused, and goes on after.
    pub(super) fn refuse_read(&mut self, error: Error) {
        self.warn(error.to_string());
        self.first_read.get_or_insert_with(|| error.clone());
        self.last_read = Some(error);
    }

    /// Why the shell could not look at a file that it was about to change.
    pub(super) fn last_refused_read(&mut self) -> Error {
        self.last_read.take().unwrap_or_else(|| script_error("a change was refused"))
    }

    /// Why a shell's changes cannot be applied, if it was refused a read. It may have taken that file for absent.
    pub(super) fn doubt(&self) -> Option<Error> {
        let refusal = self.first_read.as_ref()?;
        let next = match refusal.code() {
            ErrorCode::Denied => "leave it out, as with grep --exclude",
            _ => refusal.hint(),
        };
        let hint = format!("nothing was changed, since the script went on without it; {next}");
        Some(Error::new(refusal.code(), refusal.message(), hint).with("path", refusal.detail("path").cloned()))
    }

    /// Records an error, and gives it the form in which a Lua script gets it.
    pub(super) fn fault(&mut self, error: Error, is_refusal: bool) -> Fault {
        self.codes.insert(error.code());
        let (code, message, hint) = (error.code().to_string(), error.message().into(), error.hint().into());
        let mut fault = Fault { code, message, hint, texts: Vec::new(), numbers: Vec::new() };
        for (name, detail) in error.details() {
            match detail {
                Detail::Text(text) => fault.texts.push((name.to_owned(), text.clone())),
                Detail::Number(number) => fault.numbers.push((name.to_owned(), *number)),
                _ => {}
            }
        }
        if is_refusal {
            self.warn(error.to_string());
        }
        fault
    }

    /// The error behind a fault that the script did not catch. One that it made up is the script's own.
    pub(super) fn uncaught(&mut self, fault: Fault) -> Error {
        let Some(code) = self.codes.iter().find(|code| code.as_str() == fault.code) else {
            return script_error(fault.message);
        };
        self.warnings.retain(|warning| warning.split_once(": ").is_none_or(|(_, it)| !fault.message.contains(it)));
        // The worker sends back only the details `path` and `cause`.
        let error = Error::new(*code, fault.message, fault.hint);
        fault.texts.into_iter().fold(error, |error, (name, text)| error.with(name, text))
    }

    pub(super) fn into_warnings(mut self) -> Vec<String> {
        if self.has_more {
            self.warnings.push(format!("only the first {MAX_WARNINGS} warnings are shown"));
        }
        self.warnings
    }
}

/// The error for a mistake in the script itself.
pub(super) fn script_error(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::ScriptError, message, "nothing was changed; fix the script and run it again")
}
