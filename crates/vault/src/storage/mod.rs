//! The seam between a [`Vault`](crate::Vault) and a store: primitives that move bytes and decide nothing.
//!
//! This module is internal to soulfs. It is public only so that the stores can live in another crate, and it may
//! change in any release.
//!
//! A store names its failures with the common error codes and never puts a host path in them.

mod outside;
mod records;

use std::ops::Range;
use std::sync::Arc;

use soulfs_vfs::{Glob, GrepResult, Result};

pub use self::outside::{Aside, AsideState, FileState, Obstacle, Outside, OutsideChange, Scope, everything};
pub use self::records::{Batch, Content, Cursors, Entry, Origin, RequestHash, StoredChange, Verb, Version, Write};
pub use crate::fold::fold;
pub use crate::remote::{Remote, only_on_the_server};
pub use crate::spelling::{Clash, Spellings};
use crate::{Capabilities, Capability, Erasure, Revision, VaultName, VaultOptions};

/// Adds what is found in one note, given by path and bytes, to a result.
pub type SearchNote<'a> = &'a (dyn Fn(&mut GrepResult, &str, &[u8]) + Sync);

/// A place that keeps vaults.
pub trait Storage: Send + Sync {
    /// What this store can do.
    fn capabilities(&self) -> Capabilities;

    /// The way to the `Vault` that decides, if this store lives behind one. Its snapshots then only look.
    fn remote(&self) -> Option<Arc<dyn Remote>> {
        None
    }

    /// Changes when this starts to stand for another store, as after a migration.
    fn generation(&self) -> u64 {
        0
    }

    /// The doctrine and the policy for outside changes as of the latest call, if they can change while this is open.
    /// They outweigh those that the `Vault` was made with.
    fn latest_options(&self) -> Option<&VaultOptions> {
        None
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

    /// Takes in what has changed in a person's own folder, if the vault is attached to one. A failure is a warning.
    fn look_at_attached(&self, _vault: &VaultName) {}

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

    /// Changes what the store has kept, all or nothing, while every writer waits. What it takes out leaves no bytes behind.
    fn rewrite(&self, _rewrite: Rewrite<'_>) -> Result<()> {
        Err(only_on_the_server())
    }

    /// Brings long-term history up to date, optionally naming the result. Gives the number of batches it added.
    fn seal(&self, _label: Option<&str>) -> Result<u64> {
        Err(Capability::DurableHistory.refusal())
    }
}

/// A change to what a store has kept, which no batch could make.
#[derive(Clone, Copy)]
pub enum Rewrite<'a> {
    /// Erases from history. Batches must have erased it from the current notes and their paths, or this is `busy`.
    Erase(&'a Erasure),
    /// Gives a vault, with its history, a name that no vault has.
    Rename {
        /// Its name.
        from: &'a VaultName,
        /// Its new one.
        to: &'a VaultName,
    },
    /// Deletes a vault and its history.
    Drop(&'a VaultName),
}

/// Is told the time, in milliseconds since 1970, at which a shared store last erased anything.
pub type ErasureWatch = Arc<dyn Fn(u64) + Send + Sync>;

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
    fn batch(&self, vault: &VaultName, seq: u64) -> Result<Option<Batch>> {
        Ok(self.batch_outline(vault, seq, usize::MAX)?.map(|(batch, _)| batch))
    }

    /// The same with at most `limit` of its changes, and how many it has in all.
    fn batch_outline(&self, _vault: &VaultName, _seq: u64, _limit: usize) -> Result<Option<(Batch, u64)>> {
        Err(Capability::ReplayableEvents.refusal())
    }

    /// The numbers of the batches whose request id is `id` or sorts bytewise within `parts`, in any order.
    fn batches_of_request(&self, _vault: &VaultName, _id: &str, _parts: Range<&str>) -> Result<Vec<u64>> {
        Err(Capability::DurableHistory.refusal())
    }

    /// The numbers of the batches, from `since` on, that do more than make and change notes, in any order and perhaps
    /// repeated: each undo, each batch that moves or deletes a note, and the next one to write where a note has gone.
    fn landmarks(&self, _vault: &VaultName, _since: u64) -> Result<Vec<u64>> {
        Err(Capability::DurableHistory.refusal())
    }
}

impl dyn Snapshot + '_ {
    /// What batch `seq` changed; nothing if there is no such batch.
    pub(crate) fn changes_of(&self, vault: &VaultName, seq: u64) -> Result<Vec<StoredChange>> {
        Ok(self.batch(vault, seq)?.map(|batch| batch.changes).unwrap_or_default())
    }

    /// The bytes at `path` just before batch `seq`, if a note was there.
    pub(crate) fn bytes_before(&self, vault: &VaultName, path: &str, seq: u64) -> Result<Option<Vec<u8>>> {
        match self.versions(vault, path, seq, 1)?.pop() {
            Some(version) if version.change.revision.is_some() => self.read_version(vault, path, version.seq).map(Some),
            _ => Ok(None),
        }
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
