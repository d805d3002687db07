//! Looking at the server's notes. A listing is one moment, and a listed note is then read as it was at that moment.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use soulfs_vault::storage::{Content, Entry, Snapshot, Transport, Version, everything, fold, only_on_the_server};
use soulfs_vault::wire::Wire;
use soulfs_vault::{Note, NoteId, NoteStat, Revision, VaultName};
use soulfs_vfs::{ErrorCode, Glob, Result};

use super::cache::{Cache, Kept};
use super::http::target;
use super::server::Server;

pub(super) struct View {
    server: Arc<Server>,
    listed: RefCell<HashMap<NoteId, Revision>>,
}

impl View {
    pub(super) fn new(server: &Arc<Server>) -> Self {
        Self { server: Arc::clone(server), listed: RefCell::default() }
    }
}

fn note_target(route: &str, id: &NoteId) -> String {
    target(route, &[("id", Some(&id.to_string()))])
}

fn list_target(vault: &VaultName, glob: &Glob) -> String {
    target("notes", &[("vault", Some(vault.as_str())), ("filter", Some(glob.as_str()))])
}

/// Whether `path` is `name`, or lies below it, in any spelling.
fn is_at_or_below(path: &str, name: &str) -> bool {
    (fold(path) + "/").starts_with(&(fold(name) + "/"))
}

/// The server's answer about a spelling, worked out from the copy of the whole vault's listing.
fn listed_spelling(cache: &Cache, vault: &VaultName, name: &str) -> Option<Kept> {
    let Kept { answer, age } = cache.get(&list_target(vault, &everything()))?;
    let notes = Vec::<NoteStat>::from_wire(&answer["notes"])?;
    let path = notes.iter().map(|note| note.id.path()).find(|path| is_at_or_below(path, name))?;
    Some(Kept { answer: json!({ "path": path }), age })
}

/// The newest copy of a note, whether it was fetched alone or as part of an identity.
fn newest_copy(cache: &Cache, id: &NoteId, besides: Option<Kept>) -> Option<Kept> {
    let in_identities = cache.identities().into_iter().filter_map(|Kept { answer, age }| {
        let mut note = answer["documents"].as_array()?.iter().find(|it| it["id"] == id.to_wire())?.clone();
        note["size"] = note["text"].as_str()?.len().into();
        // One in another encoding has been decoded, and so fails this check.
        Note::from_wire(&note).map(|_| Kept { answer: note, age })
    });
    in_identities.chain(cache.get(&note_target("note", id))).chain(besides).min_by_key(|kept| kept.age)
}

fn content(note: Note) -> Content<'static> {
    Content { bytes: note.bytes.into(), revision: note.revision }
}

fn entry(stat: NoteStat) -> Entry {
    Entry { path: stat.id.path().to_owned(), revision: stat.revision, size: stat.size }
}

/// Turns the server's word that nothing is there into `None`.
fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    use ErrorCode::{InvalidNoteId, NoteNotFound, VaultNotFound};
    match result {
        Err(error) if matches!(error.code(), NoteNotFound | VaultNotFound | InvalidNoteId) => Ok(None),
        other => other.map(Some),
    }
}

impl Server {
    pub(super) fn note(&self, id: &NoteId) -> Result<Content<'static>> {
        let read = |answer: &Value| Note::from_wire(answer).filter(|note| note.id == *id);
        let gone = |cache: &Cache| cache.get(&note_target("stat", id)).filter(|kept| kept.answer.is_null());
        self.read_or(&note_target("note", id), read, |cache| newest_copy(cache, id, gone(cache)))
            .map(|(note, _)| content(note))
    }

    fn note_at(&self, id: &NoteId, revision: Revision) -> Result<Content<'static>> {
        let kept = self.cache.as_ref().and_then(|cache| Note::from_wire(&cache.get(&note_target("note", id))?.answer));
        if let Some(note) = kept.filter(|note| note.revision == revision) {
            self.cache.iter().for_each(|cache| cache.renew(&note_target("note", id)));
            return Ok(content(note));
        }
        match if_found(self.note(id))? {
            Some(current) if current.revision == revision => Ok(current),
            _ => self.read_revision(id, &revision.into()).map(content),
        }
    }
}

impl Snapshot for View {
    fn vaults(&self) -> Result<Vec<VaultName>> {
        self.server.read("vaults", |answer| Wire::from_wire(&answer["vaults"])).map(|(vaults, _)| vaults)
    }

    /// Offline, only a copy can say yes, and nothing can say no.
    fn has_vault(&self, vault: &VaultName) -> Result<bool> {
        let target = target("vault", &[("vault", Some(vault.as_str()))]);
        let names_it = |kept: &Kept| kept.answer["vaults"].as_array().is_some_and(|all| all.contains(&vault.to_wire()));
        let kept = |cache: &Cache| {
            cache.get(&target).or_else(|| cache.identities().into_iter().chain(cache.get("vaults")).find(names_it))
        };
        Ok(if_found(self.server.read_or(&target, |_| Some(()), kept))?.is_some())
    }

    fn list(&self, vault: &VaultName, glob: &Glob) -> Result<Vec<Entry>> {
        let of = |glob: &Glob| list_target(vault, glob);
        let kept =
            |cache: &Cache| [glob, &everything()].iter().filter_map(|it| cache.get(&of(it))).min_by_key(|it| it.age);
        let listing = self.server.read_or(&of(glob), |answer| Vec::<NoteStat>::from_wire(&answer["notes"]), kept);
        let mut notes = if_found(listing)?.map(|(notes, _)| notes).unwrap_or_default();
        notes.retain(|note| glob.matches(note.id.path()));
        self.listed.borrow_mut().extend(notes.iter().map(|note| (note.id.clone(), note.revision)));
        Ok(notes.into_iter().map(entry).collect())
    }

    fn children(&self, vault: &VaultName, folder: &str, after: &str, limit: usize) -> Result<Vec<String>> {
        let limit = limit.to_string();
        let query = [("vault", vault.as_str()), ("path", folder), ("after", after), ("count", &limit)];
        let target = target("folder", &query.map(|(name, value)| (name, Some(value))));
        self.server.read(&target, |answer| Wire::from_wire(&answer["names"])).map(|(names, _)| names)
    }

    fn count(&self, vault: &VaultName) -> Result<u64> {
        Ok(self.list(vault, &everything())?.len() as u64)
    }

    fn stat(&self, vault: &VaultName, path: &str) -> Result<Option<Entry>> {
        let Ok(id) = vault.note(path) else { return Ok(None) };
        let target = note_target("stat", &id);
        let stat = self.server.read_or(&target, NoteStat::from_wire, |it| newest_copy(it, &id, it.get(&target)));
        Ok(if_found(stat)?.map(|(stat, _)| entry(stat)))
    }

    fn read(&self, vault: &VaultName, path: &str) -> Result<Option<Content<'static>>> {
        let Ok(id) = vault.note(path) else { return Ok(None) };
        let Some(revision) = self.listed.borrow().get(&id).copied() else { return if_found(self.server.note(&id)) };
        match self.server.note_at(&id, revision) {
            // The server's files are the truth, and it keeps no others.
            Err(error) if error.code() == ErrorCode::UnsupportedCapability => if_found(self.server.note(&id)),
            other => other.map(Some),
        }
    }

    fn find_folded(&self, vault: &VaultName, name: &str, skipped: &dyn Fn(&str) -> bool) -> Result<Option<String>> {
        let target = target("spelling", &[("vault", Some(vault.as_str())), ("name", Some(name))]);
        let read = |answer: &Value| Option::<String>::from_wire(answer.get("path")?);
        let kept = |cache: &Cache| {
            cache.get(&target).into_iter().chain(listed_spelling(cache, vault, name)).min_by_key(|it| it.age)
        };
        let found = if_found(self.server.read_or(&target, read, kept))?;
        match found.and_then(|(path, _)| path) {
            Some(path) if skipped(&path) => {
                let mut paths = self.list(vault, &everything())?.into_iter().map(|entry| entry.path);
                Ok(paths.find(|path| is_at_or_below(path, name) && !skipped(path)))
            }
            found => Ok(found),
        }
    }

    fn versions(&self, _vault: &VaultName, _path: &str, _before: u64, _limit: usize) -> Result<Vec<Version>> {
        Err(only_on_the_server())
    }
}
