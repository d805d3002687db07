//! Looking through every file of the home and of its stores, whatever it is for, so that none is passed over in silence.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::Value;
use soulfs_home::{StoreKind, copies, files};
use soulfs_operations::Redaction;
use soulfs_stores::disk::{Lock, if_present};
use soulfs_vault::storage::Wait;
use soulfs_vault::{Erasure, NoteId, Revision, limits};
use soulfs_vfs::{Error, Result, decode_text};

use super::Redacting;
use super::stores::KeptStore;

/// The home's folders in which soulfs keeps records, as JSON or lines of it. Any other file that holds the text is named.
const RECORDS: [&str; 9] =
    ["agents", "changes", "folders", "gate", "imports", "relays", "retired", "runs", "secrets/sync"];
/// These are searched and erased through SQLite or git, or removed whole. Opening a database in any other way would drop this process's locks.
const OPAQUE: [&str; 8] = [
    "state.db",
    "state.db-wal",
    "state.db-shm",
    "history.git",
    "damaged",
    "history.db",
    "history.db-wal",
    "mirror.git",
];
/// A larger file is named as one that was not searched.
const LARGEST_SEARCHED: u64 = 16 * limits::NOTE_BYTES as u64;

/// Whether the file at `path` holds what is erased.
pub(super) fn holds(erasure: &Erasure, path: &Path) -> bool {
    path.is_file() && fs::read(path).is_ok_and(|bytes| erasure.in_file(&bytes).is_some())
}

/// The files of the home that lie in none of its stores.
pub(super) fn visit_home(redacting: &Redacting<'_>, erase: bool, found: &mut Redaction) -> Result<()> {
    let (home, erasure) = (redacting.home.dir(), &redacting.erasure);
    let stores: Vec<_> = redacting.stores.iter().filter_map(|store| folder_of(redacting, store)).collect();
    let (copy_folders, mut copies_holding_it) = (copies::folders(home)?, 0);
    let is_skipped = |path: &Path| stores.iter().any(|store| store == path) || is_opaque(path);
    for file in files_below(home, &is_skipped)? {
        let name = file.strip_prefix(home).unwrap_or(&file);
        let shown = |why: &str| redacting.shown(format!("{} in the home{why}", name.display()));
        if copy_folders.iter().any(|folder| file.starts_with(folder)) {
            copies_holding_it += usize::from(holds(erasure, &file));
        } else if RECORDS.iter().any(|folder| name.starts_with(folder)) {
            if visit_record(erasure, &file, erase)? {
                found.places.push(shown(""));
            }
        } else if holds(erasure, &file) {
            found.unreached.push(shown(": a setting or a file of your own, so change it yourself"));
        }
    }
    if copies_holding_it > 0 {
        found
            .places
            .push(format!("bundles, caches and the search index: {}", super::counted(copies_holding_it, "file")));
    }
    Ok(())
}

/// Says whether the record in `file` holds the text.
fn visit_record(erasure: &Erasure, file: &Path, erase: bool) -> Result<bool> {
    let erased = || Ok::<_, Error>(files::read(file)?.and_then(|bytes| erased_record(erasure, &bytes)));
    let holds_it = erased()?.is_some();
    if holds_it && erase {
        // The gate writes its files under this lock.
        let folder = File::open(file.parent().unwrap_or(file)).map_err(|cause| Error::io("lock a record", &cause))?;
        let _lock = Lock::exclusive(folder, Wait::Fully, "a folder of records")?;
        erased()?.map(|bytes| files::write(file, bytes)).transpose()?;
    }
    Ok(holds_it)
}

/// Only the texts in JSON are changed, so that it can still be read.
fn erased_record(erasure: &Erasure, bytes: &[u8]) -> Option<Vec<u8>> {
    let erased_part = |part: &[u8]| match serde_json::from_slice::<Value>(part) {
        Ok(mut value) => erasure.in_json(&mut value).then(|| format!("{value}\n").into_bytes()),
        Err(_) => erasure.in_file(part),
    };
    if serde_json::from_slice::<Value>(bytes).is_ok() {
        return erased_part(bytes);
    }
    let lines = bytes.split_inclusive(|byte| *byte == b'\n');
    let erased: Vec<u8> = lines.flat_map(|line| erased_part(line).unwrap_or_else(|| line.to_vec())).collect();
    (erased != bytes).then_some(erased)
}

/// The files of a local store that are not its committed notes: held and displaced files, attachments and strays.
pub(super) fn visit_store(
    redacting: &Redacting<'_>,
    store: &KeptStore,
    erase: bool,
    found: &mut Redaction,
) -> Result<()> {
    let (home, erasure) = (redacting.home.dir(), &redacting.erasure);
    let (Some(dir), Some(notes)) = (folder_of(redacting, store), store.location.notes_dir(home)) else { return Ok(()) };
    let index = store.location.index_dir(home);
    let is_skipped = |path: &Path| path == index || path == notes || (path.parent() == Some(&dir) && is_opaque(path));
    let own_files = if store.location.kind == StoreKind::Delta { files_below(&dir, &is_skipped)? } else { Vec::new() };
    let in_store = store.in_words(redacting.home);
    // The rewrite erases these.
    let holding_it = own_files.iter().filter(|file| holds(erasure, file)).count();
    if holding_it > 0 {
        found
            .places
            .push(format!("the store's own copies of earlier files{in_store}: {}", super::counted(holding_it, "file")));
    }
    for file in files_below(&notes, &|_| false)? {
        let name = file.strip_prefix(&notes).unwrap_or(&file).to_string_lossy();
        let shown = |why: &str| redacting.shown(format!("the file {name}{in_store}{why}"));
        if fs::metadata(&file).is_ok_and(|meta| meta.len() > LARGEST_SEARCHED) {
            found.unreached.push(shown(": it is too large to be searched"));
            continue;
        }
        let (Some(bytes), id) = (files::read(&file)?, NoteId::new(&format!("soul://{name}")).ok()) else { continue };
        let erased = match &id {
            Some(id) => erasure.in_unrecorded(id.vault(), id.path(), &bytes),
            None => erasure.in_file(&bytes),
        };
        let is_committed = || {
            id.as_ref().and_then(|id| store.vault.stat(id).ok()).is_some_and(|it| it.revision == Revision::of(&bytes))
        };
        match erased {
            None if id.is_none() && erasure.in_file(name.as_bytes()).is_some() => {
                found.unreached.push(shown(": its name"))
            }
            None => {}
            Some(_) if is_committed() => {}
            Some(_) if id.is_none() && (bytes.contains(&0) || decode_text(&bytes).is_err()) => {
                found.unreached.push(shown(": it is not text, so a marker would break it"));
            }
            Some(erased) if erase => files::write(&file, erased)?,
            Some(_) => found.places.push(shown("")),
        }
    }
    if store.location.kind == StoreKind::Folder && notes.join(".git").exists() {
        found.unreached.push(format!("your own git repository in the store's folder{in_store}"));
    }
    Ok(())
}

fn folder_of(redacting: &Redacting<'_>, store: &KeptStore) -> Option<PathBuf> {
    store.location.url.is_none().then(|| store.location.path(redacting.home.dir()))
}

fn is_opaque(path: &Path) -> bool {
    path.file_name().is_some_and(|name| OPAQUE.iter().any(|opaque| name == *opaque))
}

/// The regular files below `dir`. No link is followed, and no repository of the user's is entered.
fn files_below(dir: &Path, is_skipped: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let (mut files, mut waiting) = (Vec::new(), vec![dir.to_owned()]);
    while let Some(folder) = waiting.pop() {
        let failed = |cause| Error::io(format!("read {}", folder.display()), &cause);
        for entry in if_present(fs::read_dir(&folder)).map_err(failed)?.into_iter().flatten() {
            let entry = entry.map_err(failed)?;
            let (path, kind) = (entry.path(), entry.file_type().map_err(failed)?);
            if kind.is_dir() && !is_skipped(&path) && entry.file_name() != ".git" {
                waiting.push(path);
            } else if kind.is_file() && !is_skipped(&path) {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The manual's table of the home must have every file and folder, which `tests/cli/redact` checks.
    #[test]
    fn each_part_of_the_home_is_erased_or_holds_no_text_of_a_note() {
        let erased_otherwise = ["bundles", "secrets", "store"];
        let without_notes = ["record.toml", "policy.toml", "projects.json", "migration.json", "bin"];
        let manual = include_str!("../../../../docs/home.md");
        let table = manual.lines().skip_while(|line| !line.starts_with("| `")).take_while(|line| line.starts_with('|'));
        let parts: Vec<_> =
            table.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2)).collect();
        assert!(parts.len() > 10, "{parts:?}");
        for part in parts.into_iter().map(|part| part.trim_end_matches('/')) {
            let is_covered = RECORDS.iter().chain(&erased_otherwise).chain(&without_notes).any(|known| *known == part);
            assert!(is_covered, "say here what a redaction does to {part}");
        }
    }
}
