//! Looking at the server's notes. A listing is one moment, and a listed note is then read as it was at that moment.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use soulfs_vault::messages::ReadNote;
use soulfs_vault::storage::{Content, Entry, Snapshot, Version, everything, fold, only_on_the_server};
use soulfs_vault::{Note, NoteId, NoteStat, Revision, VaultName};
use soulfs_vfs::{ErrorCode, Glob, Result};

use super::cache::{Cache, CachedAnswer};
use super::server::Server;
use super::target::target_of;
use crate::notes::{FindSpelling, FindVault, ListFolder, ListNotes, ListVaults, Notes, StatNote};

pub(super) struct View {
    server: Arc<Server>,
    listed: RefCell<HashMap<NoteId, Revision>>,
}

impl View {
    pub(super) fn new(server: &Arc<Server>) -> Self {
        Self { server: Arc::clone(server), listed: RefCell::default() }
    }
}

fn reading(id: &NoteId) -> ReadNote {
    ReadNote { id: id.clone(), rev: None }
}

fn listing(vault: &VaultName, glob: &Glob) -> ListNotes {
    ListNotes { vault: vault.clone(), filter: glob.as_str().to_owned() }
}

/// Whether `path` is `name`, or lies below it, in any spelling.
fn is_at_or_below(path: &str, name: &str) -> bool {
    (fold(path) + "/").starts_with(&(fold(name) + "/"))
}

/// The server's answer about a spelling, worked out from the copy of the whole vault's listing.
fn listed_spelling(cache: &Cache, vault: &VaultName, name: &str) -> Option<CachedAnswer> {
    let CachedAnswer { answer, age } = cache.get(&target_of(&listing(vault, &everything())))?;
    let notes = Notes::deserialize(answer).ok()?.notes;
    let path = notes.iter().map(|note| note.id.path()).find(|path| is_at_or_below(path, name))?;
    Some(CachedAnswer { answer: json!({ "path": path }), age })
}

/// The newest copy of a note, whether it was fetched alone or as part of an identity.
fn newest_copy(cache: &Cache, id: &NoteId, besides: Option<CachedAnswer>) -> Option<CachedAnswer> {
    let in_identities = cache.identities().into_iter().filter_map(|CachedAnswer { answer, age }| {
        let mut note = answer["documents"].as_array()?.iter().find(|it| it["id"] == id.to_string())?.clone();
        note["size"] = note["text"].as_str()?.len().into();
        // One in another encoding has been decoded, and so fails this check.
        Note::deserialize(&note).is_ok().then_some(CachedAnswer { answer: note, age })
    });
    in_identities.chain(cache.get(&target_of(&reading(id)))).chain(besides).min_by_key(|kept| kept.age)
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
        let stat = target_of(&StatNote { id: id.clone() });
        let gone = |cache: &Cache| cache.get(&stat).filter(|kept| kept.answer.is_null());
        self.answer_or_copy(&reading(id), |cache| newest_copy(cache, id, gone(cache))).map(content)
    }

    fn note_at(&self, id: &NoteId, revision: Revision) -> Result<Content<'static>> {
        let target = target_of(&reading(id));
        let kept = self.cache.as_ref().and_then(|cache| Note::deserialize(cache.get(&target)?.answer).ok());
        if let Some(note) = kept.filter(|note| note.revision == revision) {
            self.cache.iter().for_each(|cache| cache.renew(&target));
            return Ok(content(note));
        }
        match if_found(self.note(id))? {
            Some(current) if current.revision == revision => Ok(current),
            _ => self.as_remote().send(&ReadNote { id: id.clone(), rev: Some(revision.into()) }).map(content),
        }
    }
}

impl Snapshot for View {
    fn vaults(&self) -> Result<Vec<VaultName>> {
        Ok(self.server.as_remote().send(&ListVaults {})?.vaults)
    }

    /// Offline, only a copy can say yes, and nothing can say no.
    fn has_vault(&self, vault: &VaultName) -> Result<bool> {
        let question = FindVault { vault: vault.clone() };
        let names_it =
            |kept: &CachedAnswer| kept.answer["vaults"].as_array().is_some_and(|all| all.contains(&json!(vault)));
        let in_a_list = |cache: &Cache| {
            let list = cache.identities().into_iter().chain(cache.get(&target_of(&ListVaults {}))).find(names_it)?;
            Some(CachedAnswer { answer: json!({ "vault": vault }), age: list.age })
        };
        let kept = |cache: &Cache| cache.get(&target_of(&question)).or_else(|| in_a_list(cache));
        Ok(if_found(self.server.answer_or_copy(&question, kept))?.is_some())
    }

    fn list(&self, vault: &VaultName, glob: &Glob) -> Result<Vec<Entry>> {
        let kept = |cache: &Cache| {
            let copy_of = |glob: &Glob| cache.get(&target_of(&listing(vault, glob)));
            [glob, &everything()].into_iter().filter_map(copy_of).min_by_key(|kept| kept.age)
        };
        let answer = if_found(self.server.answer_or_copy(&listing(vault, glob), kept))?;
        let mut notes = answer.map(|answer| answer.notes).unwrap_or_default();
        notes.retain(|note| glob.matches(note.id.path()));
        self.listed.borrow_mut().extend(notes.iter().map(|note| (note.id.clone(), note.revision)));
        Ok(notes.into_iter().map(entry).collect())
    }

    fn children(&self, vault: &VaultName, folder: &str, after: &str, limit: usize) -> Result<Vec<String>> {
        let page = ListFolder { vault: vault.clone(), path: folder.into(), after: after.into(), count: Some(limit) };
        Ok(self.server.as_remote().send(&page)?.names)
    }

    fn count(&self, vault: &VaultName) -> Result<u64> {
        Ok(self.list(vault, &everything())?.len() as u64)
    }

    fn stat(&self, vault: &VaultName, path: &str) -> Result<Option<Entry>> {
        let Ok(id) = vault.note(path) else { return Ok(None) };
        let question = StatNote { id };
        let kept = |cache: &Cache| newest_copy(cache, &question.id, cache.get(&target_of(&question)));
        Ok(if_found(self.server.answer_or_copy(&question, kept))?.map(entry))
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
        let question = FindSpelling { vault: vault.clone(), name: name.to_owned() };
        let kept = |cache: &Cache| {
            let copies = [cache.get(&target_of(&question)), listed_spelling(cache, vault, name)];
            copies.into_iter().flatten().min_by_key(|kept| kept.age)
        };
        let found = if_found(self.server.answer_or_copy(&question, kept))?;
        match found.and_then(|spelling| spelling.path) {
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
