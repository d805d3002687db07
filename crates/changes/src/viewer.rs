//! Who uses a history's verbs, and so what they may see and change.

use std::path::Path;

use soulfs_gate::Gate;
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::calls::Author;
use crate::steps::{Doubt, Step};

/// Who lists, compares, restores or undoes.
pub enum Viewer<'a> {
    /// A person, who may do everything.
    Owner(Author),
    /// An agent. It has only its own steps, and only the files that the policy gives it without a question.
    Agent {
        /// Who it is.
        author: Author,
        /// Its harness's name in rules.
        harness: &'a str,
        /// The policy of the folder that it works in.
        gate: &'a Gate,
    },
}

impl Viewer<'_> {
    pub(crate) fn author(&self) -> &Author {
        match self {
            Self::Owner(author) | Self::Agent { author, .. } => author,
        }
    }

    /// Whether it may be shown a step whole.
    pub(crate) fn may_see(&self, step: &Step) -> bool {
        matches!(self, Self::Owner(_)) || step.actor == self.author().actor
    }

    /// A step that overlapped another agent's call may hold that agent's work.
    pub(crate) fn may_undo(&self, step: &Step) -> bool {
        matches!(self, Self::Owner(_)) || (self.may_see(step) && step.doubt != Some(Doubt::Overlap))
    }

    /// `path` is absolute, as for the next.
    pub(crate) fn check_read(&self, path: &Path) -> Result<()> {
        match self {
            Self::Agent { gate, harness, .. } if !gate.lets_read(path, harness) => Err(protected(path)),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_change(&self, path: &Path) -> Result<()> {
        match self {
            Self::Agent { gate, harness, .. } if !gate.lets_change(path, harness) => Err(protected(path)),
            _ => self.check_read(path),
        }
    }
}

fn protected(path: &Path) -> Error {
    let message = format!("a rule or the project's mode protects {}", path.display());
    Error::new(ErrorCode::Denied, message, "nothing was changed; ask the user to run this")
}
