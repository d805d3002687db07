//! The hook that is asked before every operation, and the two built-in policies.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use crate::Caller;

/// What is about to be done to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// Its bytes are read, searched or copied.
    Read,
    /// Its name and metadata are shown.
    Stat,
    /// It is a folder whose entries are listed or searched.
    List,
    /// Its bytes are written, or something is copied or moved to it.
    Write,
    /// It is removed, or moved away.
    Remove,
    /// It is made as a folder.
    Mkdir,
    /// It is made as a link.
    Symlink,
    /// Its mode is changed.
    Chmod,
}

impl Operation {
    /// Whether it changes anything.
    pub fn is_change(self) -> bool {
        !matches!(self, Self::Read | Self::Stat | Self::List)
    }
}

/// A policy's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Go ahead.
    Allow,
    /// Fails with `denied`. The reason tells a model how to recover.
    Deny(String),
    /// Fails with `approval_needed`. The reason is for a person.
    Ask(String),
}

/// Decides whether an operation may happen.
///
/// It is asked about the path as given and about where its links lead, and about every entry that a listing, search,
/// folder move or recursive removal reaches. A search leaves out what is not allowed, with all that lies below it.
pub trait Policy: Send + Sync {
    /// `path` is absolute and canonical. This may be called from several threads at once.
    fn check(&self, operation: Operation, path: &str, caller: &Caller) -> Verdict;
}

/// Allows everything.
#[derive(Clone, Copy, Debug, Default)]
pub struct AllowAll;

impl Policy for AllowAll {
    fn check(&self, _: Operation, _: &str, _: &Caller) -> Verdict {
        Verdict::Allow
    }
}

/// How freely an agent may change things. Reads are always allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Every change needs approval.
    Ask,
    /// Only `.md` files may change, and folders be made.
    Plan,
    /// Everything is allowed.
    Agent,
}

impl Mode {
    /// What this mode says when `who` is about to do `operation`.
    #[doc(hidden)]
    pub fn verdict(self, operation: Operation, path: &str, who: impl std::fmt::Display) -> Verdict {
        let is_markdown = || path.rsplit_once('.').is_some_and(|(_, ending)| ending.eq_ignore_ascii_case("md"));
        match self {
            _ if !operation.is_change() => Verdict::Allow,
            Self::Agent => Verdict::Allow,
            Self::Plan if operation == Operation::Mkdir || is_markdown() => Verdict::Allow,
            Self::Plan => Verdict::Deny("plan mode lets only .md files change; write the plan down instead".to_owned()),
            Self::Ask => Verdict::Ask(format!("{who} wants to change {path}")),
        }
    }
}

/// A policy over a [`Mode`] that all its clones share, so that a UI can flip it for the next operation.
#[derive(Clone, Debug)]
pub struct ModePolicy(Arc<AtomicU8>);

impl ModePolicy {
    /// Starts in `mode`.
    pub fn new(mode: Mode) -> Self {
        Self(Arc::new(AtomicU8::new(mode as u8)))
    }

    /// The mode now.
    pub fn get(&self) -> Mode {
        [Mode::Ask, Mode::Plan, Mode::Agent][usize::from(self.0.load(Ordering::SeqCst))]
    }

    /// Changes the mode.
    pub fn set(&self, mode: Mode) {
        self.0.store(mode as u8, Ordering::SeqCst);
    }
}

impl Policy for ModePolicy {
    fn check(&self, operation: Operation, path: &str, caller: &Caller) -> Verdict {
        self.get().verdict(operation, path, caller)
    }
}
