//! Export: a vault's notes as plain files.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use soulfs_home::files::listing;
use soulfs_home::{Footprint, Home, PathRelation, paths};
use soulfs_host::{Privacy, Replacement};
use soulfs_stores::disk;
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

/// Writes each note, byte for byte and all from one snapshot, below `dir`, and gives their number.
///
/// If a file there has other bytes, nothing is written, unless `overwrite` is set.
pub fn export(home: &Home, vault: &VaultName, dir: &Path, overwrite: bool) -> Result<usize> {
    let dir = paths::absolute(dir)?;
    check_export(home, vault, &dir, overwrite)?;
    let failed = |path: &Path| {
        let action = format!("write {}", path.display());
        move |cause| Error::io(action, &cause)
    };
    disk::create_dir_durably(&dir).map_err(failed(&dir))?;
    let mut files: Vec<PathBuf> = Vec::new();
    home.vault().for_each_note(vault, |note| {
        let file = files.push_mut(dir.join(note.id.path()));
        // Renamed into place, so that a failure leaves the old bytes and a link is not written through.
        let write = || {
            fs::create_dir_all(file.parent().unwrap_or(&dir))?;
            Replacement::of(file, Privacy::Ordinary)?.holding(&note.bytes)?.put_in_place()
        };
        write().map_err(failed(file))
    })?;
    let with_folders =
        || Ok(files.iter().flat_map(|it| it.ancestors().take_while(|it| *it != dir)).map(Into::into).collect());
    disk::sync_many(&dir, files.len(), with_folders).map_err(failed(&dir))?;
    Ok(files.len())
}

/// Fails now for whatever would otherwise fail halfway, or write into the store.
fn check_export(home: &Home, vault: &VaultName, dir: &Path, overwrite: bool) -> Result<()> {
    let notes = home.vault().list(vault, "")?;
    let files: Vec<PathBuf> = notes.iter().map(|note| dir.join(note.id.path())).collect();
    let below = files.iter().flat_map(|file| file.ancestors().skip(1).take_while(|it| *it != dir));
    let footprint = Footprint::of(home.dir())?;
    // Every folder, since `dir` may lie above the store or hold a link into it.
    for folder in below.chain([dir]).collect::<BTreeSet<_>>() {
        let shown = folder.display();
        if footprint.path_relation(folder)? == Some(PathRelation::Inside) {
            let message = format!("{shown} is inside the store");
            return Err(Error::new(ErrorCode::InvalidPath, message, "export to a folder outside it"));
        } else if fs::symlink_metadata(folder).is_ok() && !folder.is_dir() {
            let hint = "move it away, or export to an empty folder";
            return Err(Error::new(ErrorCode::NotADirectory, format!("{shown} is not a folder"), hint));
        }
    }
    let mut in_the_way = Vec::new();
    for (note, file) in notes.iter().zip(&files) {
        let Ok(meta) = fs::symlink_metadata(file) else { continue };
        let same_bytes = || fs::read(file).is_ok_and(|it| Revision::of(&it) == note.revision);
        if meta.is_dir() {
            let hint = "move it away, or export to an empty folder";
            return Err(Error::new(ErrorCode::IsADirectory, format!("{} is a folder", file.display()), hint));
        } else if !(overwrite || (meta.is_file() && meta.len() == note.size && same_bytes())) {
            in_the_way.push(note.id.path().to_owned());
        }
    }
    if in_the_way.is_empty() {
        return Ok(());
    }
    let message = format!("{} already has other bytes in:{}", dir.display(), listing(&in_the_way));
    let hint = "export to an empty folder, or pass --force to replace these files";
    Err(Error::new(ErrorCode::AlreadyExists, message, hint).with("paths", in_the_way))
}
