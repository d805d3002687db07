//! Putting a file in place without destroying a save that an editor makes at that moment.
//!
//! Checking and then renaming loses such a save. Exchanging the two names keeps it, to be looked at afterwards.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::if_present;

/// Writes the file that is to replace one with the metadata `like`, keeping its mode and, if allowed, its owner.
pub(crate) fn stage(staged: &Path, bytes: &[u8], like: Option<&Metadata>) -> io::Result<File> {
    let mut file = File::create(staged)?;
    if let Some(like) = like.filter(|like| like.is_file()) {
        let own = file.metadata()?;
        if (own.uid(), own.gid()) != (like.uid(), like.gid()) {
            let _ = std::os::unix::fs::fchown(&file, Some(like.uid()), Some(like.gid()));
        }
        if own.permissions() != like.permissions() {
            file.set_permissions(like.permissions())?;
        }
    }
    file.write_all(bytes)?;
    Ok(file)
}

/// Whether a rename failed only because the volume does not know its flag.
fn volume_cannot(errno: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP].contains(&errno)
}

/// Renames, failing with `AlreadyExists` rather than replace anything.
pub(crate) fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        Err(errno) if volume_cannot(errno) => match if_present(fs::symlink_metadata(to))? {
            Some(_) => Err(io::ErrorKind::AlreadyExists.into()),
            None => fs::rename(from, to),
        },
        other => Ok(other?),
    }
}

/// Renames `from` to `to`, which its volume takes for the same name.
pub(crate) fn respell(from: &Path, to: &Path) -> io::Result<()> {
    let is_listed = |entry: &fs::DirEntry| Some(&*entry.file_name()) == to.file_name();
    if fs::rename(from, to).is_ok() && super::entries(to.parent().unwrap_or(to))?.iter().any(is_listed) {
        return Ok(());
    }
    // Linux sees one file on both sides, and does nothing.
    let between = shove_aside(from, to)?;
    rename_new(&between, to).inspect_err(|_| drop(rename_new(&between, from)))
}

/// Swaps the two names, and says whether it could. Where the volume cannot, `staged` simply replaces `target`.
pub(crate) fn exchange(staged: &Path, target: &Path) -> io::Result<bool> {
    match renameat_with(CWD, staged, CWD, target, RenameFlags::EXCHANGE) {
        Err(errno) if volume_cannot(errno) => fs::rename(staged, target).map(|()| false),
        other => Ok(other.map(|()| true)?),
    }
}

/// Moves `staged` to `target`, and says whether something was there and now has the name `staged`.
pub(crate) fn put_in_place(staged: &Path, target: &Path, expect_file: bool) -> io::Result<bool> {
    let mut occupied = expect_file;
    // An editor that saves by renaming makes the name come and go.
    for _ in 0..100 {
        let outcome = if occupied { exchange(staged, target) } else { rename_new(staged, target).map(|()| false) };
        match outcome {
            Err(error) if occupied && error.kind() == io::ErrorKind::NotFound => occupied = false,
            Err(error) if !occupied && error.kind() == io::ErrorKind::AlreadyExists => occupied = true,
            other => return other,
        }
    }
    Err(io::Error::other("its file keeps appearing and disappearing"))
}

/// Moves something that cannot be kept as a note to a free name beside `place`, which is no note's name.
pub(crate) fn shove_aside(obstacle: &Path, place: &Path) -> io::Result<PathBuf> {
    let name = place.file_name().unwrap_or_default().to_string_lossy();
    let stem = &name[..name.floor_char_boundary(200)];
    let mut number = 1;
    loop {
        let free = place.with_file_name(format!("{stem}.displaced-{number}"));
        match rename_new(obstacle, &free) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            other => return other.map(|()| free),
        }
    }
}
