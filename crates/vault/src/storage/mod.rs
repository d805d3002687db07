//! The seam between a [`Vault`](crate::Vault) and a store: primitives that move bytes and decide nothing.
//!
//! This module is internal to soulfs. It is public only so that the stores can live in another crate, and it may
//! change in any release.
//!
//! A store names its failures with the common error codes and never puts a host path in them.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::SystemTime;

use soulfs_vfs::{Glob, GrepResult, Result};

pub use crate::fold::fold;
pub use crate::spelling::{Clash, Spellings};
pub use crate::transport::{Transport, only_on_the_server};
use crate::{Capabilities, Capability, Revision, VaultName};

/// A digest of a request's content, to tell a retry from a reused id.
pub type RequestHash = [u8; 32];

/// Adds what is found in one note, given by path and bytes, to a result.
pub type SearchNote<'a> = &'a (dyn Fn(&mut GrepResult, &str, &[u8]) + Sync);

/// A place that keeps vaults.
pub trait Storage: Send + Sync {
    /// What this store can do.
    fn capabilities(&self) -> Capabilities;

    /// The way to the `Vault` that decides, if this store lives behind one. Its snapshots then only look.
    fn transport(&self) -> Option<Arc<dyn Transport>> {
        None
    }

    /// Changes when this starts to stand for another store, as after a migration.
    fn generation(&self) -> u64 {
        0
    }

    /// A view in which every batch is whole or absent. It does not wait on a writer.
    fn snapshot(&self) -> Result<Box<dyn Snapshot>>;

    /// Makes an empty vault, durably, unless it exists.
    fn create_vault(&self, vault: &VaultName) -> Result<()>;

    /// Takes an existing vault's lock, across processes, and finishes whatever its last holder left undone.
    fn lock(&self, vault: &VaultName, wait: Wait) -> Result<Box<dyn Writer>>;

    /// A short cut: the lock for one batch, from a store that gains by knowing what is coming. The lock may end as soon
    /// as that batch is applied.
    fn lock_for(&self, vault: &VaultName, _forecast: &Forecast<'_>) -> Result<Box<dyn Writer>> {
        self.lock(vault, Wait::Fully)
    }

    /// Files in `scope` that differ from what is committed. A store whose files are the truth has none.
    fn outside_changes(&self, _vault: &VaultName, _scope: &Scope) -> Result<Outside> {
        Ok(Outside::default())
    }

    /// A short cut: a note's bytes, if its file proves to be exactly what is committed. Otherwise the caller looks for
    /// outside changes and reads a snapshot.
    fn read_unchanged(&self, _vault: &VaultName, _path: &str) -> Result<Option<Content<'static>>> {
        Ok(None)
    }

    /// A short cut for a store with files: searches those of the `wanted` notes among the matches of `glob`, on every
    /// core. `None` unless the files prove to be exactly what is committed; the caller then reads a snapshot.
    fn grep_files(
        &self,
        _vault: &VaultName,
        _glob: &Glob,
        _wanted: &mut dyn FnMut(&str) -> bool,
        _search: SearchNote<'_>,
    ) -> Result<Option<GrepResult>> {
        Ok(None)
    }

    /// The bytes now in the file of an [`OutsideChange`], if it still is one that can be read.
    fn outside_bytes(&self, _vault: &VaultName, _path: &str) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// The vault's outside changes that were moved out of a write's way, oldest first.
    fn set_aside(&self, _vault: &VaultName, _state: AsideState) -> Result<Vec<Aside>> {
        Ok(Vec::new())
    }

    /// The bytes of an [`Aside`].
    fn aside_bytes(&self, _revision: &Revision) -> Result<Vec<u8>> {
        Err(Capability::DurableHistory.refusal())
    }

    /// Brings long-term history up to date, optionally naming the result. Gives the number of batches it added.
    fn seal(&self, _label: Option<&str>) -> Result<u64> {
        Err(Capability::DurableHistory.refusal())
    }
}

/// One consistent view of a store.
pub trait Snapshot {
    /// Every vault, sorted.
    fn vaults(&self) -> Result<Vec<VaultName>>;

    /// Whether the vault exists.
    fn has_vault(&self, vault: &VaultName) -> Result<bool>;

    /// The notes that match, sorted bytewise by path.
    fn list(&self, vault: &VaultName, glob: &Glob) -> Result<Vec<Entry>>;

    /// The first `limit` names in `folder` that sort bytewise after `after`, without a look at the notes below them.
    ///
    /// `folder` is empty or ends in `/`. So does the name of a folder, which is listed only if it holds a note.
    fn children(&self, vault: &VaultName, folder: &str, after: &str, limit: usize) -> Result<Vec<String>>;

    /// How many notes the vault holds.
    fn count(&self, vault: &VaultName) -> Result<u64>;

    /// The note at exactly this path.
    fn stat(&self, vault: &VaultName, path: &str) -> Result<Option<Entry>>;

    /// The bytes of the note at exactly this path.
    fn read(&self, vault: &VaultName, path: &str) -> Result<Option<Content<'static>>>;

    /// The path of a note, other than the `skipped` ones, that is `name` or lies below it once both are [`fold`]ed.
    fn find_folded(&self, vault: &VaultName, name: &str, skipped: &dyn Fn(&str) -> bool) -> Result<Option<String>>;

    /// Up to `limit` changes at this path in batches numbered below `before`, newest first. Moves are not followed.
    fn versions(&self, _vault: &VaultName, _path: &str, _before: u64, _limit: usize) -> Result<Vec<Version>> {
        Err(Capability::DurableHistory.refusal())
    }

    /// The bytes that batch `seq` stored at this path.
    fn read_version(&self, _vault: &VaultName, _path: &str, _seq: u64) -> Result<Vec<u8>> {
        Err(Capability::DurableHistory.refusal())
    }

    /// Which event cursors the vault accepts.
    fn cursors(&self, _vault: &VaultName) -> Result<Cursors> {
        Err(Capability::ReplayableEvents.refusal())
    }

    /// The batch with this number.
    fn batch(&self, _vault: &VaultName, _seq: u64) -> Result<Option<Batch>> {
        Err(Capability::ReplayableEvents.refusal())
    }

    /// The same with at most `limit` of its changes, and how many it has in all.
    fn batch_outline(&self, _vault: &VaultName, _seq: u64, _limit: usize) -> Result<Option<(Batch, u64)>> {
        Err(Capability::ReplayableEvents.refusal())
    }
}

/// The holder of one vault's lock. Dropping it frees the lock.
pub trait Writer {
    /// The batch that this request id produced.
    fn finished(&self, request_id: &str) -> Result<Option<Batch>>;

    /// Makes the writes durable and gives their batch's number. An error means that nothing changed, unless it is
    /// `outcome_unknown`. An outside change in the way is set aside first.
    fn apply(&mut self, origin: &Origin, writes: &[Write<'_>]) -> Result<Option<u64>>;

    /// Remembers that these outside changes are held, for as long as their files stay as they are.
    fn keep_holding(&mut self, _changes: &[&OutsideChange], _reason: &str) -> Result<()> {
        Ok(())
    }

    /// Keeps these outside changes as discarded ones, and makes their files match what is committed again.
    fn revert(&mut self, _changes: &[&OutsideChange]) -> Result<()> {
        Ok(())
    }

    /// Ends the hold on a change that was set aside. Its bytes are kept.
    fn close(&mut self, _aside: &Aside) -> Result<()> {
        Ok(())
    }
}

/// How long to wait for a lock before failing with `busy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Not at all.
    No,
    /// For as long as an ordinary write takes, many times over.
    Briefly,
    /// For as long as the largest write takes.
    Fully,
}

/// What a batch is likely to ask of the store under its lock. It may still ask anything else.
#[derive(Debug)]
pub struct Forecast<'a> {
    /// Its request id.
    pub request_id: &'a str,
    /// The paths that it changes, each with whether it needs the bytes that are there.
    pub notes: Vec<(&'a str, bool)>,
    /// The size of what was sent.
    pub bytes: usize,
}

/// A live note.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its path in the vault.
    pub path: String,
    /// Its revision.
    pub revision: Revision,
    /// Its length in bytes.
    pub size: u64,
}

/// Bytes with their revision.
#[derive(Clone, Debug)]
pub struct Content<'a> {
    /// The bytes.
    pub bytes: Cow<'a, [u8]>,
    /// Their SHA-256.
    pub revision: Revision,
}

impl<'a> Content<'a> {
    /// Hashes `bytes`.
    pub fn new(bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        let bytes = bytes.into();
        Self { revision: Revision::of(&bytes), bytes }
    }
}

/// Who made a batch, when and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The request id.
    pub request_id: String,
    /// The digest of the request's content.
    pub request_hash: RequestHash,
    /// The writer.
    pub actor: String,
    /// The name of the token with which the batch reached a server.
    pub token: Option<String>,
    /// The time. Stores keep milliseconds.
    pub time: SystemTime,
    /// The reason; never blank.
    pub message: String,
    /// The numbers of the batches that this one reverses, if it is an undo.
    pub undoes: Vec<u64>,
}

impl Origin {
    /// For a batch that soulfs makes by itself, now, and that nobody will retry.
    pub fn internal(request_id: String, actor: &str, message: &str) -> Self {
        let (actor, message) = (actor.to_owned(), message.to_owned());
        Self {
            request_id,
            request_hash: [0; 32],
            actor,
            token: None,
            time: SystemTime::now(),
            message,
            undoes: Vec::new(),
        }
    }
}

/// What one path is to hold after a batch.
#[derive(Clone, Debug)]
pub struct Write<'a> {
    /// The path.
    pub path: String,
    /// What is committed there now.
    pub previous: Option<Revision>,
    /// What is to be there; `None` deletes.
    pub content: Option<Content<'a>>,
    /// The path that the note had, if this is the second half of a move.
    pub moved_from: Option<String>,
    /// Whether this records an outside change, so that the file must be left alone.
    pub on_disk: bool,
}

impl Write<'_> {
    /// The revision that the path is to have.
    pub fn revision(&self) -> Option<Revision> {
        self.content.as_ref().map(|content| content.revision)
    }

    /// This write as history keeps it.
    pub fn written(&self) -> Written {
        Written { path: self.path.clone(), revision: self.revision(), moved_from: self.moved_from.clone() }
    }
}

/// What a finished batch did to one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Written {
    /// The path.
    pub path: String,
    /// The revision that it left; `None` for a deletion.
    pub revision: Option<Revision>,
    /// The path that the note had, if it was moved here.
    pub moved_from: Option<String>,
}

/// A finished batch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    /// Its number, where the store has `replayable_events`.
    pub seq: Option<u64>,
    /// Who made it.
    pub origin: Origin,
    /// What it did, in no particular order.
    pub changes: Vec<Written>,
}

/// One step in a path's history.
#[derive(Clone, Debug)]
pub struct Version {
    /// The batch's number.
    pub seq: u64,
    /// Who made the batch.
    pub origin: Origin,
    /// What it did to the path.
    pub change: Written,
}

/// The batch numbers from which events can be resumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursors {
    /// A lower cursor, other than 0, dates from before a repair.
    pub first: u64,
    /// The newest batch, or 0.
    pub last: u64,
}

/// The part of a vault to look at for outside changes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    /// Exact paths.
    pub paths: Vec<String>,
    /// Patterns.
    pub globs: Vec<Glob>,
}

impl Scope {
    /// Just these paths.
    pub fn paths<'a>(paths: impl IntoIterator<Item = &'a str>) -> Self {
        Self { paths: paths.into_iter().map(str::to_owned).collect(), globs: Vec::new() }
    }

    /// The whole vault.
    pub fn all() -> Self {
        Self { paths: Vec::new(), globs: vec![everything()] }
    }

    /// Whether `path` is in the scope.
    pub fn covers(&self, path: &str) -> bool {
        self.globs.iter().any(|glob| glob.matches(path)) || self.paths.iter().any(|own| own == path)
    }
}

/// The glob that matches every note.
pub fn everything() -> Glob {
    Glob::new("**").expect("`**` is a valid glob")
}

/// How a vault's files differ from what is committed.
#[derive(Debug, Default)]
pub struct Outside {
    /// The differences that no writer caused, sorted by path.
    pub changes: Vec<OutsideChange>,
    /// Paths whose files may differ only because a writer has not finished, or never will.
    pub unfinished: Vec<String>,
}

/// A file that was edited, added or deleted by hand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutsideChange {
    /// The file's path in the vault, in NFC. It need not be a valid note path.
    pub path: String,
    /// What is committed there.
    pub committed: Option<Revision>,
    /// What is there instead.
    pub found: Found,
    /// Why it is held, if that was decided earlier.
    pub held_because: Option<String>,
}

/// What is at a note's place on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    /// Nothing.
    Missing,
    /// A file with this revision.
    File(Revision),
    /// Something that cannot be a note, for this reason.
    Unusable(&'static str),
}

impl Found {
    /// The revision, if a usable file is there.
    pub fn revision(self) -> Option<Revision> {
        if let Self::File(revision) = self { Some(revision) } else { None }
    }

    /// Whether this is what a note at `revision`, or no note, looks like on disk.
    pub fn is(self, revision: Option<Revision>) -> bool {
        self == revision.map_or(Self::Missing, Self::File)
    }
}

/// An outside change whose file has since been replaced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Aside {
    /// The store's name for it.
    pub key: String,
    /// The path that it was at.
    pub path: String,
    /// What was committed when it was made.
    pub base: Option<Revision>,
    /// Its bytes; `None` if it was a deletion.
    pub revision: Option<Revision>,
}

/// Whether an [`Aside`] still awaits the owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsideState {
    /// It does.
    Held,
    /// It was accepted or discarded.
    Closed,
}
