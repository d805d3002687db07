//! One vault in memory. On a real store the fuzzer would spend nearly all its time on making writes durable.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use soulfs_door::vfs::Glob;
use soulfs_door::{Capabilities, Capability, Result, VaultName};
use soulfs_vault::storage::{Batch, Content, Entry, Origin, Snapshot, Storage, Wait, Write, Writer, fold};

#[derive(Clone, Default)]
pub(crate) struct Memory(Arc<Mutex<BTreeMap<String, Content<'static>>>>);

impl Memory {
    pub(crate) fn put(&self, path: &str, text: &str) {
        self.0.lock().unwrap().insert(path.to_owned(), Content::new(text.as_bytes().to_vec()));
    }

    fn paths(&self) -> Vec<String> {
        self.0.lock().unwrap().keys().cloned().collect()
    }
}

impl Storage for Memory {
    fn capabilities(&self) -> Capabilities {
        Capabilities::of(&[Capability::AtomicBatch])
    }

    fn snapshot(&self) -> Result<Box<dyn Snapshot>> {
        Ok(Box::new(self.clone()))
    }

    fn create_vault(&self, _: &VaultName) -> Result<()> {
        Ok(())
    }

    fn lock(&self, _: &VaultName, _: Wait) -> Result<Box<dyn Writer>> {
        Ok(Box::new(self.clone()))
    }
}

impl Snapshot for Memory {
    fn vaults(&self) -> Result<Vec<VaultName>> {
        Ok(vec!["ada".parse()?])
    }

    fn has_vault(&self, vault: &VaultName) -> Result<bool> {
        Ok(vault.as_str() == "ada")
    }

    fn list(&self, vault: &VaultName, glob: &Glob) -> Result<Vec<Entry>> {
        self.paths().iter().filter(|it| glob.matches(it)).filter_map(|it| self.stat(vault, it).transpose()).collect()
    }

    fn children(&self, _: &VaultName, _: &str, _: &str, _: usize) -> Result<Vec<String>> {
        unreachable!("no fuzz target pages through a folder")
    }

    fn count(&self, _: &VaultName) -> Result<u64> {
        Ok(self.paths().len() as u64)
    }

    fn stat(&self, vault: &VaultName, path: &str) -> Result<Option<Entry>> {
        let entry =
            |it: Content<'_>| Entry { path: path.to_owned(), revision: it.revision, size: it.bytes.len() as u64 };
        Ok(self.read(vault, path)?.map(entry))
    }

    fn read(&self, vault: &VaultName, path: &str) -> Result<Option<Content<'static>>> {
        Ok(self.0.lock().unwrap().get(path).filter(|_| vault.as_str() == "ada").cloned())
    }

    fn find_folded(&self, _: &VaultName, name: &str, skipped: &dyn Fn(&str) -> bool) -> Result<Option<String>> {
        let folder = format!("{}/", fold(name));
        Ok(self.paths().into_iter().find(|path| format!("{}/", fold(path)).starts_with(&folder) && !skipped(path)))
    }
}

impl Writer for Memory {
    fn finished(&self, _: &str) -> Result<Option<Batch>> {
        Ok(None)
    }

    fn apply(&mut self, _: &Origin, writes: &[Write<'_>]) -> Result<Option<u64>> {
        for Write { path, content, .. } in writes {
            match content {
                Some(content) => self.put(path, str::from_utf8(&content.bytes).unwrap()),
                None => drop(self.0.lock().unwrap().remove(path)),
            }
        }
        Ok(None)
    }
}
