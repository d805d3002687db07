//! What a call would do to files, for those who keep their history. No verdict rests on this but an [`Objection`].

use std::path::{Path, PathBuf};

use soulfs_rules::{Surface, Verdict};

use crate::call::Call;
use crate::finding::{Finding, Subject};
use crate::intent::{Access, Reach};
use crate::place::text;

/// What a call would do to files, as far as the gate can tell.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// The files and folders that it names or is known to reach.
    pub files: Vec<FileEffect>,
    /// The folders in which it runs something that may change any file.
    pub writes_from: Vec<PathBuf>,
    /// Whether it starts a command that it does not wait for.
    pub goes_on: bool,
}

/// One thing that a call would do to one path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileEffect {
    /// From the root, with no links before its last name.
    pub path: PathBuf,
    /// What would be done.
    pub kind: EffectKind,
}

/// What a call would do to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EffectKind {
    /// Shows the file's text to the agent.
    Shows,
    /// Changes it on top of what it holds.
    Edits,
    /// Takes it elsewhere, with all that lies below it.
    Moves,
    /// Has git put back the version in its index, as one of many.
    Reverts,
    /// Replaces or removes one file whole.
    Replaces,
    /// Replaces or removes it and all below it, as one of many.
    Discards,
}

impl EffectKind {
    /// Whether what is there now would be lost.
    pub fn destroys(self) -> bool {
        matches!(self, Self::Reverts | Self::Replaces | Self::Discards)
    }

    /// Whether it is also done to what a folder holds.
    pub fn is_recursive(self) -> bool {
        matches!(self, Self::Moves | Self::Reverts | Self::Discards)
    }
}

/// A reason against a call that the gate cannot see by itself.
#[derive(Clone, Debug)]
pub struct Objection {
    /// `Ask` or `Deny`.
    pub verdict: Verdict,
    /// The name of its built-in rule.
    pub rule: &'static str,
    /// The file that it is about.
    pub path: PathBuf,
    /// The cause, and what to do. It is logged, so it holds none of the file's text.
    pub why: String,
    /// A difference in that file, for an agent that may read it.
    pub diff: String,
}

impl Objection {
    /// A question is about the whole script, so that one answer covers it.
    pub(crate) fn finding(&self, call: &Call) -> Finding {
        let subject = match call.host_script() {
            Some(script) if self.verdict == Verdict::Ask => Subject::new(Surface::Shell, &[script.to_owned()]),
            _ => subject_of(&self.path),
        };
        Finding::built_in(self.verdict, self.rule, &self.why, subject)
    }
}

fn subject_of(path: &Path) -> Subject {
    Subject::of_path(Surface::Write, &[text(path)], Access::Write, &Reach::Itself)
}
