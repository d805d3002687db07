//! Looking back: a note's history and its old revisions.

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::json;
use crate::remote::{Delivery, Message};
use crate::storage::{Aside, AsideState, Content, Scope, Snapshot, Version};
use crate::vault::note_not_found;
use crate::{BatchId, Capability, Note, NoteId, Revision, RevisionPrefix, Vault};

/// One step in a note's history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct HistoryEntry {
    /// The batch's number.
    pub seq: u64,
    /// The batch's id.
    pub batch_id: BatchId,
    /// The id that the note had then.
    pub id: NoteId,
    /// The revision that the batch left; `None` if it deleted the note or moved it away.
    pub revision: Option<Revision>,
    /// Who wrote.
    pub actor: String,
    /// The name of the token that was used, if the batch came through a server.
    pub token: Option<String>,
    /// When.
    #[serde(with = "json::time")]
    #[schemars(with = "json::Time")]
    pub time: SystemTime,
    /// Why.
    pub message: String,
    /// The batch's request id.
    pub request_id: String,
}

/// A note's changes, newest first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReadHistory {
    /// The note.
    pub id: NoteId,
    /// Only this many of the newest; all unless given.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
}

impl Message for ReadHistory {
    type Answer = NoteHistory;
    const ROUTE: &'static str = "history";
    const DELIVERY: Delivery = Delivery::Fresh;
}

/// A note's history.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct NoteHistory {
    /// Newest first.
    pub entries: Vec<HistoryEntry>,
}

/// Read a note, now or at a revision.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReadNote {
    /// The note.
    pub id: NoteId,
    /// The first 12 to 64 digits of a revision.
    pub rev: Option<RevisionPrefix>,
}

impl Message for ReadNote {
    type Answer = Note;
    const ROUTE: &'static str = "note";
    const DELIVERY: Delivery = Delivery::Fresh;

    fn is_answered_by(&self, note: &Note) -> bool {
        note.id == self.id && self.rev.as_ref().is_none_or(|wanted| wanted.matches(&note.revision))
    }
}

/// An old revision of a note.
pub(crate) struct Recalled {
    pub(crate) content: Content<'static>,
    /// The step in history that left it, or that the outside change was made on. `None` if it is the current one.
    pub(crate) version: Option<Version>,
}

impl Vault {
    /// Every change to a note, newest first, following it back through moves. It works for a deleted note too.
    pub fn history(&self, id: &NoteId) -> Result<Vec<HistoryEntry>> {
        self.recent_history(id, None)
    }

    /// The newest `limit` entries of a note's [`history`](Self::history), without reading the others.
    pub fn recent_history(&self, id: &NoteId, limit: Option<usize>) -> Result<Vec<HistoryEntry>> {
        if limit == Some(0) {
            return Err(Error::new(ErrorCode::InvalidRange, "the limit is 0", "give 1 or more, or leave it out"));
        }
        if let Some(remote) = self.remote() {
            return Ok(remote.send(&ReadHistory { id: id.clone(), limit })?.entries);
        }
        self.capabilities().require(Capability::DurableHistory)?;
        let snapshot = self.fresh_snapshot(id.vault(), &Scope::paths([id.path()]))?;
        let versions = lineage(&*snapshot, id, limit.unwrap_or(usize::MAX))?;
        if versions.is_empty() {
            return Err(note_not_found(&*snapshot, id));
        }
        versions
            .into_iter()
            .map(|Version { seq, origin, change }| {
                Ok(HistoryEntry {
                    seq,
                    batch_id: origin.batch_id,
                    id: id.vault().note(&change.path)?,
                    revision: change.revision,
                    actor: origin.actor,
                    token: origin.token,
                    time: origin.time,
                    message: origin.message,
                    request_id: origin.request_id,
                })
            })
            .collect()
    }

    /// A note as it was at `revision`. This also finds an outside change to it that was set aside or discarded.
    pub fn read_revision(&self, id: &NoteId, revision: &RevisionPrefix) -> Result<Note> {
        if let Some(remote) = self.remote() {
            return remote.send(&ReadNote { id: id.clone(), rev: Some(revision.clone()) });
        }
        let snapshot = self.fresh_snapshot(id.vault(), &Scope::paths([id.path()]))?;
        let content = self.recall(&*snapshot, id, revision)?.content;
        Ok(Note { id: id.clone(), revision: content.revision, bytes: content.bytes.into_owned() })
    }

    /// Brings git history up to date, tags it if given a `label`, and gives the number of batches that it added.
    pub fn seal(&self, label: Option<&str>) -> Result<u64> {
        self.capabilities().require(Capability::DurableHistory)?;
        self.storage.seal(label)
    }

    /// Finds a revision of the note at `id`, and of no other note.
    pub(crate) fn recall(&self, snapshot: &dyn Snapshot, id: &NoteId, wanted: &RevisionPrefix) -> Result<Recalled> {
        let vault = id.vault();
        let current = snapshot.read(vault, id.path())?;
        let is_free = current.is_none();
        if let Some(content) = current.filter(|current| wanted.matches(&current.revision)) {
            return Ok(Recalled { content, version: None });
        }
        self.capabilities().require(Capability::DurableHistory)?;
        let mut versions = lineage(snapshot, id, usize::MAX)?;
        if is_free {
            // A deleted note is hidden only while another has moved to its id.
            versions.extend(snapshot.versions(vault, id.path(), u64::MAX, usize::MAX)?);
        }
        let matches = |revision: Option<Revision>| revision.is_some_and(|revision| wanted.matches(&revision));
        if let Some(found) = versions.iter().find(|it| matches(it.change.revision)) {
            let content = Content::new(snapshot.read_version(vault, &found.change.path, found.seq)?);
            return Ok(Recalled { content, version: Some(found.clone()) });
        }

        for state in [AsideState::Held, AsideState::Closed] {
            for Aside { path, base, revision, .. } in self.storage.set_aside(vault, state)? {
                let Some(revision) = revision.filter(|revision| wanted.matches(revision)) else { continue };
                let made_on =
                    versions.iter().find(|it| it.change.path == path && base.is_some() && it.change.revision == base);
                // A file whose name is no valid id can be had under any id that has never been a note's.
                let needs_an_id = versions.is_empty() && vault.note(&path).is_err();
                if path == id.path() || made_on.is_some() || needs_an_id {
                    let content = Content::new(self.storage.aside_bytes(&revision)?);
                    return Ok(Recalled { content, version: made_on.cloned() });
                }
            }
        }
        if versions.is_empty() {
            return Err(note_not_found(snapshot, id));
        }
        Err(never_had(id, wanted))
    }
}

/// Makes the error for a revision that is not the note's.
pub(crate) fn never_had(id: &NoteId, wanted: &RevisionPrefix) -> Error {
    let message = format!("{id} never had the revision {wanted}");
    Error::new(ErrorCode::NotFound, message, "`soulfs history` lists a note's revisions")
}

/// Up to `limit` versions of the note at `id`, newest first and back through its moves.
pub(crate) fn lineage(snapshot: &dyn Snapshot, id: &NoteId, limit: usize) -> Result<Vec<Version>> {
    let mut lineage = Vec::new();
    let mut next = Some((id.path().to_owned(), u64::MAX));
    while let Some((path, before)) = next.take()
        && lineage.len() < limit
    {
        for version in snapshot.versions(id.vault(), &path, before, limit - lineage.len())? {
            next = version.change.moved_from.clone().map(|from| (from, version.seq));
            lineage.push(version);
            if next.is_some() {
                break;
            }
        }
    }
    Ok(lineage)
}
