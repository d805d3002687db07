//! Export: a vault's notes as plain files.

use std::fs;
use std::path::{Path, PathBuf};

use soulfs_stores::disk;
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::import::listing;
use crate::{Door, Footprint, PathRelation, fence};

impl Door {
    /// Writes each note, byte for byte and all from one snapshot, below `dir`, and gives their number.
    ///
    /// If a file there has other bytes, nothing is written, unless `overwrite` is set.
    pub fn export(&self, vault: &VaultName, dir: &Path, overwrite: bool) -> Result<usize> {
        let dir = fence::absolute(dir)?;
        if Footprint::of(&self.home)?.path_relation(&dir)? == Some(PathRelation::Inside) {
            let message = format!("{} is inside the store", dir.display());
            return Err(Error::new(ErrorCode::InvalidPath, message, "export to a folder outside it"));
        }
        let mut in_the_way = Vec::new();
        for note in self.vault().list(vault, "")? {
            let file = dir.join(note.id.path());
            let same = |meta: fs::Metadata| {
                meta.is_file()
                    && meta.len() == note.size
                    && fs::read(&file).is_ok_and(|it| Revision::of(&it) == note.revision)
            };
            if !overwrite && fs::symlink_metadata(&file).is_ok_and(|meta| !same(meta)) {
                in_the_way.push(note.id.path().to_owned());
            }
        }
        if !in_the_way.is_empty() {
            let message = format!("{} already has other bytes in:{}", dir.display(), listing(&in_the_way));
            let hint = "export to an empty folder, or pass --force to replace these files";
            return Err(Error::new(ErrorCode::AlreadyExists, message, hint).with("paths", in_the_way));
        }
        let failed = |path: &Path| {
            let action = format!("write {}", path.display());
            move |cause| Error::io(action, &cause)
        };
        disk::create_dir_durably(&dir).map_err(failed(&dir))?;
        let mut files: Vec<PathBuf> = Vec::new();
        self.vault().for_each_note(vault, |note| {
            let file = files.push_mut(dir.join(note.id.path()));
            // Renamed into place, so that a failure leaves the old bytes and a link is not written through.
            let temporary = file.with_file_name(".soulfs-export");
            let written = fs::create_dir_all(file.parent().unwrap_or(&dir))
                .and_then(|()| fs::write(&temporary, &note.bytes))
                .and_then(|()| fs::rename(&temporary, &*file));
            written.inspect_err(|_| drop(fs::remove_file(&temporary))).map_err(failed(file))
        })?;
        let with_folders =
            || Ok(files.iter().flat_map(|it| it.ancestors().take_while(|it| *it != dir)).map(Into::into).collect());
        disk::sync_many(&dir, files.len(), with_folders).map_err(failed(&dir))?;
        Ok(files.len())
    }
}
