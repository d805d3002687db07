//! Reading a note whose file is what is committed, as nearly every one is, in one statement and one hash.
//!
//! A process that keeps a writable connection, as the MCP server does, reads an unchanged note in one statement, which
//! is its own snapshot. It reads the mark, asks for the note's revision and the vault's last batch, and hashes the
//! file. It takes the ordinary way, which names any fault, unless the mark is of this boot and not ahead of that batch,
//! `state.db` is still the file that it opened, and the hash matches.

use std::fs::File;

use soulfs_vault::storage::Content;
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::locked;

use super::mark::Mark;
use super::query;
use super::store::StoreParts;
use crate::disk;

const OPEN_MARKS: usize = 16;

impl StoreParts {
    /// A note's bytes. `None` for anything unusual, failures included, which the ordinary read then names.
    pub(super) fn read_unchanged(&self, vault: &VaultName, path: &str) -> Option<Content<'static>> {
        let mark = self.open_mark(vault).filter(|mark| mark.this_boot)?;
        let sql = "SELECT revision, (SELECT max(seq) FROM batches WHERE vault = ?1) FROM notes WHERE vault = ?1 AND path = ?2";
        let (revision, last): (_, u64) = self
            .db
            .with_idle_connection(|db| query::one(db, sql, [vault.as_str(), path], |row| row.try_into()).ok()?)?;
        let content = disk::look_at(&self.tree(vault).root().join(path)).ok()?.into_content()?;
        (mark.seq <= last && content.revision == Revision::from_digest(revision)).then_some(content)
    }

    fn open_mark(&self, vault: &VaultName) -> Option<Mark> {
        let mut files = locked(&self.open_marks);
        if !files.contains_key(vault) {
            if files.len() == OPEN_MARKS {
                files.clear();
            }
            files.insert(vault.clone(), File::open(self.vault_lock_file(vault)).ok()?);
        }
        Mark::read_from(files.get(vault)?).ok()
    }
}
