//! Writing to a folder store. With no journal to fall back on, a write yields to an editor that got there first.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use soulfs_vault::storage::{Batch, FileState, Origin, Write, Writer};
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result, locked};

use crate::disk::{self, Lock, NameFailure, NoteTree, SeenFile};

/// One name is enough under the vault's lock, and the next write clears what a killed one left.
const TEMPORARY: &str = ".soulfs-tmp";
/// Starts the name to which a note's file is displaced. The rest is the revisions that it may harmlessly have.
const SLOT: &str = ".soulfs-slot";
/// Starts the name under which a slot with any other bytes is kept.
pub(super) const RESCUED: &str = "saved-during-a-write";

/// The batches that this process has finished, by store, vault and request id. Nothing on the disk remembers them.
static FINISHED: Mutex<BTreeMap<(PathBuf, VaultName, String), Batch>> = Mutex::new(BTreeMap::new());

/// The holder of a vault's lock.
pub(super) struct FolderWriter {
    /// The vault's folder.
    pub(super) root: PathBuf,
    pub(super) vault: VaultName,
    pub(super) _lock: Lock,
}

impl Writer for FolderWriter {
    fn finished(&self, request_id: &str) -> Result<Option<Batch>> {
        Ok(locked(&FINISHED).get(&(self.root.clone(), self.vault.clone(), request_id.to_owned())).cloned())
    }

    fn apply(&mut self, origin: &Origin, writes: &[Write<'_>]) -> Result<Option<u64>> {
        self.write_files(writes).map_err(|error| match error.code() {
            ErrorCode::OutcomeUnknown => error.with("request_id", origin.request_id.as_str()),
            _ => error,
        })?;
        let batch = Batch { seq: None, origin: origin.clone(), changes: writes.iter().map(Write::written).collect() };
        locked(&FINISHED).insert((self.root.clone(), self.vault.clone(), origin.request_id.clone()), batch);
        Ok(None)
    }
}

impl FolderWriter {
    /// Several writes, other than the two halves of a move, come only from a migration, which verifies them.
    pub(super) fn write_files(&self, writes: &[Write<'_>]) -> Result<()> {
        let tree = NoteTree::at(&self.root);
        let temporary = tree.root().join(TEMPORARY);
        clear_leftovers(tree.root()).doing("write in the vault's folder")?;
        let touched = match writes {
            [a, b] if b.moved_from.as_ref() == Some(&a.path) => self.rename(&tree, a, b),
            [a, b] if a.moved_from.as_ref() == Some(&b.path) => self.rename(&tree, b, a),
            _ => writes.iter().map(|write| self.write(&tree, write, &temporary, writes.len() == 1)).collect(),
        };
        let touched = touched.inspect_err(|_| drop(clear_leftovers(tree.root())))?;
        let with_folders = || {
            let folders = touched.iter().flat_map(|file| tree.folders_above(file)).filter(|dir| *dir != tree.root());
            let files = touched.iter().map(PathBuf::as_path).filter(|_| writes.len() > 1);
            Ok(files.chain(folders).map(Path::to_owned).collect())
        };
        disk::sync_many(tree.root(), touched.len(), with_folders).map_err(|cause| {
            let message = format!("the note was written but may not be on the disk yet: {cause}");
            Error::new(ErrorCode::OutcomeUnknown, message, "check the disk, and read the note before writing again")
        })
    }

    /// Writes or removes one note's file by way of `temporary`, and gives that file.
    fn write(&self, tree: &NoteTree, write: &Write<'_>, temporary: &Path, sync: bool) -> Result<PathBuf> {
        let seen = self.look(tree, write)?;
        let harmless = [write.previous, write.revision()].into_iter().flatten();
        let slot = &tree.root().join(harmless.fold(SLOT.to_owned(), |name, revision| format!("{name}-{revision}")));
        let Some(content) = &write.content else {
            fs::rename(&seen.file, slot).doing("remove the note")?;
            if !is_undisturbed(slot, write.previous) {
                disk::rename_new(slot, &seen.file)
                    .or_else(|_| keep_beside(slot, &seen.file))
                    .doing("put an edit back")?;
                return Err(self.edited_meanwhile(write));
            }
            let _ = fs::remove_file(slot);
            tree.prune_above(&seen.file);
            return Ok(seen.file);
        };
        let staged = disk::stage(temporary, &content.bytes, seen.meta.as_ref()).doing("write the note")?;
        if sync {
            disk::sync(&staged).doing("write the note")?;
        }
        drop(staged);
        if write.previous.is_none() {
            let target = new_place(tree, &write.path)?;
            return self.claim(disk::rename_new(temporary, &target), write).map(|()| target);
        }
        fs::rename(temporary, slot).doing("write the note")?;
        if self.claim(disk::exchange(slot, &seen.file), write)? && !is_undisturbed(slot, write.previous) {
            disk::put_in_place(slot, &seen.file, true).doing("put an edit back")?;
            // A second save may have landed on our file in that instant.
            if !is_undisturbed(slot, Some(content.revision)) && slot.exists() {
                disk::put_in_place(slot, &seen.file, true).doing("put an edit back")?;
                keep_beside(slot, &seen.file).doing("put an edit back")?;
            }
            return Err(self.edited_meanwhile(write));
        }
        let _ = fs::remove_file(slot);
        Ok(seen.file)
    }

    /// Moves a note's file, and gives its old place and its new one.
    fn rename(&self, tree: &NoteTree, from: &Write<'_>, to: &Write<'_>) -> Result<Vec<PathBuf>> {
        if [(from, to), (to, from)].iter().any(|(outer, inner)| inner.path.starts_with(&format!("{}/", outer.path))) {
            let message = "this store cannot turn a note into a folder, or a folder into a note, in one move";
            return Err(Error::new(ErrorCode::UnsupportedCapability, message, "move it in two steps, by another name")
                .with("capability", "atomic_batch"));
        }
        let source = self.look(tree, from)?.file;
        self.look(tree, to)?;
        let target = new_place(tree, &to.path)?;
        let same_name = soulfs_vault::storage::fold(&from.path) == soulfs_vault::storage::fold(&to.path);
        let moved = match disk::rename_new(&source, &target) {
            // On a volume that ignores case, the file is in its own way.
            Err(error) if same_name && error.kind() == io::ErrorKind::AlreadyExists => disk::respell(&source, &target),
            other => other,
        };
        self.claim(moved, to)?;
        tree.prune_above(&source);
        Ok(vec![source, target])
    }

    /// Looks at the file that `write` is for, and refuses unless it is as the write expects.
    fn look(&self, tree: &NoteTree, write: &Write<'_>) -> Result<SeenFile> {
        tree.check_folder(disk::split_folder(&write.path).0, &|_| false)?;
        let seen = tree.observe(&write.path, write.previous.is_some()).reading("the note")?;
        tree.check_not_a_folder(&write.path, &seen)?;
        match seen.found {
            FileState::Unusable(why) => {
                let message = format!("{} is taken: {why}", self.vault.note(&write.path)?);
                Err(Error::new(ErrorCode::AlreadyExists, message, "choose another id, or move that file away"))
            }
            found if found.is(write.previous) => Ok(seen),
            _ => Err(self.edited_meanwhile(write)),
        }
    }

    /// Names the failure of a rename, which is a conflict if an editor has just made or removed the file.
    fn claim<T>(&self, renamed: io::Result<T>, write: &Write<'_>) -> Result<T> {
        match renamed {
            Err(error) if matches!(error.kind(), io::ErrorKind::AlreadyExists | io::ErrorKind::NotFound) => {
                Err(self.edited_meanwhile(write))
            }
            other => other.doing("write the note"),
        }
    }

    fn edited_meanwhile(&self, write: &Write<'_>) -> Error {
        let id = format!("soul://{}/{}", self.vault, write.path);
        let message = format!("another program saved {id} during this write, and its bytes were kept");
        Error::new(ErrorCode::RevisionConflict, message, "read the note and try again").with("id", id)
    }
}

/// Clears what a killed or failed write left, keeping anything that an editor may have saved.
fn clear_leftovers(root: &Path) -> io::Result<()> {
    disk::if_present(fs::remove_file(root.join(TEMPORARY)))?;
    for entry in disk::entries(root)? {
        let name = entry.file_name();
        let Some(harmless) = name.to_str().and_then(|name| name.strip_prefix(SLOT)) else { continue };
        let (slot, found) = (entry.path(), disk::look_at(&entry.path())?.found.revision());
        if found.is_some_and(|found| harmless.contains(&found.to_string())) && is_undisturbed(&slot, found) {
            fs::remove_file(slot)?;
        } else {
            keep_beside(&slot, &root.join(RESCUED))?;
        }
    }
    Ok(())
}

/// Where the file of a new note goes. Its folder is made, and an empty folder of its name is removed.
fn new_place(tree: &NoteTree, path: &str) -> Result<PathBuf> {
    let (folder, name) = disk::split_folder(path);
    let target = tree.make_folder(folder).doing("make the note's folder")?.join(name);
    let _ = fs::remove_dir(&target);
    Ok(target)
}

/// Whether a displaced file holds `expected`, with no editor still about to write into it.
fn is_undisturbed(displaced: &Path, expected: Option<Revision>) -> bool {
    // An `open` that had found the file just before it was displaced takes a moment to show.
    std::thread::yield_now();
    for _ in 0..50 {
        if soulfs_platform::has_writer(displaced) != Some(true) {
            return disk::look_at(displaced).is_ok_and(|seen| seen.found.is(expected));
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    false
}

/// Keeps a displaced file under a free name beside `place`.
fn keep_beside(displaced: &Path, place: &Path) -> io::Result<()> {
    disk::shove_aside(displaced, place).map(drop)
}
