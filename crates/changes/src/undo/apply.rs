//! Making the disk hold what a plan wants.
//!
//! Every new file is first written beside its place, so a full disk or a closed folder stops the undo before it has
//! changed anything. What is left then is only removing, renaming and setting modes.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown, symlink};
use std::path::{Path, PathBuf};

use soulfs_vfs::{Error, ErrorCode};

use crate::calls::Author;
use crate::clock;
use crate::credit::Sitting;
use crate::entry::{self, Entry, EntryKind, stamp};
use crate::fault::{Fallible, Fault};
use crate::journal::Journal;
use crate::look::STAGED;
use crate::steps::{FileChange, Recorded, Step};

/// Records `changes`, which are in the order of their paths, as `step`, and makes them. Gives the step's id.
pub(super) fn apply(
    sitting: &mut Sitting<'_>,
    mut step: Step,
    author: &Author,
    changes: &[FileChange],
) -> Fallible<i64> {
    let journal = sitting.journal;
    let stamps = stamps_of(&journal.project.root, changes)?;
    step.time = clock::now();
    journal.put_step(&mut step)?;
    for change in changes {
        let author = Some(author.reader.clone());
        journal.add_change(&Recorded::plain(step.id, step.time, author, change.clone()))?;
    }
    sitting.look.announce_undo(step.id)?;

    let made = stage(journal, changes).and_then(|staged| {
        if stamps_of(&journal.project.root, changes)? != stamps {
            let message = "a file has changed while the undo was being prepared";
            return Err(Error::new(ErrorCode::RevisionConflict, message, "nothing was changed; run it again").into());
        }
        put_in_place(&journal.project.root, changes, &staged)
    });
    sitting.look.settle_undo()?;
    sitting.credit(None)?;
    // Also after a failure, since what was done must be known.
    journal.commit_durably()?;
    made.map(|()| step.id)
}

fn stamps_of(root: &Path, changes: &[FileChange]) -> io::Result<Vec<Option<i64>>> {
    changes.iter().map(|change| Ok(entry::metadata(&root.join(&change.path))?.as_ref().map(stamp))).collect()
}

fn is_folder(state: Option<Entry>) -> bool {
    state.is_some_and(|entry| entry.is_folder())
}

/// Whether the entry stays, and only gets another mode.
fn is_of_mode(FileChange { before, after, .. }: &FileChange) -> bool {
    before.map(|it| (it.kind(), it.content)) == after.map(|it| (it.kind(), it.content))
}

/// Writes each new file and link under a temporary name, in the nearest folder that is there and stays.
fn stage<'c>(journal: &Journal, changes: &'c [FileChange]) -> Fallible<HashMap<&'c Path, PathBuf>> {
    let root = &journal.project.root;
    let planned: HashMap<&Path, &FileChange> = changes.iter().map(|change| (&*change.path, change)).collect();
    let stays = |folder: &&Path| planned.get(folder).is_none_or(|it| is_folder(it.before) && is_folder(it.after));
    fs::create_dir_all(root)?;
    let mut staged = HashMap::new();
    for change in changes.iter().filter(|change| !is_of_mode(change)) {
        let Some((after, bytes)) = change.after.zip(journal.bytes_of(change.after)?) else { continue };
        let folder = change.path.ancestors().skip(1).find(stays).unwrap_or(Path::new(""));
        let temporary = root.join(folder).join(format!("{STAGED}{}-{}", std::process::id(), staged.len()));
        let replaced = change.before.filter(|before| before.kind() == EntryKind::File).map(|_| root.join(&change.path));
        let written = match after.kind() {
            EntryKind::Link => symlink(OsStr::from_bytes(&bytes), &temporary).map_err(Fault::from),
            _ => write_file(&temporary, &bytes, after, replaced.as_deref()),
        };
        written.map_err(|fault| failed(fault, &change.path, "nothing was changed"))?;
        staged.insert(&*change.path, temporary);
    }
    Ok(staged)
}

/// It takes the owner and the attributes of the file that it will replace.
fn write_file(path: &Path, bytes: &[u8], entry: Entry, replaced: Option<&Path>) -> Fallible<()> {
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    file.write_all(bytes)?;
    if let Some(old) = replaced.map(File::open).transpose()? {
        let meta = old.metadata()?;
        // Only root may give a file away.
        let _ = fchown(&file, Some(meta.uid()), Some(meta.gid()));
        soulfs_host::copy_attributes(&old, &file)?;
        soulfs_host::sync(&file)?;
    }
    Ok(file.set_permissions(Permissions::from_mode(entry.permissions()))?)
}

fn put_in_place(root: &Path, changes: &[FileChange], staged: &HashMap<&Path, PathBuf>) -> Fallible<()> {
    let attempt = |change: &FileChange, done: io::Result<()>| {
        done.map_err(|cause| {
            failed(cause.into(), &change.path, "part of the undo is done; once that is mended, run it again")
        })
    };
    // A file that takes a file's place does so in one step. All else that goes is removed first, children before parents.
    for change in changes.iter().rev().filter(|change| !is_of_mode(change)) {
        let path = root.join(&change.path);
        match change.before {
            Some(before) if before.is_folder() => attempt(change, fs::remove_dir(path))?,
            Some(_) if !staged.contains_key(&*change.path) => attempt(change, fs::remove_file(path))?,
            _ => {}
        }
    }
    for change in changes.iter().filter(|change| !is_of_mode(change)) {
        let path = root.join(&change.path);
        match (staged.get(&*change.path), change.after) {
            (Some(temporary), _) => attempt(change, fs::rename(temporary, path))?,
            // Its owner must be able to fill it.
            (None, Some(folder)) => {
                attempt(change, fs::DirBuilder::new().mode(folder.permissions() | 0o700).create(path))?
            }
            (None, None) => {}
        }
    }
    for change in changes.iter().rev().filter(|change| is_of_mode(change) || is_folder(change.after)) {
        let Some(after) = change.after else { continue };
        attempt(change, fs::set_permissions(root.join(&change.path), Permissions::from_mode(after.permissions())))?;
    }
    Ok(())
}

fn failed(fault: Fault, path: &Path, outcome: &str) -> Fault {
    let Fault::Disk(cause) = fault else { return fault };
    let error = Error::io(format!("put back {}", path.display()), &cause);
    Error::new(error.code(), error.message(), format!("{}; {outcome}", error.hint())).into()
}
