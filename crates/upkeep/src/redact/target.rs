//! Working out what a redaction is to erase.

use soulfs_home::Home;
use soulfs_operations::{RedactBody, or_none};
use soulfs_vault::{Erasure, HistoryEntry, NoteId, Vault};
use soulfs_vfs::{Error, ErrorCode, Result};

pub(super) fn erasure_of(body: &RedactBody, home: &Home, retired: &[&Vault]) -> Result<Erasure> {
    match (&body.text, &body.id) {
        (Some(text), None) => {
            let erasure = Erasure::of_text(text)?;
            refuse_names_in_use(home.vault(), &erasure)?;
            Ok(erasure)
        }
        (None, Some(id)) => erasure_of_note(id, home, retired),
        _ => Err(Error::new(ErrorCode::InvalidBatch, "there is no one thing to erase", "give a text or an id")),
    }
}

/// A project's name comes from its folder or its remote. With a marker in it, that project's memory would load nowhere.
fn refuse_names_in_use(vault: &Vault, erasure: &Erasure) -> Result<()> {
    for name in vault.vaults()? {
        let projects = vault.projects_of(&name)?;
        if projects.iter().any(|project| erasure.in_file(project.as_str().as_bytes()).is_some()) {
            let message = format!("the text is in the name of a project, whose memory in {name} would no longer load");
            let hint = format!(
                "rename the project's folder or remote and run `soulfs project --take` there, or move or delete its notes; \
                 `soulfs ls soul://{name}/projects` lists them"
            );
            return Err(Error::new(ErrorCode::Unsupported, message, hint));
        }
    }
    Ok(())
}

fn erasure_of_note(id: &NoteId, home: &Home, retired: &[&Vault]) -> Result<Erasure> {
    let mut erasure = Erasure::of_note(id);
    let mut is_known = false;
    for vault in [home.vault()].into_iter().chain(retired.iter().copied()) {
        let history = or_none(vault.history(id))?;
        is_known |= !history.is_empty();
        add_history(&mut erasure, vault, id, &history)?;
        for note in or_none(vault.read(id).map(|note| vec![note]))? {
            erasure.add_revision(id, &note.bytes);
            is_known = true;
        }
    }
    // For the error, which says what the id may have been meant to be.
    if !is_known {
        home.vault().stat(id)?;
    }
    Ok(erasure)
}

/// Adds each revision in the `history` of the note `id`, and those that it had in the vaults that it was moved from.
fn add_history(erasure: &mut Erasure, vault: &Vault, id: &NoteId, history: &[HistoryEntry]) -> Result<()> {
    for entry in history {
        let Some(revision) = entry.revision else { continue };
        match vault.read_revision(id, &revision.into()) {
            // A repair has found its bytes lost.
            Err(error) if error.code() == ErrorCode::NotFound => {}
            read => erasure.add_revision(&entry.id, &read?.bytes),
        }
        if let Some((earlier_id, deletion)) = moved_from_another_vault(vault, entry)? {
            let mut earlier = vault.history(&earlier_id)?;
            earlier.retain(|entry| entry.seq < deletion);
            add_history(erasure, vault, &earlier_id, &earlier)?;
        }
    }
    Ok(())
}

/// The note that another vault lost when `entry` was written, and the number of the batch that deleted it there. The
/// two halves of such a move have one request id.
fn moved_from_another_vault(vault: &Vault, entry: &HistoryEntry) -> Result<Option<(NoteId, u64)>> {
    // A server looks for itself.
    if vault.remote().is_some() {
        return Ok(None);
    }
    for other in vault.vaults()?.iter().filter(|other| *other != entry.id.vault()) {
        let snapshot = vault.snapshot_of(other)?;
        for seq in snapshot.batches_of_request(other, &entry.request_id, "".."")? {
            let Some(batch) = snapshot.batch(other, seq)? else { continue };
            let is_second_half = batch.origin.actor == entry.actor && batch.origin.time >= entry.time;
            if let [deletion] = &batch.changes[..]
                && deletion.revision.is_none()
                && is_second_half
            {
                return Ok(Some((other.note(&deletion.path)?, seq)));
            }
        }
    }
    Ok(None)
}
