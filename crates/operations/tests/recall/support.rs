//! A store with one vault, whose index is opened anew for each call, as a new process would open it.

use std::path::PathBuf;
use std::sync::Arc;

use soulfs_operations::{Caller, Layer, Operation, Recall, Recalled, Search, Site};
use soulfs_search::{Index, SearchQuery};
use soulfs_stores::{DeltaStore, FolderStore};
use soulfs_vault::{Change, Expect, Identity, NoteId, Request, Vault};
use soulfs_vfs::Result;
use tempfile::TempDir;

pub(crate) struct Notes {
    dir: TempDir,
    pub(crate) vault: Vault,
}

pub(crate) fn id(path: &str) -> NoteId {
    format!("soul://ada/{path}").parse().unwrap()
}

pub(crate) fn about(prompt: &str) -> Recall {
    Recall { prompt: prompt.to_owned(), ..Recall::default() }
}

impl Notes {
    pub(crate) fn with(notes: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        let dir = TempDir::new().unwrap();
        DeltaStore::create(dir.path()).unwrap();
        let store = DeltaStore::open(dir.path(), Default::default()).unwrap();
        let made = Self { dir, vault: Vault::new(Arc::new(store), Default::default()) };
        made.vault.create_vault(&"ada".parse().unwrap()).unwrap();
        made.write(notes);
        made
    }

    /// An empty vault in a store that keeps no events.
    pub(crate) fn in_folder() -> Self {
        let dir = TempDir::new().unwrap();
        let notes_dir = DeltaStore::notes_dir(dir.path());
        std::fs::create_dir_all(notes_dir.join("ada")).unwrap();
        Self { dir, vault: Vault::new(Arc::new(FolderStore::open(&notes_dir)), Default::default()) }
    }

    pub(crate) fn write(&self, notes: &[(impl AsRef<str>, impl AsRef<str>)]) {
        let put = |path: &str, text: &str| Change::put(id(path), text).expecting(Expect::Any);
        let changes: Vec<_> = notes.iter().map(|(path, text)| put(path.as_ref(), text.as_ref())).collect();
        self.vault.write_batch(&Request::new("test").unwrap(), &changes).unwrap();
    }

    pub(crate) fn file(&self, path: &str) -> PathBuf {
        DeltaStore::notes_dir(self.dir.path()).join("ada").join(path)
    }

    pub(crate) fn index_dir(&self) -> PathBuf {
        self.dir.path().join("index")
    }

    pub(crate) fn run<O: Operation>(&self, operation: O) -> O::Answer {
        Layer::new(self, &self.vault, Caller::Owner).run(operation).unwrap()
    }

    /// What follows an answer that is behind.
    pub(crate) fn catch_up(&self) {
        self.run(Search::from(SearchQuery::new("")));
    }

    /// The texts that are recalled for a prompt, by an index that must not be behind.
    #[track_caller]
    pub(crate) fn texts(&self, prompt: &str) -> Vec<String> {
        let Recalled { passages, is_behind } = self.run(about(prompt));
        assert!(!is_behind);
        passages.into_iter().map(|passage| passage.text).collect()
    }

    /// The paths of the passages that are recalled.
    pub(crate) fn paths(&self, recall: Recall) -> Vec<String> {
        self.run(recall).passages.iter().map(|passage| passage.id.path().to_owned()).collect()
    }
}

impl Site for Notes {
    fn index(&self) -> Result<Arc<Index>> {
        Ok(Arc::new(Index::new(self.index_dir())))
    }

    fn notes_dir(&self) -> Result<Option<PathBuf>> {
        Ok(None)
    }

    fn old_roots(&self, _: &Identity) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}
