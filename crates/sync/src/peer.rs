//! What the engine asks of a peer.
//!
//! | Peer | Its line | Compare-and-swap |
//! |---|---|---|
//! | Git | A commit for each batch. The last line of its message is `Soulfs-Batch:` and JSON: the ids, the author, moves and verbs. A commit without it, or with another committer, is an outside change. `.soulfs-redactions` has the notices | `git push --force-with-lease` |
//! | Server | Its own history of the vault | The newest batch's id, under the vault's lock |
//! | Folder | What each look has found changed, in the home, until the next checkpoint | Each file is exchanged, and put back if an editor has saved it |

use std::collections::HashMap;

use soulfs_vault::replica::{BatchLabel, NoteWrite, RedactionNotice};
use soulfs_vault::storage::Verb;
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::Result;

use crate::OUTSIDE;

/// A batch that soulfs makes of many changes ends at this many,
pub(crate) const PART_CHANGES: usize = 2500;
/// or at this many bytes.
pub(crate) const PART_BYTES: u64 = 16 << 20;

/// A place that keeps one line of batches for each vault. A **cursor** is its name for a point on that line, and is empty
/// for the start.
pub trait Peer {
    /// Learns the peer's present state, from which the other methods then answer.
    fn fetch(&self) -> Result<()>;

    /// Stays the same for as long as the peer has nothing new, if the peer can tell that cheaply.
    fn version(&self) -> Option<String> {
        None
    }

    /// The vaults that it has.
    fn vaults(&self) -> Result<Vec<VaultName>>;

    /// Whether this machine may add to the vault there.
    fn may_write(&self, _vault: &VaultName) -> bool {
        true
    }

    /// Whether it is a folder on this machine. That keeps only the notes as they are, and shows them to nobody else.
    fn is_folder(&self) -> bool {
        false
    }

    /// The batches after `cursor`. `None` if its line no longer passes through there.
    fn log(&self, vault: &VaultName, cursor: &str) -> Result<Option<PeerLog>>;

    /// The bytes of each blob.
    fn read(&self, vault: &VaultName, blobs: &[&Blob]) -> Result<Vec<Vec<u8>>>;

    /// Adds the batches that `next` gives, if `head` is still the newest, and gives the new head. `None` if another writer
    /// has come first. The first few batches may have landed all the same, also after an error.
    fn push(
        &self,
        vault: &VaultName,
        head: &str,
        next: &mut dyn FnMut() -> Result<Option<Outgoing>>,
    ) -> Result<Option<String>>;

    /// Is told that no batch up to `cursor` will be asked for again.
    fn forget_until(&self, _vault: &VaultName, _cursor: &str) -> Result<()> {
        Ok(())
    }

    /// The redactions that it has undergone, oldest first.
    fn redactions(&self) -> Result<Vec<RedactionNotice>>;

    /// Drops whatever this machine has kept of the peer from before its last redaction.
    fn drop_old_copies(&self) -> Result<()> {
        Ok(())
    }

    /// Erases there what a redaction has erased here. Says `false` if another writer has come first.
    fn erase(&self, notice: &RedactionNotice) -> Result<bool>;
}

/// Some of a vault's line.
#[derive(Clone, Debug, Default)]
pub struct PeerLog {
    /// Oldest first.
    pub batches: Vec<PeerBatch>,
    /// The cursor after the last of them.
    pub head: String,
}

/// A batch at the peer.
#[derive(Clone, Debug)]
pub struct PeerBatch {
    /// Who made it.
    pub label: BatchLabel,
    /// What it did, to each path at most once.
    pub changes: Vec<PeerChange>,
}

/// What a batch did to one path.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct PeerChange {
    /// The path, which need not be a note's.
    pub path: String,
    /// What it left there.
    pub content: PeerContent,
    /// The path that the note had, if it was moved here.
    pub moved_from: Option<String>,
    /// `None` unless it was an append or an edit.
    #[serde(skip)]
    pub verb: Option<Verb>,
}

/// What is at a path of the peer's.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub enum PeerContent {
    /// A note.
    Note(Blob),
    /// Nothing.
    Gone,
    /// Something that cannot be a note, for this reason.
    Refused(String),
}

/// Bytes that the peer has.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Blob {
    /// The peer's own name for them.
    pub key: String,
    /// Their length, if the peer tells it.
    pub size: Option<u64>,
    /// Their revision, if the peer tells it.
    pub revision: Option<Revision>,
}

/// A batch for the peer.
pub struct Outgoing {
    /// Who made it.
    pub label: BatchLabel,
    /// What it does to the peer's notes.
    pub writes: Vec<NoteWrite>,
}

impl PeerChange {
    /// A change that does no more than leave `content` at `path`.
    pub fn new(path: String, content: PeerContent) -> Self {
        Self { path, content, moved_from: None, verb: None }
    }

    pub(crate) fn blob(&self) -> Option<&Blob> {
        if let PeerContent::Note(blob) = &self.content { Some(blob) } else { None }
    }

    pub(crate) fn is_deletion(&self) -> bool {
        matches!(self.content, PeerContent::Gone)
    }
}

impl PeerBatch {
    /// Whether it was made without soulfs, so that its moves can only be guessed.
    pub(crate) fn is_outside(&self) -> bool {
        self.label.actor == OUTSIDE || self.label.actor.starts_with("outside:")
    }

    /// The batches that stand for an outside change. Each change comes with the key of the blob that it has replaced.
    ///
    /// A new file with the very bytes of a deleted one is that note, moved. A large change is split.
    pub(crate) fn of_outside_change(label: BatchLabel, changes: Vec<(PeerChange, Option<String>)>) -> Vec<Self> {
        let mut deleted = HashMap::<String, Vec<String>>::new();
        for (change, old_key) in changes.iter().rev().filter(|(change, _)| change.is_deletion()) {
            deleted.entry(old_key.clone().unwrap_or_default()).or_default().push(change.path.clone());
        }
        let mut groups = Vec::new();
        for (mut change, old_key) in changes.into_iter().filter(|(change, _)| !change.is_deletion()) {
            let twins = change.blob().filter(|_| old_key.is_none()).and_then(|blob| deleted.get_mut(&blob.key));
            change.moved_from = twins.and_then(Vec::pop);
            groups.push(change);
        }
        let mut deletions: Vec<_> = deleted.into_values().flatten().collect();
        deletions.sort();
        // Deletions go first, so that no part holds two spellings of a name.
        let gone = |path: String| PeerChange::new(path, PeerContent::Gone);
        let (mut parts, mut bytes) = (vec![Vec::new()], 0);
        for change in deletions.into_iter().map(gone).chain(groups) {
            if bytes >= PART_BYTES || parts.last().is_some_and(|part| part.len() >= PART_CHANGES) {
                parts.push(Vec::new());
                bytes = 0;
            }
            bytes += change.blob().and_then(|blob| blob.size).unwrap_or(0);
            let source = change.moved_from.clone().map(gone);
            parts
                .last_mut()
                .into_iter()
                .for_each(|part| part.extend(source.clone().into_iter().chain([change.clone()])));
        }
        let label_of = |number: usize| match number {
            0 => label.clone(),
            _ => BatchLabel::keyed(
                &format!("{} {number}", label.name.batch_id),
                &label.actor,
                label.time,
                &label.message,
            ),
        };
        let parts = parts.into_iter().filter(|changes| !changes.is_empty());
        parts.enumerate().map(|(number, changes)| Self { label: label_of(number), changes }).collect()
    }
}

/// Why the peer's file at `path` cannot be a note of `vault`, if its name says so.
pub(crate) fn refusal_of_name(vault: &VaultName, path: &str) -> Option<PeerContent> {
    vault.note(path).err().map(|error| PeerContent::Refused(error.message().to_owned()))
}
