//! Reading a note whose file is what is committed, as nearly every one is, in one statement and one hash.

use std::collections::HashMap;
use std::fs::File;
use std::sync::{Mutex, PoisonError};

use soulfs_vault::storage::Content;
use soulfs_vault::{Revision, VaultName};

use super::mark::Mark;
use super::{Store, rows};
use crate::disk;

const OPEN_MARKS: usize = 16;

/// The lock files of the vaults being read, kept open for their marks.
#[derive(Default)]
pub(super) struct Marks(Mutex<HashMap<VaultName, File>>);

impl Store {
    /// `None` for anything unusual, failures included, which the ordinary read then names.
    pub(super) fn read_unchanged(&self, vault: &VaultName, path: &str) -> Option<Content<'static>> {
        let mark = self.open_mark(vault).filter(|mark| mark.this_boot)?;
        let sql = "SELECT revision, (SELECT max(seq) FROM batches WHERE vault = ?1) FROM notes WHERE vault = ?1 AND path = ?2";
        let (revision, last) = self.db.with_idle_connection(|db| {
            let read = |row: &rusqlite::Row<'_>| Ok((Revision::from_digest(row.get(0)?), row.get::<_, u64>(1)?));
            rows::one(db, sql, [vault.as_str(), path], read).ok()?
        })?;
        let content = disk::look_at(&self.tree(vault).root().join(path)).ok()?.into_content()?;
        (mark.seq <= last && content.revision == revision).then_some(content)
    }

    fn open_mark(&self, vault: &VaultName) -> Option<Mark> {
        let mut files = self.marks.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !files.contains_key(vault) {
            if files.len() == OPEN_MARKS {
                files.clear();
            }
            files.insert(vault.clone(), File::open(self.vault_lock_file(vault)).ok()?);
        }
        Mark::read_from(files.get(vault)?).ok()
    }
}
