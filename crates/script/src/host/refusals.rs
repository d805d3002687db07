//! What a run was refused. Many shell builtins take any error for "absent", so the host keeps its own record.

use std::collections::{HashMap, HashSet};

use soulfs_vfs::{Detail, Error, ErrorCode};

use super::doubts::Doubts;
use super::script_error;
use crate::wire::{Action, Call, Fault};

const MAX_WARNINGS: usize = 20;

#[derive(Default)]
pub(super) struct Refusals {
    warnings: Vec<String>,
    has_more: bool,
    pub(super) doubts: Doubts,
    /// The codes that the script has been given.
    codes: HashSet<ErrorCode>,
}

impl Refusals {
    pub(super) fn warn(&mut self, warning: String) {
        if self.warnings.contains(&warning) {
            return;
        } else if self.warnings.len() < MAX_WARNINGS {
            return self.warnings.push(warning);
        }
        self.has_more = true;
    }

    /// Records an error, and gives it the form in which the script gets it.
    pub(super) fn fault(&mut self, error: Error, call: &Call, is_refusal: bool) -> Fault {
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
            use Action::{Authorize, Exists, List, Read, ReadLink, Stat};
            self.warn(error.to_string());
            let reads = matches!(
                call,
                Call::Fs(_, Read(_) | Exists | Stat { .. } | List | ReadLink | Authorize { writes: false })
            );
            if reads { &mut self.doubts.refused_read } else { &mut self.doubts.refused_change }.get_or_insert(error);
        } else if error.code() == ErrorCode::Unsupported
            && matches!(call, Call::Fs(_, Action::Move { .. } | Action::Symlink { .. }))
        {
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
        let (error, mut texts) =
            (Error::new(*code, fault.message, fault.hint), HashMap::<_, _>::from_iter(fault.texts));
        ["path", "cause"].into_iter().fold(error, |error, name| match texts.remove(name) {
            Some(text) => error.with(name, text),
            None => error,
        })
    }

    /// The warnings, and the doubts.
    pub(super) fn finish(mut self) -> (Vec<String>, Doubts) {
        self.warnings.extend(self.has_more.then(|| format!("only the first {MAX_WARNINGS} warnings are shown")));
        (self.warnings, self.doubts)
    }
}
