//! The modes and times that a view has given to entries. They are set on the base last, once the bytes are in place.

use std::time::SystemTime;

use super::Ledger;
use crate::commit::OWNER_MAY_WRITE;
use crate::{Error, ErrorCode, Result, Stat, VfsPath};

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

impl Ledger {
    pub(crate) fn note_mode(&mut self, path: &VfsPath, mode: u32) {
        let mode = mode & 0o7777;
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

    /// Refuses to write a file that the view has made read-only. A disk would refuse some users and not others.
    pub(crate) fn expect_writable(&self, path: &VfsPath) -> Result<()> {
        let mode = self.attributes.get(path).and_then(|attributes| attributes.mode);
        if mode.is_some_and(|mode| mode & OWNER_MAY_WRITE == 0) {
            let message = "it was made read-only earlier in this run";
            return Err(Error::new(ErrorCode::ReadOnly, message, "write it first, and then change its mode"));
        }
        Ok(())
    }

    pub(crate) fn has_attributes(&self, path: &VfsPath) -> bool {
        self.attributes.contains_key(path)
    }

    /// The backend's `stat` of `path`, with the mode and the time that it has in the view.
    pub(crate) fn overlay(&self, path: &VfsPath, stat: Stat) -> Stat {
        let own = self.attributes.get(path).copied().unwrap_or_default();
        let brought_along = self.entries.get(path).and_then(|entry| entry.mode);
        let mode = own.mode.or(brought_along).or(stat.mode);
        match own.modified {
            Some(Modified::Written(time)) => Stat { mode, modified: None, staged_at: Some(time), ..stat },
            Some(Modified::Chosen(time) | Modified::Carried(time)) => Stat { mode, modified: Some(time), ..stat },
            None => Stat { mode, ..stat },
        }
    }

    fn attributes_of(&mut self, path: &VfsPath) -> &mut Attributes {
        self.attributes.entry(path.clone()).or_default()
    }
}
