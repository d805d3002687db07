//! The one road that every write takes.

use std::collections::HashMap;
use std::sync::Arc;

use soulfs_vfs::{Error, ErrorCode, Result, append_on_new_line, append_text, replace_anchor};

use crate::batch::{self, ChangeOp};
use crate::bodies::{BatchBody, RehearseBatch, WriteBatch};
use crate::draft::Draft;
use crate::storage::{Content, Forecast, Origin, Remote, RequestHash, Scope, StoredChange, Verb, Wait, Write, Writer};
use crate::vault::note_not_found;
use crate::{Capability, Change, Expect, NoteChange, NoteId, Receipt, Request, Revision, Vault, VaultName};

/// How a request stands once its vault is locked.
pub(crate) enum Begun<'r> {
    Finished(Receipt),
    Open(Transaction<'r>),
}

/// A locked vault, and a request that it has not seen.
pub(crate) struct Transaction<'r> {
    pub(crate) writer: Box<dyn Writer>,
    request: &'r Request,
    token: Option<String>,
    hash: RequestHash,
    pub(crate) undoes: Vec<u64>,
}

impl Vault {
    /// Applies `changes` to one vault, all or nothing. Success means that they are durable.
    ///
    /// A request id that has finished gives its first receipt again, marked as replayed. Appends and edits are worked
    /// out under the vault's lock, so concurrent ones all land.
    pub fn write_batch(&self, request: &Request, changes: &[Change]) -> Result<Receipt> {
        let vault = batch::validate(changes)?;
        request.validate()?;
        let adds_credential = self.check_credentials(request, changes)?;
        let body = || BatchBody::new(request, changes.to_vec()).allowing_secrets(adds_credential);
        let forward = |to: Arc<dyn Remote>| to.send(&WriteBatch { body: body() });
        if let Some(remote) = self.remote() {
            return forward(remote);
        }
        let hash = batch::hash_changes(changes);
        let locked =
            self.snapshot_of(vault).map(drop).and_then(|()| self.storage.lock_for(vault, &forecast(request, changes)));
        let is_retry = |first: RequestHash| first == hash || first == batch::hash_with_exact_appends(changes);
        let begun = match locked.and_then(|writer| self.look_up(writer, vault, request, hash, is_retry)) {
            Ok(begun) => begun,
            // The home may have just been connected to a server.
            Err(error) => return self.remote().map_or(Err(error), forward),
        };
        let paths = || changes.iter().flat_map(Change::ids).map(NoteId::path);
        let mut receipt = match begun {
            Begun::Finished(receipt) => receipt,
            Begun::Open(mut transaction) => {
                self.require_room_for(changes)?;
                self.settle(&mut *transaction.writer, vault, &Scope::paths(paths()))?;
                let writes = self.draft(vault, |draft| self.plan(draft, changes))?;
                transaction.commit(vault, &writes, batch::summarize(changes))?
            }
        };
        let sent: HashMap<&str, usize> = paths().zip(0..).collect();
        receipt.changes.sort_by_key(|change| sent.get(change.id.path()).copied());
        Ok(receipt)
    }

    /// Fails as [`write_batch`](Self::write_batch) would now, or if the request has finished, and changes nothing.
    #[doc(hidden)]
    pub fn rehearse_batch(&self, request: &Request, changes: &[Change]) -> Result<()> {
        request.validate()?;
        let vault = batch::validate(changes)?;
        let adds_credential = self.check_credentials(request, changes)?;
        if let Some(remote) = self.remote() {
            let body = BatchBody::new(request, changes.to_vec()).allowing_secrets(adds_credential);
            return remote.send(&RehearseBatch { body }).map(drop);
        }
        // A retry has worked on top of its own first try, so it can only be refused, and before any other mount commits.
        if let Some(first) = self.lock(vault)?.finished(request.id())? {
            let message = format!("the request {:?} has already been applied", request.id());
            let hint = "if this is a retry, its work is done; otherwise use a new request id";
            return Err(Error::new(ErrorCode::RequestReused, message, hint).with("seq", first.seq));
        }
        self.require_room_for(changes)?;
        self.draft(vault, |draft| self.plan(draft, changes)).map(drop)
    }

    /// Refuses several changes at once on a store that cannot apply them together.
    pub(crate) fn require_room_for(&self, changes: &[Change]) -> Result<()> {
        if changes.len() > 1 { self.capabilities().require(Capability::AtomicBatch) } else { Ok(()) }
    }

    /// Locks the vault, and looks the request up.
    pub(crate) fn begin<'r>(&self, vault: &VaultName, request: &'r Request, hash: RequestHash) -> Result<Begun<'r>> {
        request.validate()?;
        self.look_up(self.lock(vault)?, vault, request, hash, |first| first == hash)
    }

    pub(crate) fn lock(&self, vault: &VaultName) -> Result<Box<dyn Writer>> {
        drop(self.snapshot_of(vault)?);
        self.storage.lock(vault, Wait::Fully)
    }

    /// The writes that `fill` asks for, once they have passed the rules that hold for every batch.
    pub(crate) fn draft<'a>(
        &self,
        vault: &VaultName,
        fill: impl FnOnce(&mut Draft<'_, 'a>) -> Result<()>,
    ) -> Result<Vec<Write<'a>>> {
        let snapshot = self.storage.snapshot()?;
        let mut draft = Draft::new(vault, &*snapshot);
        fill(&mut draft)?;
        self.guard_identity(&draft)?;
        draft.check_spellings()?;
        Ok(draft.into_writes())
    }

    /// Works `changes` out in `draft`. Each is drafted even after one has failed, so that the gravest failure is given.
    pub(crate) fn plan<'a>(&self, draft: &mut Draft<'_, 'a>, changes: &'a [Change]) -> Result<()> {
        let mut first_failure = None;
        for change in changes {
            let expectation = self.check_expectation(draft, change);
            let outcome = expectation.and(work_out(draft, change));
            first_failure = first_failure.or(outcome.err());
        }
        // Harm to an identity is the graver answer: retrying with the right revision would not help.
        first_failure.map_or(Ok(()), |failure| self.guard_identity(draft).and(Err(failure)))
    }

    fn check_expectation(&self, draft: &Draft<'_, '_>, Change { id, expect, .. }: &Change) -> Result<()> {
        let current = match expect {
            Expect::Any => return Ok(()),
            _ => draft.revision(id.path())?,
        };
        let (message, hint) = match (expect, current) {
            (Expect::Absent, Some(current)) => (
                format!("{id} already exists, at revision {}", current.short()),
                format!("read it, then replace it by expecting revision {}; or append to it", current.short()),
            ),
            (Expect::Revision(expected), Some(current)) if !expected.matches(&current) => (
                format!("{id} is at revision {}, not the expected {expected:.12}", current.short()),
                format!("read it again, redo the change, and expect revision {}", current.short()),
            ),
            (Expect::Revision(expected), None) => (
                format!("{id} does not exist, but revision {expected:.12} was expected"),
                "it may have been deleted or moved; write it without an expected revision to create it".to_owned(),
            ),
            _ => return Ok(()),
        };
        Err(self.conflict(draft, id, current, message, hint)?)
    }

    /// The `revision_conflict` over a note, which says who changed it last.
    fn conflict(
        &self,
        draft: &Draft<'_, '_>,
        id: &NoteId,
        current: Option<Revision>,
        mut message: String,
        hint: String,
    ) -> Result<Error> {
        let mut actor = None;
        if self.capabilities().has(Capability::DurableHistory)
            && let Some(last) = draft.snapshot.versions(id.vault(), id.path(), u64::MAX, 1)?.pop()
        {
            message.push_str(&format!(" (last changed by {})", last.origin.actor));
            actor = Some(last.origin.actor);
        }
        Ok(Error::new(ErrorCode::RevisionConflict, message, hint)
            .with("id", id.to_string())
            .with("current_revision", current.map(|revision| revision.to_string()))
            .with("actor", actor))
    }

    /// Looks the request up. `is_retry` says whether the hash of a batch with its id is that of the same request.
    fn look_up<'r>(
        &self,
        writer: Box<dyn Writer>,
        vault: &VaultName,
        request: &'r Request,
        hash: RequestHash,
        is_retry: impl Fn(RequestHash) -> bool,
    ) -> Result<Begun<'r>> {
        let token = request.token.clone().or_else(|| self.token.clone());
        match writer.finished(&request.id)? {
            None => Ok(Begun::Open(Transaction { writer, request, token, hash, undoes: Vec::new() })),
            Some(first) if is_retry(first.origin.request_hash) => Ok(Begun::Finished(Receipt {
                request_id: request.id.clone(),
                seq: first.seq,
                batch_id: first.seq.map(|_| first.origin.batch_id),
                replayed: true,
                changes: note_changes(vault, first.changes)?,
            })),
            Some(first) => Err(reused(request, first.seq)),
        }
    }
}

pub(crate) fn reused(request: &Request, first_seq: Option<u64>) -> Error {
    let message = format!("the request id {:?} has already been used for other changes", request.id);
    let hint = "use a new request id; repeat an id only to retry the very same write";
    Error::new(ErrorCode::RequestReused, message, hint).with("seq", first_seq)
}

impl Transaction<'_> {
    /// Applies `writes`. With none there is no batch.
    pub(crate) fn commit(&mut self, vault: &VaultName, writes: &[Write<'_>], summary: String) -> Result<Receipt> {
        let changes = note_changes(vault, writes.iter().map(Write::written))?;
        let Request { id, actor, message, .. } = self.request;
        let origin = Origin {
            token: self.token.clone(),
            undoes: std::mem::take(&mut self.undoes),
            ..Origin::now(vault, id.clone(), self.hash, actor, message.as_ref().unwrap_or(&summary))
        };
        soulfs_vfs::cancel::commit()?;
        let seq = if writes.is_empty() { None } else { self.writer.apply(&origin, writes)? };
        Ok(Receipt {
            request_id: origin.request_id,
            seq,
            batch_id: seq.map(|_| origin.batch_id),
            replayed: false,
            changes,
        })
    }
}

/// The changes as callers see them, sorted by id.
pub(crate) fn note_changes(
    vault: &VaultName,
    changes: impl IntoIterator<Item = StoredChange>,
) -> Result<Vec<NoteChange>> {
    let named = changes.into_iter().map(|change| {
        let moved_from = change.moved_from.map(|path| vault.note(&path)).transpose()?;
        Ok(NoteChange { id: vault.note(&change.path)?, revision: change.revision, moved_from })
    });
    let mut changes = named.collect::<Result<Vec<_>>>()?;
    changes.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(changes)
}

fn forecast<'a>(request: &'a Request, changes: &'a [Change]) -> Forecast<'a> {
    let notes = changes.iter().flat_map(|change| {
        let needs_bytes = !matches!(change.op, ChangeOp::Put(_) | ChangeOp::Delete);
        change.ids().map(move |id| (id.path(), needs_bytes))
    });
    let bytes = changes.iter().flat_map(|change| change.content().1).map(<[u8]>::len).sum();
    Forecast { request_id: &request.id, notes: notes.collect(), bytes }
}

/// Makes one change in `draft`.
fn work_out<'a>(draft: &mut Draft<'_, 'a>, Change { id, op, .. }: &'a Change) -> Result<()> {
    let missing = || note_not_found(draft.snapshot, id);
    let (content, verb) = match op {
        ChangeOp::Put(bytes) => (Some(Content::new(&bytes[..])), None),
        ChangeOp::Append(added) | ChangeOp::AppendOnNewLine(added) => {
            let append = if matches!(op, ChangeOp::Append(_)) { append_text } else { append_on_new_line };
            let note = draft.content(id.path())?.map(|note| note.bytes).unwrap_or_default();
            (Some(Content::new(append(&note, added).map_err(|error| error.about(id))?)), Some(Verb::Append))
        }
        ChangeOp::Edit { old, new } => {
            let note = draft.content(id.path())?.ok_or_else(missing)?;
            let edited = replace_anchor(&note.bytes, old, new).map_err(|error| error.about(id))?;
            (Some(Content::new(edited)), Some(Verb::Edit))
        }
        ChangeOp::EditPart(edit) => {
            let note = draft.content(id.path())?.ok_or_else(missing)?;
            let edited = edit.apply(&note.bytes).map_err(|error| error.about(id))?;
            (Some(Content::new(edited)), Some(Verb::Edit))
        }
        ChangeOp::Delete if draft.revision(id.path())?.is_none() => return Err(missing()),
        ChangeOp::Delete => (None, None),
        ChangeOp::Move { to } => {
            let note = draft.content(id.path())?.ok_or_else(missing)?;
            if draft.revision(to.path())?.is_some() {
                // Drafted though it fails, so that moving an identity note away gets the graver answer.
                draft.set(id.path(), None)?;
                let hint = "choose another id, or delete that note first";
                return Err(Error::new(ErrorCode::AlreadyExists, format!("{to} already exists"), hint));
            }
            return draft.rename(id.path(), to.path(), note);
        }
    };
    draft.set(id.path(), content)?.verb = verb;
    Ok(())
}
