//! Keeping a project's notes when it gets a new name, as when it gains a remote.

use std::collections::HashSet;

use soulfs_home::Home;
use soulfs_operations::{BatchBody, Caller, WriteBatch};
use soulfs_vault::{Capability, Change, NoteId, ProjectName, Request};
use soulfs_vfs::{ErrorCode, Result};

use crate::choices::{ProjectChoice, ProjectChoices};
use crate::entry::gist;
use crate::guarding::would_lose_a_rule;
use crate::project::KnownProject;
use crate::project::acquaintance::Acquaintance;
use crate::sheet::{Sheet, until_unraced};

/// The name on these moves. They are nobody's work, so undoing an agent leaves them alone.
pub(crate) const ACTOR: &str = "soulfs";

/// What a person should be told of a project's new name.
pub enum Renaming {
    /// So many notes have moved from this name.
    Moved(usize, ProjectName),
    /// Notes lie under this name, which other clones may still have.
    LeftBehind(ProjectName),
}

impl std::fmt::Display for Renaming {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Moved(count, from) => write!(f, "This project's notes have moved here from {from}: {count}."),
            Self::LeftBehind(name) => write!(
                f,
                "This folder was the project {}, whose memory no longer loads here. If they are one project, run \
                 `soulfs project --take {name}`.",
                name.readable()
            ),
        }
    }
}

/// Moves the notes of a folder that has been moved or has gained a remote to its new name, where every clone finds them.
pub fn bring_notes_along(home: &Home, project: &KnownProject) -> Result<Option<Renaming>> {
    let renaming = match (&project.before, project.own_earlier_name()) {
        (_, Some(earlier)) => match take_notes(home, earlier, project) {
            // Away from its server, a home cannot move them. It does so when it is back.
            Err(error) if error.code() == ErrorCode::BackendUnavailable && home.vault().remote().is_some() => {
                return Ok(None);
            }
            moved => Some(moved?).filter(|count| *count > 0).map(|count| Renaming::Moved(count, earlier.clone())),
        },
        // It stays known by that name until the person has been told.
        (Some(before), None) if !notes_of(home, &before.name)?.is_empty() => {
            return Ok(Some(Renaming::LeftBehind(before.name.clone())));
        }
        _ => None,
    };
    let choice = ProjectChoices::read(home.dir())?.of(Some(project));
    if project.own_earlier_name().is_some() && choice != ProjectChoice::default() {
        ProjectChoices::update(home.dir(), |choices| choices.set(project, choice))?;
    }
    project.note_name(home);
    Ok(renaming)
}

impl KnownProject {
    /// Has `home` know its folder by its present name. A home that cannot be written learns that later.
    pub fn note_name(&self, home: &Home) {
        let now = Acquaintance { name: self.name.clone(), was_named_by_root: self.is_named_by_root };
        let _ = self.root.as_ref().map(|root| now.keep(home.dir(), root));
    }
}

/// The notes that any soul has in the project `name`.
pub fn notes_of(home: &Home, name: &ProjectName) -> Result<Vec<NoteId>> {
    let mut ids = Vec::new();
    for soul in home.vault().souls()? {
        ids.extend(home.vault().notes_of_project(&soul, name)?.into_iter().map(|note| note.id));
    }
    Ok(ids)
}

/// Moves the notes of the project `from` to `project`, and gives their number.
///
/// A note that the policy keeps from agents by its id would lose that rule by moving, so it stays where it is.
pub fn take_notes(home: &Home, from: &ProjectName, project: &KnownProject) -> Result<usize> {
    let mut count = 0;
    for id in notes_of(home, from)?.into_iter().filter(|_| *from != project.name) {
        let new_id = id.vault().note(&id.path().replacen(&from.folder(), &project.name.folder(), 1))?;
        if !would_lose_a_rule(home, project.root.as_deref(), &id, &new_id)? {
            until_unraced(|| adopt(home, &id, &new_id))
                .map_err(|error| error.about(format!("cannot bring along {id}")))?;
            count += 1;
        }
    }
    Ok(count)
}

/// Moves one note, or adds its lines to the note that has its place. A repeat after any step finishes the work.
fn adopt(home: &Home, id: &NoteId, new_id: &NoteId) -> Result<()> {
    let notes = home.open_for(Caller::Owner);
    let (old, new) = (Sheet::read(&notes, id.clone())?, Sheet::read(&notes, new_id.clone())?);
    let request = || Request::new(ACTOR).map(|request| request.with_message("the project has a new name"));
    let write = |change: Change| notes.run(WriteBatch { body: BatchBody::new(&request()?, vec![change]) });
    // Another conversation has just done the same.
    if !old.exists() {
        return Ok(());
    }
    if !new.exists() {
        let rename = Change::rename(id.clone(), new_id.clone()).expecting(old.as_read());
        let can_mend_links = home.vault().capabilities().has(Capability::AtomicBatch);
        return notes
            .mv(&request()?, std::slice::from_ref(&rename), can_mend_links, || write(rename.clone()))
            .map(drop);
    }
    let lacking = lacking_from(&new, &old);
    if !lacking.trim().is_empty() {
        write(new.adding(&lacking))?;
    }
    write(Change::delete(id.clone()).expecting(old.as_read())).map(drop)
}

/// The text of `old`, without its title and without the memories that `new` has too.
fn lacking_from(new: &Sheet, old: &Sheet) -> String {
    let known: HashSet<_> = new.entries().iter().map(|entry| gist(entry.text)).collect();
    let repeated = old.entries().into_iter().filter(|entry| entry.stands_alone && known.contains(&gist(entry.text)));
    let text = old.text_without(repeated.map(|entry| entry.range));
    let text = text.strip_prefix(Sheet::TITLE).unwrap_or(&text);
    if new.text.contains(text) { String::new() } else { text.to_owned() }
}
