//! What the commands that unpack or patch files share.

use crate::interpreter::Shell;
use crate::tools::files::names::without_end_slashes;
use crate::{FileError, FileResult, Stat};

/// The folders that `name` spells out, the outermost first: `a` and `a/b` for `a/b/c`.
pub(super) fn parents(name: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let name = without_end_slashes(name);
    (1..name.len()).filter(|index| name[*index] == b'/').map(|index| &name[..index])
}

/// Makes the folders that are missing for a file called `name`.
pub(super) fn make_parents(shell: &mut Shell, name: &[u8]) -> FileResult<()> {
    let is_missing = |folder: &&[u8]| matches!(shell.stat(folder), Err(FileError::NotFound));
    let missing: Vec<&[u8]> = parents(name).rev().take_while(is_missing).collect();
    for folder in missing.into_iter().rev() {
        match shell.make_folder(folder) {
            Ok(()) | Err(FileError::Exists) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Passes over the failure to give a note a mode or a time, as the real tools do on a disk that keeps none.
pub(super) fn unless_not_kept(result: FileResult<()>) -> FileResult<()> {
    result.or_else(|error| if error == FileError::NotKept { Ok(()) } else { Err(error) })
}

/// Gives `name` the mode and the time in `stat`.
pub(super) fn copy_attributes(shell: &mut Shell, stat: &Stat, name: &[u8]) -> FileResult<()> {
    unless_not_kept(shell.set_mode(name, stat.mode))?;
    stat.modified.map_or(Ok(()), |time| unless_not_kept(shell.set_modified(name, time)))
}
