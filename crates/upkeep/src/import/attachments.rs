//! Copying the files that are not notes to beside them, unversioned, so that images still show in an editor.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use rustix::fs::CWD;
use soulfs_host::{Privacy, Replacement, sync};
use soulfs_vfs::{Error, Result};

/// Copies one file, and says whether `to` now has its bytes. Other bytes there are replaced only if `overwrite`.
pub(crate) fn copy_attachment(from: &Path, to: &Path, overwrite: bool) -> Result<bool> {
    let copy = || {
        match soulfs_stores::disk::if_present(fs::symlink_metadata(to))? {
            Some(meta) if meta.is_file() && same_bytes(from, to)? => return Ok(true),
            Some(meta) if !overwrite || meta.is_dir() => return Ok(false),
            _ => {}
        }
        fs::create_dir_all(to.parent().unwrap_or(to))?;
        // One name, so that a repeat clears what a killed copy left among the notes.
        let new = Replacement::under_lock(CWD, to, ".soulfs-attachment", Privacy::Ordinary)?;
        io::copy(&mut File::open(from)?, &mut new.file())?;
        sync(new.file())?;
        new.put_in_place().map(|()| true)
    };
    copy().map_err(|cause| Error::io(format!("copy {}", from.display()), &cause))
}

fn same_bytes(a: &Path, b: &Path) -> io::Result<bool> {
    let mut files = [File::open(a)?, File::open(b)?];
    loop {
        let mut chunks = [Vec::new(), Vec::new()];
        for (file, chunk) in files.iter_mut().zip(&mut chunks) {
            file.take(1 << 20).read_to_end(chunk)?;
        }
        if chunks[0] != chunks[1] || chunks[0].is_empty() {
            return Ok(chunks[0] == chunks[1]);
        }
    }
}
