//! The modes and times that a view has given to entries. They are set on the base last, once the bytes are in place.

use std::time::SystemTime;

use super::Ledger;
use crate::commit::OWNER_MAY_WRITE;
use crate::{Error, ErrorCode, Operation, Result, Stat, VfsPath};

/// What the view has changed of one entry, besides its bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Attributes {
    pub(super) mode: Option<u32>,
    pub(super) modified: Option<Modified>,
}

/// When an entry was last written, by how the view came to that time.
#[derive(Clone, Copy)]
pub(super) enum Modified {
    /// The view wrote it then. The base will note its own time.
    Written(SystemTime),
    /// The caller has chosen this time.
    Chosen(SystemTime),
    /// The entry had this time before it was moved.
    Carried(SystemTime),
}

const OWNER_MAY_READ: u32 = 0o400;

fn closed_in_this_run() -> Error {
    let message = "a mode that was set earlier in this run forbids that";
    Error::new(ErrorCode::Denied, message, "change the mode last")
}

impl Ledger {
    pub(crate) fn note_mode(&mut self, path: &VfsPath, mode: u32) {
        let mode = mode & 0o7777;
        self.has_modes = true;
        match self.entries.get_mut(path).filter(|entry| entry.is_folder) {
            // A new folder gets its mode before it is filled, which is how `cp -r` keeps a private one private.
            Some(folder) => folder.mode = Some(mode),
            None => self.attributes_of(path).mode = Some(mode),
        }
    }

    pub(crate) fn note_time(&mut self, path: &VfsPath, time: SystemTime) {
        self.attributes_of(path).modified = Some(Modified::Chosen(time));
    }

    pub(crate) fn note_written_now(&mut self, path: &VfsPath) {
        self.attributes_of(path).modified = Some(Modified::Written(SystemTime::now()));
    }

    /// Gives `to` the mode and the time that `from`, which `source` describes, had until it moved there.
    pub(super) fn move_attributes(&mut self, from: &VfsPath, source: &Stat, to: &VfsPath) {
        let own = self.attributes.remove(from).unwrap_or_default();
        let modified = own.modified.or(source.modified.map(Modified::Carried));
        self.attributes.insert(to.clone(), Attributes { mode: own.mode, modified });
    }

    /// Refuses an `operation` that a mode which the view has set forbids. A disk would refuse some users and not others.
    pub(crate) fn check_modes(&self, path: &VfsPath, operation: Operation) -> Result<()> {
        let lacks = |path: &VfsPath, bit: u32| self.staged_mode(path).is_some_and(|mode| mode & bit == 0);
        let is_in_closed_folder = || path.parent().is_some_and(|folder| lacks(&folder, OWNER_MAY_WRITE));
        let is_forbidden = match operation {
            _ if !self.has_modes => false,
            Operation::Read | Operation::List => lacks(path, OWNER_MAY_READ),
            Operation::Write | Operation::Mkdir | Operation::Remove => is_in_closed_folder(),
            _ => false,
        };
        if is_forbidden { Err(closed_in_this_run()) } else { Ok(()) }
    }

    /// Refuses to write into a file that the view has made read-only. Another file may still take its place.
    pub(crate) fn expect_writable(&self, path: &VfsPath) -> Result<()> {
        let mode = self.attributes.get(path).and_then(|attributes| attributes.mode);
        if mode.is_some_and(|mode| mode & OWNER_MAY_WRITE == 0) { Err(closed_in_this_run()) } else { Ok(()) }
    }

    fn staged_mode(&self, path: &VfsPath) -> Option<u32> {
        self.attributes.get(path).and_then(|attributes| attributes.mode).or_else(|| self.entries.get(path)?.mode)
    }

    pub(crate) fn has_attributes(&self, path: &VfsPath) -> bool {
        self.attributes.contains_key(path)
    }

    /// The backend's `stat` of `path`, with the mode and the time that it has in the view.
    pub(crate) fn overlay(&self, path: &VfsPath, stat: Stat) -> Stat {
        let mode = self.staged_mode(path).or(stat.mode);
        match self.attributes.get(path).and_then(|own| own.modified) {
            Some(Modified::Written(time)) => Stat { mode, modified: None, staged_at: Some(time), ..stat },
            Some(Modified::Chosen(time) | Modified::Carried(time)) => Stat { mode, modified: Some(time), ..stat },
            None => Stat { mode, ..stat },
        }
    }

    fn attributes_of(&mut self, path: &VfsPath) -> &mut Attributes {
        self.attributes.entry(path.clone()).or_default()
    }
}
