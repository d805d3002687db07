//! Keeping a project's notes when it gains a remote, and so a new name.

use std::collections::HashSet;
use std::path::Path;

use soulfs_harness::HARNESSES;
use soulfs_home::{GateOptions, Home, open_gate};
use soulfs_operations::Caller;
use soulfs_vault::{Change, NoteId, ProjectName, Request, VaultName};
use soulfs_vfs::{ErrorCode, Result};

use crate::entry::gist;
use crate::project::KnownProject;
use crate::sheet::{Sheet, until_unraced};

/// The name on these moves. They are nobody's work, so undoing an agent leaves them alone.
const ACTOR: &str = "soulfs";

/// Moves the notes that `soul` has under the earlier names of `project` to its folder, where every clone finds them.
///
/// A note that the policy keeps from agents by its id would lose that rule by moving, so it stays where it is.
pub fn adopt_earlier_notes(home: &Home, soul: Option<&VaultName>, project: &KnownProject) -> Result<()> {
    if project.earlier_names.is_empty() {
        return Ok(());
    }
    let soul = home.vault().find_soul(soul)?;
    for earlier in &project.earlier_names {
        let notes = match home.vault().notes_of_project(&soul, earlier) {
            // Away from its server, a home cannot move them either. It does so when it is back.
            Err(error) if error.code() == ErrorCode::BackendUnavailable && home.vault().remote().is_some() => {
                return Ok(());
            }
            listed => listed?,
        };
        for note in notes {
            until_unraced(|| adopt(home, &note.id, earlier, &project.name)).map_err(|error| {
                error.about(format!("cannot bring along {}, from before this project had a remote", note.id))
            })?;
        }
    }
    Ok(())
}

/// Moves one note, or adds its lines to the note that has its place. Each step is one change, which every store can make,
/// and a repeat after any of them finishes the work.
fn adopt(home: &Home, id: &NoteId, earlier: &ProjectName, now: &ProjectName) -> Result<()> {
    let new_id = id.vault().note(&id.path().replacen(&earlier.folder(), &now.folder(), 1))?;
    if would_lose_a_rule(home, id, &new_id)? {
        return Ok(());
    }
    let notes = home.open_for(Caller::Owner);
    let (old, new) = (Sheet::read(&notes, id.clone())?, Sheet::read(&notes, new_id.clone())?);
    let write = |change: Change| {
        let request = Request::new(ACTOR)?.with_message(format!("the project is now known as {}", now.readable()));
        match home.vault().write_batch(&request, &[change]) {
            // Another conversation is doing the same.
            Err(error) if error.code() == ErrorCode::NoteNotFound => Ok(()),
            written => written.map(drop),
        }
    };
    if !old.exists() {
        return Ok(());
    }
    if !new.exists() {
        return write(Change::rename(id.clone(), new_id).expecting(old.as_read()));
    }
    let lacking = lacking_from(&new, &old);
    if !lacking.trim().is_empty() {
        write(new.adding(&lacking))?;
    }
    write(Change::delete(id.clone()).expecting(old.as_read()))
}

fn would_lose_a_rule(home: &Home, id: &NoteId, new_id: &NoteId) -> Result<bool> {
    let gate = open_gate(home.dir(), Path::new("/"), &GateOptions::default())?;
    let verdict = |id: &NoteId, harness| gate.note_verdict(&id.to_string(), "", harness);
    Ok(HARNESSES.iter().any(|harness| verdict(id, harness) > verdict(new_id, harness)))
}

/// The text of `old`, without its title and without the memories that `new` has too.
fn lacking_from(new: &Sheet, old: &Sheet) -> String {
    let known: HashSet<_> = new.entries().iter().map(|entry| gist(entry.text)).collect();
    let repeated = old.entries().into_iter().filter(|entry| known.contains(&gist(entry.text)));
    let text = old.text_without(repeated.map(|entry| entry.range));
    let text = text.strip_prefix(Sheet::TITLE).unwrap_or(&text);
    if new.text.contains(text) { String::new() } else { text.to_owned() }
}
