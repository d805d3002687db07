//! One vault in memory, and its index. This crate may not use the real stores, even in its tests.

use std::collections::BTreeMap;
use std::sync::Arc;

use soulfs_search::{Index, RecallQuery};
use soulfs_vault::storage::{Content, Entry, Snapshot, Storage, Wait, Writer};
use soulfs_vault::{Capabilities, Vault, VaultName};
use soulfs_vfs::{Glob, Result};
use tempfile::TempDir;

pub(crate) struct Notes {
    vault: Vault,
    index: Index,
    _index_dir: TempDir,
}

fn vault_name() -> VaultName {
    "ada".parse().unwrap()
}

impl Notes {
    /// Each note is a path and a text.
    pub(crate) fn with(notes: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        let mut contents = BTreeMap::new();
        for (path, text) in notes {
            contents.insert(path.as_ref().to_owned(), Content::new(text.as_ref().as_bytes().to_vec()));
        }
        let vault = Vault::new(Arc::new(FixedStore(Arc::new(contents))), Default::default());
        let index_dir = TempDir::new().unwrap();
        Self { vault, index: Index::new(index_dir.path().to_owned()), _index_dir: index_dir }
    }

    /// The paths of the passages that are recalled for a prompt, by an index that must not be behind.
    pub(crate) fn recall(&self, prompt: &str) -> Vec<String> {
        let query = RecallQuery { prompt: prompt.to_owned(), vaults: vec![vault_name()], ..RecallQuery::default() };
        let recalled = self.index.recall(&self.vault, &query, &|_| true).unwrap();
        assert!(!recalled.is_behind);
        recalled.passages.iter().map(|passage| passage.id.path().to_owned()).collect()
    }
}

/// Notes that never change, by their paths.
#[derive(Clone)]
struct FixedStore(Arc<BTreeMap<String, Content<'static>>>);

fn entry(path: &str, content: &Content<'_>) -> Entry {
    Entry { path: path.to_owned(), revision: content.revision, size: content.bytes.len() as u64 }
}

impl Storage for FixedStore {
    fn capabilities(&self) -> Capabilities {
        Capabilities::of(&[])
    }

    fn snapshot(&self) -> Result<Box<dyn Snapshot>> {
        Ok(Box::new(self.clone()))
    }

    fn create_vault(&self, _: &VaultName) -> Result<()> {
        unreachable!("recall does not write")
    }

    fn lock(&self, _: &VaultName, _: Wait) -> Result<Box<dyn Writer>> {
        unreachable!("recall does not write")
    }
}

impl Snapshot for FixedStore {
    fn vaults(&self) -> Result<Vec<VaultName>> {
        Ok(vec![vault_name()])
    }

    fn has_vault(&self, vault: &VaultName) -> Result<bool> {
        Ok(*vault == vault_name())
    }

    fn list(&self, _: &VaultName, glob: &Glob) -> Result<Vec<Entry>> {
        let matching = self.0.iter().filter(|(path, _)| glob.matches(path));
        Ok(matching.map(|(path, content)| entry(path, content)).collect())
    }

    fn children(&self, _: &VaultName, _: &str, _: &str, _: usize) -> Result<Vec<String>> {
        unreachable!("recall does not page through a folder")
    }

    fn count(&self, _: &VaultName) -> Result<u64> {
        Ok(self.0.len() as u64)
    }

    fn stat(&self, _: &VaultName, path: &str) -> Result<Option<Entry>> {
        Ok(self.0.get(path).map(|content| entry(path, content)))
    }

    fn read(&self, _: &VaultName, path: &str) -> Result<Option<Content<'static>>> {
        Ok(self.0.get(path).cloned())
    }

    fn find_folded(&self, _: &VaultName, _: &str, _: &dyn Fn(&str) -> bool) -> Result<Option<String>> {
        unreachable!("recall does not write")
    }
}
