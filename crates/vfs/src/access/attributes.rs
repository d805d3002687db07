//! Setting modes and times. A staged view only notes them, since its layers hold nothing but bytes.

use std::time::SystemTime;

use super::{Access, Op, Target};
use crate::backend::{self, VfsAccess};
use crate::claims::Region;
use crate::{Operation, Result, Stat, VfsPath};

/// One attribute, with its new value.
#[derive(Clone, Copy)]
enum Attribute {
    Mode(u32),
    Modified(SystemTime),
}

impl Attribute {
    fn set(self, backend: &mut dyn VfsAccess, path: &VfsPath) -> Result<()> {
        match self {
            Self::Mode(mode) => backend.chmod(path, mode),
            Self::Modified(time) => backend.set_modified(path, time),
        }
    }

    /// Refuses an attribute that a backend does not keep, as its `root` shows.
    fn expect_kept(self, root: &Stat) -> Result<()> {
        match self {
            Self::Mode(_) if root.mode.is_none() => Err(backend::unsupported("modes")),
            Self::Modified(_) if root.modified.is_none() => Err(backend::unsupported("times")),
            _ => Ok(()),
        }
    }
}

impl Access {
    /// Sets an entry's permission bits.
    pub fn chmod(&self, path: &str, mode: u32) -> Result<()> {
        self.set_attribute(path, Attribute::Mode(mode))
    }

    /// Sets when an entry was last written. The policy is asked as for [`chmod`](Self::chmod).
    pub fn set_modified(&self, path: &str, time: SystemTime) -> Result<()> {
        self.set_attribute(path, Attribute::Modified(time))
    }

    fn set_attribute(&self, path: &str, attribute: Attribute) -> Result<()> {
        let (mut op, target) = self.begin_on(path, Operation::Chmod, Region::Path)?;
        let is_staged = self.namespace.ledger.is_some();
        if !is_staged {
            return op.on_file(&target, |backend, path| attribute.set(backend, path));
        }
        op.stat(&target)?;
        if !op.is_scratch(&target) {
            op.on_file(&target, |backend, _| attribute.expect_kept(&backend.stat(&VfsPath::intern("/"))?))?;
        }
        self.note(|ledger| match attribute {
            Attribute::Mode(mode) => ledger.note_mode(&target.real, mode),
            Attribute::Modified(time) => ledger.note_time(&target.real, time),
        });
        Ok(())
    }

    /// Tells a staged view's ledger that a file's bytes have changed.
    pub(super) fn note_written_now(&self, target: &Target) {
        self.note(|ledger| ledger.note_written_now(&target.real));
    }
}

impl Op<'_> {
    /// Refuses to write a file that a staged view has made read-only.
    pub(super) fn expect_writable(&self, target: &Target) -> Result<()> {
        let Some(ledger) = self.access.ledger() else { return Ok(()) };
        ledger.expect_writable(&target.real).map_err(|error| self.name(target, error))
    }

    /// Corrects what a listing says of the entry `name` of `folder`, if a staged view has changed that entry.
    pub(super) fn describe_staged(&mut self, folder: &Target, name: &str, listed: &mut Stat) -> Result<()> {
        let Some(ledger) = self.access.ledger() else { return Ok(()) };
        let is_changed = folder.real.join(name).is_ok_and(|path| ledger.has_attributes(&path));
        drop(ledger);
        if is_changed {
            *listed = self.stat(&folder.below(name)?)?;
        }
        Ok(())
    }
}
