//! [`Access`]: one caller's way into a namespace, and the single-file operations.

mod attributes;
mod fork;
mod moves;
mod naming;
mod pipeline;
mod reserve;
mod search;

use std::sync::{Arc, Mutex, MutexGuard};

pub use self::fork::Fork;
use self::pipeline::AccessState;
pub(crate) use self::pipeline::{Op, Target};
pub use self::reserve::Planned;
use crate::backend::{self, VfsAccess};
use crate::claims::{Region, Seat};
use crate::namespace::SharedNamespace;
use crate::staged::Ledger;
use crate::{Amendment, Caller, ErrorCode, FileType, Operation, Result, Stat, Update, VfsPath, Written, append_text};

/// One identity's operations on a namespace. Dropping it frees its claims.
///
/// Paths are absolute, or URLs of a scheme that the namespace has. Links are followed, except at the end of a path
/// that is removed, moved, or said not to be.
pub struct Access {
    namespace: Arc<SharedNamespace>,
    caller: Caller,
    /// The arenas that it contends in, outermost first.
    seats: Vec<Seat>,
    state: Mutex<AccessState>,
}

impl Access {
    pub(crate) fn new(namespace: Arc<SharedNamespace>, name: &str) -> Self {
        let caller = Caller::new(name.into(), [].into());
        Self { seats: vec![(Arc::clone(&namespace.claims), caller.id())], namespace, caller, state: Mutex::default() }
    }

    /// Who this acts for.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Says why its changes are made, for a backend that keeps a history. It must come before any operation.
    #[doc(hidden)]
    pub fn explain(&mut self, message: &str) {
        self.caller.message = Some(message.into());
    }

    /// A whole file.
    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        self.read_with(path, |backend, path| backend.read(path))
    }

    /// Up to `length` bytes from `offset`: fewer at the file's end, and none beyond it.
    pub fn read_range(&self, path: &str, offset: u64, length: u64) -> Result<Vec<u8>> {
        self.read_with(path, |backend, path| backend.read_range(path, offset, length))
    }

    /// Creates or replaces a file, and creates its missing parents.
    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<Written> {
        let (mut op, target) = self.begin_write(path)?;
        let written = op.on_file(&target, |backend, path| backend.write(path, bytes))?;
        self.note(|ledger| ledger.note_write(&target.real));
        self.note_written_now(&target);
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
            Update::Remove => {
                self.judge(&target, Operation::Remove)?;
                self.note(|ledger| ledger.note_removal(&target.real));
                Ok(Update::Remove)
            }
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

    /// Starts `operation`: finds what `path` leads to, asks the policy, and claims `region` there.
    fn begin_on(&self, path: &str, operation: Operation, region: Region) -> Result<(Op<'_>, Arc<Target>)> {
        let mut op = self.begin()?;
        let target = op.target(path, operation, true)?;
        op.claim(&[(&target, region, operation.is_change())])?;
        Ok((op, target))
    }

    /// Starts a look at one entry. A link at the end of `path` is followed only if `follow`.
    fn begin_stat(&self, path: &str, follow: bool) -> Result<(Op<'_>, Arc<Target>)> {
        let mut op = self.begin()?;
        let target = op.target(path, Operation::Stat, follow)?;
        op.claim(&[(&target, Region::Path, false)])?;
        Ok((op, target))
    }

    fn begin_write(&self, path: &str) -> Result<(Op<'_>, Arc<Target>)> {
        let (op, target) = self.begin_on(path, Operation::Write, Region::Path)?;
        op.expect_writable(&target)?;
        Ok((op, target))
    }

    /// Starts an edit. That shows what the file holds, if only through the way that it fails, so it is a read too.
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
        let (mut op, target) = self.begin_stat(path, true)?;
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
        let (mut op, target) = self.begin_stat(path, follow)?;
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
        let (mut op, target) = self.begin_stat(path, false)?;
        op.on_file(&target, |backend, path| backend.read_link(path))
    }

    /// Where a path really leads, as replies show it. Nothing is claimed.
    ///
    /// Every spelling of an entry that exists gives the same text.
    pub fn resolve(&self, path: &str) -> Result<String> {
        let target = self.begin()?.target(path, Operation::Stat, true)?;
        Ok(self.namespace.mounts.display(target.real.to_string()))
    }

    /// A key for what is at a path. Unlike [`resolve`](Self::resolve), it is the same for every spelling also while
    /// nothing is there, and after a change of case. It is itself such a spelling.
    #[doc(hidden)]
    pub fn identity(&self, path: &str) -> Result<String> {
        let target = self.begin()?.target(path, Operation::Stat, true)?;
        Ok(self.namespace.mounts.display(target.identity.as_ref().unwrap_or(&target.real).to_string()))
    }

    /// Does all that comes before the backend, for an `operation` that the caller then carries out in another way.
    pub fn authorize(&self, path: &str, operation: Operation) -> Result<()> {
        let (mut op, target) = self.begin_on(path, operation, Region::Path)?;
        op.on_file(&target, |_, _| Ok(()))
    }

    fn ledger(&self) -> Option<MutexGuard<'_, Ledger>> {
        self.namespace.ledger.as_deref().map(crate::locked)
    }

    /// Tells the ledger of a change, if this is a staged view.
    fn note(&self, change: impl FnOnce(&mut Ledger)) {
        if let Some(mut ledger) = self.ledger() {
            change(&mut ledger);
        }
    }

    /// Has the backend `read` the file at `path`.
    fn read_with(
        &self,
        path: &str,
        read: impl FnOnce(&mut dyn VfsAccess, &VfsPath) -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let (mut op, target) = self.begin_on(path, Operation::Read, Region::Path)?;
        let bytes = op.on_file(&target, read);
        // A caller that finds nothing has seen the file too.
        let is_seen = bytes.as_ref().err().is_none_or(|error| error.code() == ErrorCode::NotFound);
        if is_seen {
            self.note(|ledger| ledger.note_read(&target.real));
        }
        bytes
    }

    /// Makes a folder or a link with `work`, which is told whether to make the missing parents.
    fn create(
        &self,
        path: &str,
        operation: Operation,
        makes_parents: bool,
        work: impl FnOnce(&mut dyn VfsAccess, &VfsPath, bool) -> Result<()>,
    ) -> Result<()> {
        let (mut op, target, makes_parents) = self.begin_create(path, operation, makes_parents)?;
        if op.holds_mounts(&target) {
            return Err(op.name(&target, backend::already_exists()));
        }
        op.on_file(&target, |backend, path| work(backend, path, makes_parents))?;
        if operation == Operation::Mkdir {
            self.note(|ledger| ledger.note_folder(&target.real));
        }
        Ok(())
    }

    /// Starts making a folder or a link. Also gives whether the backend has to make its parents.
    fn begin_create(
        &self,
        path: &str,
        operation: Operation,
        makes_parents: bool,
    ) -> Result<(Op<'_>, Arc<Target>, bool)> {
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
        Ok((op, target, makes_parents))
    }
}

impl Op<'_> {
    /// Describes `target`. A folder on the way to a mount point exists, whether or not a backend has it.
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
        for (mount, session) in self.namespace.mounts.table.iter().zip(sessions) {
            if let Some(session) = session {
                drop(session);
                mount.backend.release(self.caller.id());
            }
        }
        // A child's claims last until the join, so that no verdict depends on which child finished first.
        if let [(arena, contender)] = &self.seats[..] {
            arena.release(*contender);
        }
    }
}
