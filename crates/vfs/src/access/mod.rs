//! [`Access`]: one caller's way into a namespace, and the single-file operations.

mod attributes;
mod fork;
mod moves;
mod naming;
mod pipeline;
mod search;

use std::sync::{Arc, Mutex, MutexGuard};

pub use self::fork::Fork;
use self::pipeline::State;
pub(crate) use self::pipeline::{Op, Target};
use crate::backend::{self, VfsAccess};
use crate::claims::{Region, Seat};
use crate::staged::Ledger;
use crate::{
    Amendment, Caller, ErrorCode, FileType, Operation, Result, Stat, Update, VfsPath, VfsRef, Written, append_text,
};

/// One identity's operations on a namespace. Dropping it frees its claims.
///
/// Paths are absolute, or URLs of a scheme that the namespace has. Links are followed, except at the end of a path
/// that is removed, moved, or said not to be.
pub struct Access {
    vfs: VfsRef,
    caller: Caller,
    /// The arenas that it contends in, outermost first.
    seats: Vec<Seat>,
    state: Mutex<State>,
}

impl Access {
    pub(crate) fn new(vfs: VfsRef, name: &str) -> Self {
        let caller = Caller::new(name.into(), [].into());
        Self { seats: vec![(vfs.0.claims.clone(), caller.id())], vfs, caller, state: Mutex::default() }
    }

    /// Who this acts for.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// A whole file.
    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        self.noted(path, Operation::Read, Ledger::note_read, |backend, path| backend.read(path))
    }

    /// Up to `length` bytes from `offset`: fewer at the file's end, and none beyond it.
    pub fn read_range(&self, path: &str, offset: u64, length: u64) -> Result<Vec<u8>> {
        self.noted(path, Operation::Read, Ledger::note_read, |backend, path| backend.read_range(path, offset, length))
    }

    /// Creates or replaces a file, and creates its missing parents.
    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<Written> {
        let (mut op, target) = self.begin_write(path)?;
        let written = op.on_file(&target, |backend, path| backend.write(path, bytes))?;
        if let Some(mut ledger) = self.ledger() {
            ledger.note_write(&target.real);
            ledger.note_written_now(&target.real);
        }
        Ok(written)
    }

    /// Adds bytes to a file's end, creating it and its parents if need be.
    pub fn append(&self, path: &str, bytes: &[u8]) -> Result<Written> {
        let (mut op, target) = self.begin_write(path)?;
        let written = op.on_file(&target, |backend, path| backend.append(path, bytes))?;
        self.note_written_now(&target);
        Ok(written)
    }

    /// Adds text to a file's end in the file's own encoding, as [`append_text`] does.
    pub fn append_text(&self, path: &str, text: &str) -> Result<Written> {
        let append = |bytes: Option<&[u8]>| append_text(bytes.unwrap_or_default(), text.as_bytes()).map(Update::Write);
        self.update_as(path, Some(Amendment::Append(text.as_bytes())), append)
    }

    /// Replaces the one occurrence of `old`, as [`replace_anchor`](crate::replace_anchor) does.
    pub fn str_replace(&self, path: &str, old: &str, new: &str) -> Result<Written> {
        crate::edit::check_anchor(old)?;
        let (mut op, target) = self.begin_edit(path)?;
        let written = op.on_file(&target, |backend, path| backend.str_replace(path, old, new))?;
        self.note_written_now(&target);
        Ok(written)
    }

    /// Reads a file, or learns that it is missing, and changes it in one step that no other writer can come between.
    ///
    /// `modify` may be called again if the file changes meanwhile, and must not use this access.
    pub fn update(&self, path: &str, modify: impl FnMut(Option<&[u8]>) -> Result<Update>) -> Result<Written> {
        self.update_as(path, None, modify)
    }

    /// An [`update`](Self::update) that tells the backend which `amendment` it makes, if any.
    #[doc(hidden)]
    pub fn update_as(
        &self,
        path: &str,
        amendment: Option<Amendment<'_>>,
        mut modify: impl FnMut(Option<&[u8]>) -> Result<Update>,
    ) -> Result<Written> {
        let (mut op, target) = self.begin_edit(path)?;
        let mut judged = |bytes: Option<&[u8]>| match modify(bytes)? {
            Update::Remove => self.judge(&target, Operation::Remove).map(|()| {
                self.ledger().iter_mut().for_each(|ledger| ledger.note_removal(&target.real));
                Update::Remove
            }),
            Update::Write(bytes) => {
                self.note_written_now(&target);
                Ok(Update::Write(bytes))
            }
            other => Ok(other),
        };
        op.on_file(&target, |backend, path| match amendment {
            Some(amendment) => backend.amend(path, amendment, &mut judged),
            None => backend.update(path, &mut judged),
        })
    }

    fn begin_write(&self, path: &str) -> Result<(Op<'_>, Arc<Target>)> {
        let mut op = self.begin()?;
        let target = op.target(path, Operation::Write, true)?;
        op.claim(&[(&target, Region::Path, true)])?;
        op.expect_writable(&target)?;
        Ok((op, target))
    }

    /// An edit shows what the file holds, if only through the way that it fails, so it needs leave to read too.
    fn begin_edit(&self, path: &str) -> Result<(Op<'_>, Arc<Target>)> {
        let mut op = self.begin()?;
        let target = op.target(path, Operation::Write, true)?;
        op.permit(&target, Operation::Read)?;
        op.claim(&[(&target, Region::Path, true)])?;
        op.expect_writable(&target)?;
        Ok((op, target))
    }

    /// Whether something is there. `false` only when it is certainly absent.
    pub fn exists(&self, path: &str) -> Result<bool> {
        let mut op = self.begin()?;
        let target = op.target(path, Operation::Stat, true)?;
        op.claim(&[(&target, Region::Path, false)])?;
        match target.place {
            _ if op.holds_mounts(&target) => Ok(true),
            None => Ok(false),
            Some(_) => op.on_file(&target, |backend, path| backend.exists(path)),
        }
    }

    /// What is known of an entry.
    pub fn stat(&self, path: &str) -> Result<Stat> {
        self.describe(path, true)
    }

    /// [`stat`](Self::stat), of a link itself if the path ends in one.
    pub fn lstat(&self, path: &str) -> Result<Stat> {
        self.describe(path, false)
    }

    fn describe(&self, path: &str, follow: bool) -> Result<Stat> {
        let mut op = self.begin()?;
        let target = op.target(path, Operation::Stat, follow)?;
        op.claim(&[(&target, Region::Path, false)])?;
        op.stat(&target)
    }

    /// Makes a folder, and if `recursive` its parents. An existing entry is `already_exists` either way.
    ///
    /// In a fork, one without `recursive` conflicts with a sibling that writes beside it and so might make its parent.
    pub fn mkdir(&self, path: &str, recursive: bool) -> Result<()> {
        self.create(path, Operation::Mkdir, recursive, |backend, path, parents| backend.mkdir(path, parents))
    }

    /// Makes a link. Wherever `target` points, the link is followed only to what is mounted.
    pub fn symlink(&self, target: &str, link: &str) -> Result<()> {
        self.create(link, Operation::Symlink, false, |backend, link, _| backend.symlink(target, link))
    }

    /// What a link points to.
    pub fn read_link(&self, path: &str) -> Result<String> {
        let mut op = self.begin()?;
        let target = op.target(path, Operation::Stat, false)?;
        op.claim(&[(&target, Region::Path, false)])?;
        op.on_file(&target, |backend, path| backend.read_link(path))
    }

    /// Where a path really leads, as replies show it. Nothing is claimed.
    ///
    /// Every spelling of an entry that exists gives the same text.
    pub fn resolve(&self, path: &str) -> Result<String> {
        let target = self.begin()?.target(path, Operation::Stat, true)?;
        Ok(self.vfs.0.mounts.display(target.real.to_string()))
    }

    /// A key for what is at a path. Unlike [`resolve`](Self::resolve), it is the same for every spelling also while
    /// nothing is there, and after a change of case. It is itself such a spelling.
    #[doc(hidden)]
    pub fn identity(&self, path: &str) -> Result<String> {
        let target = self.begin()?.target(path, Operation::Stat, true)?;
        Ok(self.vfs.0.mounts.display(target.identity.as_ref().unwrap_or(&target.real).to_string()))
    }

    /// Does all that comes before the backend, for an `operation` that the caller then carries out in another way.
    pub fn authorize(&self, path: &str, operation: Operation) -> Result<()> {
        self.on_file(path, operation, |_, _| Ok(()))
    }

    fn ledger(&self) -> Option<MutexGuard<'_, Ledger>> {
        self.vfs.0.ledger.as_deref().map(crate::locked)
    }

    fn on_file<T>(
        &self,
        path: &str,
        operation: Operation,
        work: impl FnOnce(&mut dyn VfsAccess, &VfsPath) -> Result<T>,
    ) -> Result<T> {
        self.noted(path, operation, |_, _| {}, work)
    }

    /// A view's ledger is also told of a read that finds nothing, since the caller has then seen that.
    fn noted<T>(
        &self,
        path: &str,
        operation: Operation,
        note: impl FnOnce(&mut Ledger, &VfsPath),
        work: impl FnOnce(&mut dyn VfsAccess, &VfsPath) -> Result<T>,
    ) -> Result<T> {
        let mut op = self.begin()?;
        let target = op.target(path, operation, true)?;
        op.claim(&[(&target, Region::Path, operation.is_change())])?;
        let done = op.on_file(&target, work);
        if let Some(mut ledger) = self.ledger()
            && done.as_ref().err().is_none_or(|error| error.code() == ErrorCode::NotFound)
        {
            note(&mut ledger, &target.real);
        }
        done
    }

    /// `work` is told whether to make the missing parents.
    fn create(
        &self,
        path: &str,
        operation: Operation,
        makes_parents: bool,
        work: impl FnOnce(&mut dyn VfsAccess, &VfsPath, bool) -> Result<()>,
    ) -> Result<()> {
        let mut op = self.begin()?;
        let target = op.target(path, operation, false)?;
        let real = target.real.parent().unwrap_or_else(|| target.real.clone());
        let identity = target.identity.as_ref().and_then(VfsPath::parent);
        let parent = Target { identity, ..Target::new(real.clone(), real, op.mounts()) };
        // A mount point or a folder on the way to one always exists, although its backend may not have it yet.
        let makes_parents = makes_parents || op.holds_mounts(&parent) || parent.is_mount_point();
        if makes_parents || self.seats.len() == 1 {
            op.claim(&[(&target, Region::Path, true)])?;
        } else {
            // Otherwise it would succeed or fail by whether a sibling had made the parent yet.
            op.claim(&[(&target, Region::Leaf, true), (&parent, Region::Presence, false)])?;
        }
        if op.holds_mounts(&target) {
            return Err(op.name(&target, backend::already_exists()));
        }
        op.on_file(&target, |backend, path| work(backend, path, makes_parents))?;
        self.ledger().iter_mut().filter(|_| operation == Operation::Mkdir).for_each(|it| it.note_folder(&target.real));
        Ok(())
    }
}

impl Op<'_> {
    /// A folder on the way to a mount point exists, whether or not a backend has it.
    fn stat(&mut self, target: &Target) -> Result<Stat> {
        if !self.holds_mounts(target) {
            let stat = self.on_file(target, |backend, path| backend.stat(path))?;
            return Ok(match self.access.ledger() {
                Some(ledger) => ledger.overlay(&target.real, stat),
                None => stat,
            });
        }
        let own =
            target.place.as_ref().and_then(|(mount, path)| self.session(*mount).and_then(|it| it.stat(path)).ok());
        Ok(own.filter(|stat| stat.kind == FileType::Directory).unwrap_or(Stat::new(FileType::Directory, 0)))
    }
}

impl Drop for Access {
    fn drop(&mut self) {
        let sessions = std::mem::take(&mut crate::locked(&self.state).sessions);
        for (mount, session) in self.vfs.0.mounts.table.iter().zip(sessions) {
            if session.map(drop).is_some() {
                mount.backend.release(self.caller.id());
            }
        }
        // A child's claims last until the join, so that no verdict depends on which child finished first.
        if let [(arena, contender)] = &self.seats[..] {
            arena.release(*contender);
        }
    }
}
