//! What is left to do once a rewrite's rows are committed. It is written down first, so that whoever comes next can do it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use soulfs_vault::VaultName;
use soulfs_vault::storage::{Rewrite, Wait};
use soulfs_vfs::Result;

use super::failure::damaged;
use super::rows;
use super::store::StoreParts;
use crate::disk::{self, Lock, NameFailure};
use crate::git::ObjectId;

const FINISH: &str = "finish rewriting the store";

/// The file `rewrite.json`. It holds names and hashes, and nothing that was erased.
#[derive(Serialize, Deserialize)]
pub(super) struct AfterRewrite {
    /// The new history's last commit.
    tip: Option<String>,
    /// Each label, and its new commit.
    labels: Vec<(String, String)>,
    /// The files of the new history's packs. All others go.
    packs: Vec<String>,
    /// The vault whose name goes.
    gone: Option<VaultName>,
    /// Its new name, unless it is dropped.
    renamed_to: Option<VaultName>,
}

impl AfterRewrite {
    pub(super) fn new(
        rewrite: Rewrite<'_>,
        tip: Option<ObjectId>,
        labels: &[(String, ObjectId)],
        packs: Vec<String>,
    ) -> Self {
        let (gone, renamed_to) = match rewrite {
            Rewrite::Erase(_) => (None, None),
            Rewrite::Rename { from, to } => (Some(from.clone()), Some(to.clone())),
            Rewrite::Drop(vault) => (Some(vault.clone()), None),
        };
        let labels = labels.iter().map(|(label, commit)| (label.clone(), commit.to_string())).collect();
        Self { tip: tip.map(|tip| tip.to_string()), labels, packs, gone, renamed_to }
    }

    /// Writes it down. Until the result is dropped, nobody takes the rewrite for one that has died before its commit.
    pub(super) fn announce(&self, store: &StoreParts) -> Result<Lock> {
        let lock = store.lock_rewrite()?;
        disk::replace_durably(&store.rewrite_file(), serde_json::json!(self).to_string().as_bytes()).doing(FINISH)?;
        Ok(lock)
    }
}

impl StoreParts {
    fn rewrite_file(&self) -> PathBuf {
        self.dir.join("rewrite.json")
    }

    fn lock_rewrite(&self) -> Result<Lock> {
        self.lock_file(&self.dir.join("locks/rewrite"), Wait::Fully, "a rewrite")
    }

    /// Finishes a rewrite whose rows are committed, and forgets one whose rows are not. Each step can be repeated.
    pub(super) fn finish_rewrite(self: &Arc<Self>) -> Result<()> {
        if !self.rewrite_file().exists() {
            return Ok(());
        }
        let _lock = self.lock_rewrite()?;
        let Some(bytes) = disk::if_present(fs::read(self.rewrite_file())).doing(FINISH)? else { return Ok(()) };
        let unreadable = || damaged("rewrite.json cannot be read");
        let after: AfterRewrite = serde_json::from_slice(&bytes).map_err(|_| unreadable())?;
        let commit = |hex: &String| ObjectId::from_hex(hex.as_bytes()).map_err(|_| unreadable());
        let tip = after.tip.as_ref().map(commit).transpose()?;

        let db = self.db.read()?;
        let has_old_rows = after.gone.as_ref().map_or(Ok(0), |vault| rows::last_seq(&db, vault))? > 0;
        let is_committed = rows::sealed(&db)?.1 == tip && !has_old_rows;
        drop(db);
        if is_committed {
            self.db.sync_wal()?;
            if let Some(vault) = &after.gone {
                self.move_vault_files(vault, after.renamed_to.as_ref()).doing(FINISH)?;
            }
            let labels = after.labels.iter().map(|(label, hex)| Ok((label.clone(), commit(hex)?)));
            self.repo().keep_only(tip, &labels.collect::<Result<Vec<_>>>()?, &after.packs)?;
            self.shelf().drop_unused_bytes()?;
        }
        fs::remove_file(self.rewrite_file()).and_then(|()| disk::sync_dir(&self.dir)).doing(FINISH)
    }

    /// Moves what the vault `from` has on the disk to `to`, or else deletes it.
    fn move_vault_files(&self, from: &VaultName, to: Option<&VaultName>) -> std::io::Result<()> {
        let folders = |vault: &VaultName| {
            let [open, closed] = self.shelf().folders_of(vault);
            [self.notes_dir().join(vault.as_str()), open, closed]
        };
        let new_folders = to.map(folders);
        for (place, folder) in folders(from).iter().enumerate() {
            disk::move_or_delete_folder(folder, new_folders.as_ref().map(|folders| folders[place].as_path()))?;
        }
        clear_mark(&self.vault_lock_file(from))
    }
}

/// A writer that is waiting has the file open, so it is emptied before it goes.
fn clear_mark(lock_file: &Path) -> std::io::Result<()> {
    let Some(file) = disk::if_present(File::options().write(true).open(lock_file))? else { return Ok(()) };
    file.set_len(0)?;
    fs::remove_file(lock_file)
}
