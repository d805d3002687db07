//! Restore: bring an old revision back, in the note that had it.
//!
//! `restore` follows a note that has moved, and restores it where it is now. A revision is found only under its own
//! note. So while another note has been moved to a deleted note's id, the deleted one's revisions are `not_found`; move
//! that note away to reach them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::bodies::RequestBody;
use crate::draft::Draft;
use crate::history::Recalled;
use crate::remote::{Delivery, Message};
use crate::storage::{Scope, Snapshot, Version};
use crate::undo::Reversals;
use crate::write::Begun;
use crate::{Capability, Confirmation, NoteId, Receipt, Request, Reversal, RevisionPrefix, Vault, VaultName, batch};

/// Bring a revision back.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Restore {
    /// The note.
    pub id: NoteId,
    /// The first 12 to 64 digits of the revision.
    pub rev: RevisionPrefix,
    /// From a preview. Given back, it lets the call do only what that preview showed.
    pub confirm: Option<Confirmation>,
    /// Who writes, and why.
    pub body: RequestBody,
}

impl Message for Restore {
    type Answer = Receipt;
    const ROUTE: &'static str = "restore";
    const DELIVERY: Delivery = Delivery::Once;
}

/// What a restore would do.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PreviewRestore {
    /// The note.
    pub id: NoteId,
    /// The first 12 to 64 digits of the revision.
    pub rev: RevisionPrefix,
}

impl Message for PreviewRestore {
    type Answer = Reversals;
    const ROUTE: &'static str = "restore";
    const DELIVERY: Delivery = Delivery::Fresh;
}

impl Vault {
    /// Brings `revision` of a note back, as a new write. If the note has moved on from `id`, that is where it is now.
    pub fn restore(&self, request: &Request, id: &NoteId, revision: &RevisionPrefix) -> Result<Receipt> {
        self.restore_as_shown(request, id, revision, None)
    }

    /// Restores as [`restore`](Self::restore) does, but given a confirmation, only what that preview showed.
    pub fn restore_as_shown(
        &self,
        request: &Request,
        id: &NoteId,
        revision: &RevisionPrefix,
        shown: Option<Confirmation>,
    ) -> Result<Receipt> {
        if let Some(remote) = self.remote() {
            request.validate()?;
            return remote.send(&Restore {
                id: id.clone(),
                rev: revision.clone(),
                confirm: shown,
                body: request.into(),
            });
        }
        self.capabilities().require(Capability::DurableHistory)?;
        let (vault, digits) = (id.vault(), revision.to_string());
        let mut transaction = match self.begin(vault, request, batch::hash_words(["restore", id.path(), &digits]))? {
            Begun::Finished(receipt) => return Ok(receipt),
            Begun::Open(transaction) => transaction,
        };
        let place =
            self.place_after(id, revision, |scope| self.settle(&mut *transaction.writer, vault, scope).map(drop))?;
        let writes = self.draft(vault, |draft| self.bring_revision_back(draft, id, revision))?;
        Confirmation::of_writes(vault, &writes).check(shown)?;
        transaction.commit(vault, &writes, format!("restore {place} to {revision:.12}"))
    }

    /// Says what [`restore`](Self::restore) would do, or how it would fail.
    pub fn preview_restore(&self, id: &NoteId, revision: &RevisionPrefix) -> Result<Vec<Reversal>> {
        if let Some(remote) = self.remote() {
            return Ok(remote.send(&PreviewRestore { id: id.clone(), rev: revision.clone() })?.reversals);
        }
        self.capabilities().require(Capability::DurableHistory)?;
        self.place_after(id, revision, |scope| self.fresh_snapshot(id.vault(), scope).map(drop))?;
        self.preview(id.vault(), |draft| self.bring_revision_back(draft, id, revision))
    }

    /// Gives the path to restore to, once `look` has dealt with the hand edits there and at `id`.
    fn place_after(
        &self,
        id: &NoteId,
        revision: &RevisionPrefix,
        mut look: impl FnMut(&Scope) -> Result<()>,
    ) -> Result<String> {
        let mut looked_at = id.path().to_owned();
        loop {
            look(&Scope::paths([&*looked_at]))?;
            let snapshot = self.storage.snapshot()?;
            let place = place_of(&*snapshot, id, self.recall(&*snapshot, id, revision)?.version.as_ref())?;
            if place == looked_at {
                return Ok(place);
            }
            looked_at = place;
        }
    }

    fn bring_revision_back(&self, draft: &mut Draft<'_, '_>, id: &NoteId, revision: &RevisionPrefix) -> Result<()> {
        let Recalled { content, version } = self.recall(draft.snapshot, id, revision)?;
        let place = place_of(draft.snapshot, id, version.as_ref())?;
        draft.set(&place, Some(content)).map(drop)
    }
}

/// What has become of a note.
enum Fate {
    /// It is at this path.
    At(String),
    /// It was deleted at this path, which is free.
    Deleted(String),
    /// It was deleted at this path, and another note has moved there.
    Displaced(String),
}

/// The path at which to restore the note that was asked for as `id`, and that had `version`.
fn place_of(snapshot: &dyn Snapshot, id: &NoteId, version: Option<&Version>) -> Result<String> {
    let Some(version) = version else { return Ok(id.path().to_owned()) };
    let is_free = snapshot.stat(id.vault(), id.path())?.is_none();
    match fate(snapshot, id.vault(), version)? {
        Fate::Deleted(_) | Fate::Displaced(_) if is_free => Ok(id.path().to_owned()),
        Fate::At(path) | Fate::Deleted(path) => Ok(path),
        Fate::Displaced(path) => {
            let message = format!("that revision's note was deleted, and another is now at {}", id.vault().url(&path));
            Err(Error::new(ErrorCode::AlreadyExists, message, "move that note away first"))
        }
    }
}

/// Follows the note that had `version` through every later move. One that was deleted and written anew is the same.
fn fate(snapshot: &dyn Snapshot, vault: &VaultName, version: &Version) -> Result<Fate> {
    let (mut path, mut since) = (version.change.path.clone(), version.seq);
    'paths: loop {
        let versions = snapshot.versions(vault, &path, u64::MAX, usize::MAX)?;
        for later in versions.iter().rev().filter(|later| later.seq > since) {
            let is_plain_write = later.change.revision.is_some() && later.change.moved_from.is_none();
            if is_plain_write {
                continue;
            }
            let changes = snapshot.changes_of(vault, later.seq)?;
            if let Some(arrival) = changes.into_iter().find(|change| change.moved_from.as_ref() == Some(&path)) {
                (path, since) = (arrival.path, later.seq);
                continue 'paths;
            }
            if later.change.moved_from.is_some() {
                return Ok(Fate::Displaced(path));
            }
        }
        let exists = versions.first().is_some_and(|newest| newest.change.revision.is_some());
        return Ok(if exists { Fate::At(path) } else { Fate::Deleted(path) });
    }
}
