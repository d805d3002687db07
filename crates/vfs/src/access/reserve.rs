//! Taking an operation's claims ahead of the operation.

use super::Access;
use crate::claims::Region;
use crate::{Operation, Result};

/// An operation that is still to come, as far as its claims depend on it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Planned {
    Read,
    /// `stat` or `exists`.
    Stat,
    /// `write` or `append`.
    Write,
    /// `update`, `str_replace` or `append_text`.
    Edit,
    /// `mkdir`, with the parents.
    Mkdir,
    List,
    Glob,
    Grep,
    Remove {
        recursive: bool,
    },
    Move {
        to: String,
    },
    Copy {
        to: String,
    },
}

impl Access {
    /// Takes the claims that `planned` will need on `path`, without carrying it out.
    ///
    /// Reserving in a fixed order makes it the same one of several concurrent operations that conflicts, on every run.
    #[doc(hidden)]
    pub fn reserve(&self, path: &str, planned: &Planned) -> Result<()> {
        match planned {
            Planned::Read => self.begin_on(path, Operation::Read, Region::Path).map(drop),
            Planned::Stat => self.begin_stat(path, true).map(drop),
            Planned::Write => self.begin_write(path).map(drop),
            Planned::Edit => self.begin_edit(path).map(drop),
            Planned::Mkdir => self.begin_create(path, Operation::Mkdir, true).map(drop),
            Planned::List => self.begin_on(path, Operation::List, Region::Listing).map(drop),
            Planned::Glob => self.begin_glob(path).map(drop),
            Planned::Grep => self.begin_grep(path).map(drop),
            Planned::Remove { recursive } => self.begin_remove(path, *recursive).map(drop),
            Planned::Move { to } => self.begin_move(path, to).map(drop),
            Planned::Copy { to } => self.begin_copy(path, to).map(drop),
        }
    }
}
