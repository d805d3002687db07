//! Bringing one store up to date with another. Each pass does only what is missing, so passes can be repeated.

use std::collections::{HashMap, hash_map};
use std::time::UNIX_EPOCH;

use soulfs_home::Opened;
use soulfs_vault::messages::{BatchBody, WriteBatch};
use soulfs_vault::storage::{Content, Entry, Origin, Snapshot, Spellings, Storage, Wait, Write, everything};
use soulfs_vault::{Change, Expect, Request, Revision, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::import::{BATCH_BYTES, BATCH_NOTES, collisions};

/// How many of the new store's vaults are kept locked at once. Each lock is an open file.
const OPEN_WRITERS: usize = 16;

/// Replays the batches that `to` lacks, in their order and with their numbers, request ids, actors and times.
pub(crate) fn copy_history(old: &Opened, new: &Opened) -> Result<()> {
    let (from, to) = (old.storage(), new.storage());
    let batches = match (old, new) {
        (Opened::Delta(old), Opened::Delta(new)) => new.batches_to_copy(old)?,
        _ => batches_by_time(&*from, &*to)?,
    };
    let batches = batches.ok_or_else(|| outdated("batches"))?;
    let mut writers = HashMap::new();
    for (vault, seq) in &batches {
        let seq = *seq;
        if writers.len() == OPEN_WRITERS && !writers.contains_key(vault) {
            writers.clear();
        }
        let writer = match writers.entry(vault) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(new) => {
                to.create_vault(vault)?;
                new.insert(to.lock(vault, Wait::Fully)?)
            }
        };
        // A new snapshot each time: a lasting one would keep the old store's WAL from being emptied.
        let (source, target) = (from.snapshot()?, to.snapshot()?);
        let batch = source.batch(vault, seq)?.ok_or_else(|| differs(vault, &format!("batch {seq}")))?;
        let mut writes = Vec::new();
        for change in batch.changes {
            let bytes = change
                .revision
                .map(|_| source.read_version(vault, &change.path, seq))
                .transpose()
                .map_err(name_lost)?;
            let write = write(&*target, vault, change.path, bytes.map(Content::new))?;
            writes.push(Write { moved_from: change.moved_from, verb: change.verb, ..write });
        }
        drop((source, target));
        writer.apply(&batch.origin, &writes)?;
    }
    Ok(())
}

/// The batches that `to` lacks, oldest first. `None` if those that it has are not the first of `from`.
fn batches_by_time(from: &dyn Storage, to: &dyn Storage) -> Result<Option<Vec<(VaultName, u64)>>> {
    let (source, target, mut batches) = (from.snapshot()?, to.snapshot()?, Vec::new());
    for vault in source.vaults()? {
        let origin = |store: &dyn Snapshot, seq| Ok::<_, Error>(store.batch(&vault, seq)?.map(|batch| batch.origin));
        let (copied, mut time) = (target.cursors(&vault)?.last, UNIX_EPOCH);
        if origin(&*source, copied)? != origin(&*target, copied)? {
            return Ok(None);
        }
        for seq in copied + 1..=source.cursors(&vault)?.last {
            // A clock may have gone back, and a vault's own order comes first.
            time = origin(&*source, seq)?.map_or(time, |origin| origin.time.max(time));
            batches.push((time, vault.clone(), seq));
        }
    }
    batches.sort();
    Ok(Some(batches.into_iter().map(|(_, vault, seq)| (vault, seq)).collect()))
}

/// A repair may have lost old revisions for good, and then the history cannot be replayed.
fn name_lost(error: Error) -> Error {
    let hint = "pass --drop-history to move the current notes only; the old store keeps what history there is";
    if error.code() == ErrorCode::NotFound { Error::new(ErrorCode::NotFound, error.message(), hint) } else { error }
}

/// Makes the notes in `to` what they are in `from`, in batches by `actor`.
pub(super) fn copy_notes(from: &dyn Storage, to: &dyn Storage, vault: &VaultName, actor: &str) -> Result<()> {
    let (server, message) = (to.remote(), "copy from the previous store");
    let mut writer = server.is_none().then(|| to.lock(vault, Wait::Fully)).transpose()?;
    let mut apply = |writes: &[Write<'_>]| {
        let request = Request::new(actor)?.with_message(message);
        if let Some(server) = &server {
            let changes = writes.iter().map(|write| as_change(vault, write)).collect::<Result<Vec<_>>>()?;
            server.send(&WriteBatch { body: BatchBody::new(&request, changes).allowing_secrets(true) })?;
        }
        let origin = Origin::internal(vault, request.id().to_owned(), actor, message);
        writer.iter_mut().try_for_each(|writer| writer.apply(&origin, writes).map(drop))
    };
    let source = from.snapshot()?;
    let wanted = source.list(vault, &everything())?;
    check_spellings(vault, &wanted)?;
    let present = to.snapshot()?.list(vault, &everything())?;
    let mut present: HashMap<String, Revision> = present.into_iter().map(|it| (it.path, it.revision)).collect();
    let mut stale = Vec::new();
    for entry in wanted {
        match present.remove(&entry.path) {
            Some(revision) if revision == entry.revision => {}
            previous => stale.push((entry.path, previous)),
        }
    }
    // Deletions first, so that two spellings of a name never meet.
    let mut work = present.into_iter().map(|(path, revision)| (path, Some(revision))).chain(stale).peekable();
    let (mut writes, mut size) = (Vec::new(), 0);
    while let Some((path, previous)) = work.next() {
        let content = source.read(vault, &path)?;
        size += content.as_ref().map_or(0, |content| content.bytes.len());
        if content.is_some() || previous.is_some() {
            writes.push(Write::new(path, previous, content));
        }
        if !writes.is_empty() && (writes.len() == BATCH_NOTES || size >= BATCH_BYTES || work.peek().is_none()) {
            apply(&writes)?;
            (writes, size) = (Vec::new(), 0);
        }
    }
    Ok(())
}

fn as_change(vault: &VaultName, Write { path, previous, content, .. }: &Write<'_>) -> Result<Change> {
    let change = match content {
        Some(content) => Change::put(vault.note(path)?, &*content.bytes),
        None => Change::delete(vault.note(path)?),
    };
    Ok(change.expecting(previous.map_or(Expect::Absent, Into::into)))
}

fn write(
    target: &dyn Snapshot,
    vault: &VaultName,
    path: String,
    content: Option<Content<'static>>,
) -> Result<Write<'static>> {
    let previous = target.stat(vault, &path)?.map(|entry| entry.revision);
    Ok(Write::new(path, previous, content))
}

/// A folder store holds whatever people put in it, which may break the rule of one spelling.
fn check_spellings(vault: &VaultName, notes: &[Entry]) -> Result<()> {
    let (mut spellings, mut clashes) = (Spellings::empty(vault), Vec::new());
    for note in notes {
        clashes.extend(
            spellings.add(&note.path)?.map(|clash| format!("{vault}/{} and {vault}/{}", clash.with, note.path)),
        );
    }
    collisions(clashes)
}

/// The notes, if both stores have the same ones at the same revisions.
pub(super) fn list_if_equal(from: &dyn Storage, to: &dyn Storage, vault: &VaultName) -> Result<Option<Vec<Entry>>> {
    let notes = from.snapshot()?.list(vault, &everything())?;
    Ok((notes == to.snapshot()?.list(vault, &everything())?).then_some(notes))
}

/// For a copy that has `what` the old store has since lost, which the switch would bring back.
pub(super) fn outdated(what: &str) -> Error {
    let message = format!("the new store has {what} that the old one no longer has, so the old one is still current");
    Error::new(ErrorCode::BackendUnavailable, message, "migrate again, to an empty database or --store-dir")
}

pub(super) fn differs(vault: &VaultName, what: &str) -> Error {
    let message = format!("{what} of {vault} did not arrive intact, so the old store is still the current one");
    Error::new(ErrorCode::BackendUnavailable, message, "run `soulfs doctor`, and migrate again to an empty folder")
}
