//! Looking back: a note's history and its old revisions.

use std::time::SystemTime;

use soulfs_vfs::{Error, ErrorCode, Result};

use crate::storage::{AsideState, Content, Scope, Snapshot, Version};
use crate::vault::note_not_found;
use crate::write::Begun;
use crate::{Capability, Note, NoteId, Receipt, Request, Revision, RevisionPrefix, Vault, batch};

/// One step in a note's history.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HistoryEntry {
    /// The batch's number.
    pub seq: u64,
    /// The id that the note had then.
    pub id: NoteId,
    /// The revision that the batch left; `None` if it deleted the note or moved it away.
    pub revision: Option<Revision>,
    /// Who wrote.
    pub actor: String,
    /// The name of the token that was used, if the batch came through a server.
    pub token: Option<String>,
    /// When.
    pub time: SystemTime,
    /// Why.
    pub message: String,
    /// The batch's request id.
    pub request_id: String,
}

impl Vault {
    /// Every change to a note, newest first, following it back through moves. It works for a deleted note too.
    pub fn history(&self, id: &NoteId) -> Result<Vec<HistoryEntry>> {
        if let Some(transport) = self.storage.transport() {
            return transport.history(id);
        }
        self.capabilities().require(Capability::DurableHistory)?;
        let snapshot = self.fresh_snapshot(id.vault(), &Scope::paths([id.path()]))?;
        let versions = lineage(&*snapshot, id)?;
        if versions.is_empty() {
            return Err(note_not_found(&*snapshot, id));
        }
        let entries = versions.into_iter().map(|Version { seq, origin, change }| {
            Ok(HistoryEntry {
                seq,
                id: id.vault().note(&change.path)?,
                revision: change.revision,
                actor: origin.actor,
                token: origin.token,
                time: origin.time,
                message: origin.message,
                request_id: origin.request_id,
            })
        });
        entries.collect()
    }

    /// A note as it was at `revision`. This also finds an outside change that was set aside or discarded.
    pub fn read_revision(&self, id: &NoteId, revision: &RevisionPrefix) -> Result<Note> {
        if let Some(transport) = self.storage.transport() {
            return transport.read_revision(id, revision);
        }
        let snapshot = self.fresh_snapshot(id.vault(), &Scope::paths([id.path()]))?;
        let content = self.old_content(&*snapshot, id, revision)?;
        Ok(Note { id: id.clone(), revision: content.revision, bytes: content.bytes.into_owned() })
    }

    /// Brings `revision` of a note back, as a new write.
    pub fn restore(&self, request: &Request, id: &NoteId, revision: &RevisionPrefix) -> Result<Receipt> {
        if let Some(transport) = self.storage.transport() {
            return request.validate().and_then(|()| transport.restore(request, id, revision));
        }
        self.capabilities().require(Capability::DurableHistory)?;
        let (vault, digits) = (id.vault(), revision.to_string());
        let mut transaction = match self.begin(vault, request, batch::hash_words(["restore", id.path(), &digits]))? {
            Begun::Finished(receipt) => return Ok(receipt),
            Begun::Open(transaction) => transaction,
        };
        self.settle(&mut *transaction.writer, vault, &Scope::paths([id.path()]))?;
        let writes = self.draft(vault, |draft| {
            let content = self.old_content(draft.snapshot, id, revision)?;
            draft.set(id.path(), Some(content)).map(drop)
        })?;
        transaction.commit(vault, &writes, format!("restore {} to {revision:.12}", id.path()))
    }

    /// Brings git history up to date, tags it if given a `label`, and gives the number of batches that it added.
    pub fn seal(&self, label: Option<&str>) -> Result<u64> {
        self.capabilities().require(Capability::DurableHistory)?;
        self.storage.seal(label)
    }

    /// The bytes of any revision that the note, or another at its path, has had.
    pub(crate) fn old_content(
        &self,
        snapshot: &dyn Snapshot,
        id: &NoteId,
        wanted: &RevisionPrefix,
    ) -> Result<Content<'static>> {
        let vault = id.vault();
        if let Some(current) = snapshot.read(vault, id.path())?.filter(|current| wanted.matches(&current.revision)) {
            return Ok(current);
        }
        self.capabilities().require(Capability::DurableHistory)?;
        let matches = |revision: Option<Revision>| revision.is_some_and(|revision| wanted.matches(&revision));
        let at_path = snapshot.versions(vault, id.path(), u64::MAX, usize::MAX)?;
        let never_existed = at_path.is_empty();
        if let Some(found) = at_path.into_iter().chain(lineage(snapshot, id)?).find(|it| matches(it.change.revision)) {
            return Ok(Content::new(snapshot.read_version(vault, &found.change.path, found.seq)?));
        }
        // Any path will do: a discarded file may have had a name that is no valid id.
        for state in [AsideState::Held, AsideState::Closed] {
            let mut revisions = self.storage.set_aside(vault, state)?.into_iter().filter_map(|aside| aside.revision);
            if let Some(revision) = revisions.find(|revision| wanted.matches(revision)) {
                return Ok(Content::new(self.storage.aside_bytes(&revision)?));
            }
        }
        if never_existed {
            return Err(note_not_found(snapshot, id));
        }
        let message = format!("{id} never had the revision {wanted}");
        Err(Error::new(ErrorCode::NotFound, message, "`soulfs history` lists a note's revisions"))
    }
}

fn lineage(snapshot: &dyn Snapshot, id: &NoteId) -> Result<Vec<Version>> {
    let mut lineage = Vec::new();
    let mut next = Some((id.path().to_owned(), u64::MAX));
    while let Some((path, before)) = next.take() {
        for version in snapshot.versions(id.vault(), &path, before, usize::MAX)? {
            next = version.change.moved_from.clone().map(|from| (from, version.seq));
            lineage.push(version);
            if next.is_some() {
                break;
            }
        }
    }
    Ok(lineage)
}
