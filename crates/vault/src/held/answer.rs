//! The owner's two answers to a held change: accept and discard.
//!
//! A file that you rename is listed twice, as deleted and as added. Accepting either accepts the one rename, and the
//! note keeps its history.
//!
//! A bad name, a link or a file that cannot be read as a note cannot be accepted. `accept --all` takes the rest of its
//! vault and warns of it, or fails if that vault has nothing else to accept.
//!
//! A write to a note with a held change first saves the held bytes durably. `accept` then merges them with that write.
//!
//! If an `accept` is killed just after its commit, the change stays listed. Repeat it with the same ids and
//! `--request-id`: that ends the hold without merging again. So does a new `accept`, as long as the note has not been
//! written since.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use soulfs_vfs::{Error, ErrorCode, Result};
use unicode_normalization::UnicodeNormalization;

use super::{Held, HeldKind, HeldSource, base_bytes, choose};
use crate::draft::Draft;
use crate::merge::{conflict, merge};
use crate::storage::{AsideState, Content, RequestHash, Scope, Snapshot, Spellings, Version, Writer};
use crate::write::Begun;
use crate::{Confirmation, Receipt, Request, Revision, Vault, VaultName, batch};

/// What came of accepting held changes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Accepted {
    /// The receipt of their batch.
    pub receipt: Receipt,
    /// By id, why some stay held.
    pub still_held: BTreeMap<String, Error>,
}

/// Hashes an accept of `ids` as a set: a list of everything held names a note once for each change, and a retry may
/// find fewer.
pub(super) fn accept_hash(ids: &[&str]) -> RequestHash {
    batch::hash_words(std::iter::once("accept").chain(BTreeSet::from_iter(ids.iter().copied())))
}

impl Vault {
    /// Commits the held changes at `ids` in `vault` as one batch, merging three ways where a note has moved on.
    ///
    /// If `ids` are all that the vault holds, files that cannot be notes stay held with a warning, unless no other is left.
    pub fn accept_held(&self, request: &Request, vault: &VaultName, ids: &[&str]) -> Result<Receipt> {
        self.accept_held_as_shown(request, vault, ids, None).map(|accepted| accepted.receipt)
    }

    /// Accepts as [`accept_held`](Self::accept_held) does, but given a confirmation, only if it is that of the changes
    /// at `ids`.
    pub fn accept_held_as_shown(
        &self,
        request: &Request,
        vault: &VaultName,
        ids: &[&str],
        shown: Option<Confirmation>,
    ) -> Result<Accepted> {
        let mut transaction = match self.begin(vault, request, accept_hash(ids))? {
            Begun::Finished(receipt) => {
                self.warn_if_still_listed(self.finish_accept(vault, ids, receipt.seq));
                return Ok(Accepted { receipt, still_held: BTreeMap::new() });
            }
            Begun::Open(transaction) => transaction,
        };
        let in_place = self.settle(&mut *transaction.writer, vault, &Scope::all())?.hold;
        let held = self.with_set_aside(vault, in_place)?;
        let count = held.len();
        let chosen = self.choose_to_accept(vault, held, ids, shown)?;
        let may_leave_some = chosen.len() == count;
        let refusals = self.refusals(vault, &chosen)?;
        let chosen: Vec<_> = chosen.into_iter().filter(|held| !refusals.contains_key(&held.id)).collect();
        if let Some(refusal) = refusals.values().next()
            && (chosen.is_empty() || !may_leave_some)
        {
            return Err(refusal.clone());
        }
        let writes = self.draft(vault, |draft| {
            // Merging a change a second time could double the lines that it adds.
            let done = self.already_taken_in(draft.snapshot, vault, &chosen, None)?;
            let (aside, in_place): (Vec<_>, Vec<_>) =
                chosen.iter().filter(|held| !done.contains(held)).partition(|held| held.is_set_aside());
            // Oldest first, which is also their order once this batch has set the last one aside.
            aside.into_iter().chain(in_place).try_for_each(|held| self.take_in(draft, held))?;
            chosen.iter().try_for_each(|held| mark_if_renamed(draft, held))
        })?;
        let summary = match &chosen[..] {
            [only] => format!("accept the outside change to {}", only.path()),
            [one, other] if one.other_half.as_ref() == Some(&other.id) => {
                "accept a rename that was made by hand".into()
            }
            _ => format!("accept {} outside changes", chosen.len()),
        };
        let receipt = transaction.commit(vault, &writes, summary)?;
        self.warn_if_still_listed(self.close_set_aside(&mut *transaction.writer, vault, &chosen));
        for refusal in refusals.values() {
            self.options.warnings.warn(&format!("still held: {}; {}", refusal.message(), refusal.hint()));
        }
        Ok(Accepted { receipt, still_held: refusals })
    }

    /// The changes at `ids`, if they are what was `shown`, with the other half of each rename among them.
    fn choose_to_accept(
        &self,
        vault: &VaultName,
        mut held: Vec<Held>,
        ids: &[&str],
        shown: Option<Confirmation>,
    ) -> Result<Vec<Held>> {
        let listed: HashSet<&str> = held.iter().map(|it| it.id.as_str()).collect();
        let mut open_ids = Vec::new();
        for &id in ids {
            if listed.contains(id) || !self.was_accepted_by_its_other_half(vault, id)? {
                open_ids.push(id);
            }
        }
        let named = choose(held.clone(), &open_ids)?;
        Confirmation::of_held(&named).check(shown)?;
        let wanted: HashSet<&String> = named.iter().flat_map(|it| it.other_half.iter().chain([&it.id])).collect();
        held.retain(|it| wanted.contains(&it.id));
        Ok(held)
    }

    /// By id, why those of the `chosen` changes cannot be accepted whose file or name no note can have.
    fn refusals(&self, vault: &VaultName, chosen: &[Held]) -> Result<BTreeMap<String, Error>> {
        let deleted: HashSet<_> = chosen.iter().filter(|it| it.kind == HeldKind::Deleted).map(Held::path).collect();
        let (snapshot, is_removed) = (self.storage.snapshot()?, |path: &str| deleted.contains(path));
        let (mut spellings, mut refusals) = (Spellings::new(&*snapshot, vault, &is_removed), BTreeMap::new());
        for held in chosen {
            let refusal = match (vault.note(held.path()), held.check_usable()) {
                (Err(error), _) => Some(asking_to_rename(&error)),
                (_, Err(error)) => Some(error),
                _ if held.kind != HeldKind::Added => None,
                _ => spellings.add(held.path())?.map(|clash| asking_to_rename(&clash.error)),
            };
            refusals.extend(refusal.map(|refusal| (held.id.clone(), refusal)));
        }
        Ok(refusals)
    }

    /// Why accepting just these held changes would fail now, if it would for their names or because they do not merge.
    #[doc(hidden)]
    pub fn obstacle_to_accepting(&self, vault: &VaultName, chosen: &[Held]) -> Result<Option<Error>> {
        if let Some(refusal) = self.refusals(vault, chosen)?.into_values().next() {
            return Ok(Some(refusal));
        }
        let snapshot = self.storage.snapshot()?;
        let done = self.already_taken_in(&*snapshot, vault, chosen, None)?;
        for at_id in chosen.chunk_by(|a, b| a.id == b.id) {
            let mut open: Vec<_> = at_id.iter().filter(|held| !done.contains(held)).collect();
            open.sort_by_key(|held| !held.is_set_aside());
            let current = snapshot.read(vault, at_id[0].path())?;
            match open.into_iter().try_fold(current, |note, held| self.merged(&*snapshot, note, held)) {
                Err(error) if error.code() == ErrorCode::MergeConflict => return Ok(Some(error)),
                merged => merged.map(drop)?,
            }
        }
        Ok(None)
    }

    fn warn_if_still_listed(&self, closed: Result<()>) {
        if let Err(error) = closed {
            self.options.warnings.warn(&format!("a change was accepted but is still listed: {error}"));
        }
    }

    /// Closes what an accept that died after committing batch `seq` left listed, and nothing that was held since.
    fn finish_accept(&self, vault: &VaultName, ids: &[&str], seq: Option<u64>) -> Result<()> {
        let mut writer = self.lock(vault)?;
        let ids: HashSet<String> = ids.iter().map(|id| id.nfc().collect()).collect();
        let mut listed = self.with_set_aside(vault, Vec::new())?;
        listed.retain(|held| ids.contains(&held.id));
        let done = self.already_taken_in(&*self.storage.snapshot()?, vault, &listed, seq)?;
        self.close_set_aside(&mut *writer, vault, &done)
    }

    /// Those of the `listed` changes that batch `seq`, or else the newest batch at their path, has merged.
    fn already_taken_in(
        &self,
        snapshot: &dyn Snapshot,
        vault: &VaultName,
        listed: &[Held],
        seq: Option<u64>,
    ) -> Result<Vec<Held>> {
        let listed: Vec<_> = listed.iter().filter(|held| held.is_set_aside()).collect();
        let closed = if listed.is_empty() { Vec::new() } else { self.closed(vault)? };
        let mut done = Vec::new();
        for at_path in listed.chunk_by(|a, b| a.id == b.id) {
            let path = at_path[0].path();
            let versions = snapshot.versions(vault, path, u64::MAX, usize::MAX)?;
            let Some(seq) = seq.or(versions.first().map(|newest| newest.seq)) else { continue };
            let (since, earlier) = versions.split_at(versions.partition_point(|version| version.seq >= seq));
            let result = versions.iter().find(|version| version.seq <= seq).and_then(|it| it.change.revision);
            let predates = |held: &&Held| since.iter().all(|version| version.change.revision != held.base);
            let open: Vec<_> = at_path.iter().copied().take_while(predates).collect();
            // The accept may have closed the first few before it died.
            let closed: Vec<_> = closed.iter().filter(|held| held.path() == path).collect();
            for count in 0..=closed.len() {
                let changes = [&closed[closed.len() - count..], &open].concat();
                let steps = self.steps_to(snapshot, earlier.first(), &changes, result)?;
                if steps > count {
                    done.extend(changes[count..steps].iter().map(|&held| held.clone()));
                    break;
                }
            }
        }
        Ok(done)
    }

    /// How many of `changes`, merged in turn into the note as it was at `start`, give `result`; 0 if none do.
    fn steps_to(
        &self,
        snapshot: &dyn Snapshot,
        start: Option<&Version>,
        changes: &[&Held],
        result: Option<Revision>,
    ) -> Result<usize> {
        let Some(first) = changes.first() else { return Ok(0) };
        let start = start.filter(|start| start.change.revision.is_some());
        let bytes = start.map(|start| snapshot.read_version(&first.vault, first.path(), start.seq)).transpose();
        let (mut note, mut steps) = (bytes.map(|bytes| bytes.map(Content::new)), 0);
        for (held, step) in changes.iter().zip(1..) {
            note = note.and_then(|note| self.merged(snapshot, note, held));
            match &note {
                Ok(note) if note.as_ref().map(|note| note.revision) == result => steps = step,
                Ok(_) => {}
                // Changes that collide, or bytes that a repair lost, prove nothing.
                Err(error) if matches!(error.code(), ErrorCode::MergeConflict | ErrorCode::NotFound) => break,
                Err(_) => return note.map(|_| 0),
            }
        }
        Ok(steps)
    }

    /// Drops the held changes at `ids` in `vault`, and gives them. Their files return to the committed bytes.
    ///
    /// The dropped bytes stay readable by their revision, through [`read_revision`](Self::read_revision).
    pub fn discard_held(&self, vault: &VaultName, ids: &[&str]) -> Result<Vec<Held>> {
        self.discard_held_as_shown(vault, ids, None)
    }

    /// Discards as [`discard_held`](Self::discard_held) does, but given a confirmation, only if it is that of the
    /// changes at `ids`.
    pub fn discard_held_as_shown(
        &self,
        vault: &VaultName,
        ids: &[&str],
        shown: Option<Confirmation>,
    ) -> Result<Vec<Held>> {
        let mut writer = self.lock(vault)?;
        let in_place = self.settle(&mut *writer, vault, &Scope::all())?.hold;
        let chosen = choose(self.with_set_aside(vault, in_place)?, ids)?;
        Confirmation::of_held(&chosen).check(shown)?;
        self.close_set_aside(&mut *writer, vault, &chosen)?;
        let files = chosen.iter().filter_map(|held| match &held.source {
            HeldSource::InPlace(change) => Some(change),
            HeldSource::SetAside(_) => None,
        });
        writer.revert(&files.collect::<Vec<_>>())?;
        Ok(chosen)
    }

    /// Closes every copy of the `answered` changes, including one that the answer's own batch has just set aside.
    fn close_set_aside(&self, writer: &mut dyn Writer, vault: &VaultName, answered: &[Held]) -> Result<()> {
        let asides = self.storage.set_aside(vault, AsideState::Held)?;
        asides.iter().filter(|it| answered.iter().any(|held| held.is_same_as(it))).try_for_each(|it| writer.close(it))
    }

    fn take_in(&self, draft: &mut Draft<'_, '_>, held: &Held) -> Result<()> {
        let id = held.vault.note(held.path())?;
        let current = draft.content(id.path())?;
        let current_revision = current.as_ref().map(|content| content.revision);
        let content = self.merged(draft.snapshot, current, held)?;
        if content.as_ref().map(|content| content.revision) != current_revision {
            draft.set(id.path(), content)?.on_disk = !held.is_set_aside() && current_revision == held.base;
        }
        Ok(())
    }

    /// What a note that is `current` becomes with a held change.
    fn merged(
        &self,
        snapshot: &dyn Snapshot,
        current: Option<Content<'_>>,
        held: &Held,
    ) -> Result<Option<Content<'static>>> {
        let bytes = self.held_bytes(held)?;
        let current_revision = current.as_ref().map(|content| content.revision);
        let result = match (current, bytes) {
            (_, bytes) if current_revision == held.base || current_revision == held.revision => bytes,
            (Some(current), Some(bytes)) => {
                let base = base_bytes(snapshot, held)?.unwrap_or_default();
                Some(merge(&held.id, &base, &current.bytes, &bytes)?)
            }
            (None, _) => return Err(conflict(&held.id, "the note was deleted or moved after this edit was made")),
            (_, None) => return Err(conflict(&held.id, "the note was changed after its file was deleted")),
        };
        Ok(result.map(Content::new))
    }
}

/// Makes the note's history follow it, if `held` is the new name of a note that the draft removes.
fn mark_if_renamed(draft: &mut Draft<'_, '_>, held: &Held) -> Result<()> {
    if held.kind == HeldKind::Added
        && let Some(old_id) = &held.other_half
    {
        draft.mark_as_moved(VaultName::split_url(old_id)?.1, held.path());
    }
    Ok(())
}

/// The refusal of a name, for one who has made a file and not sent a write.
fn asking_to_rename(error: &Error) -> Error {
    let hint = "rename the file, or drop it with `soulfs held discard ID`";
    let renamed = Error::new(error.code(), error.message(), hint);
    error.details().fold(renamed, |renamed, (name, value)| renamed.with(name.to_owned(), value.clone()))
}
