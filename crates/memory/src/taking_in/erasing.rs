//! What a redaction means for the harnesses' own files, which soulfs follows and never erases from.

use std::path::{Path, PathBuf};

use soulfs_vault::{Erasure, NoteId, Revision};
use soulfs_vfs::{Result, decode_text};

use super::belongings::read_note;
use super::ledger::{Ledger, digest_of};

/// The files that have been taken in, and that hold what `erasure` erases.
pub fn own_files_holding(home: &Path, erasure: &Erasure) -> Result<Vec<PathBuf>> {
    let taken = Ledger::read(home)?.followed.into_iter().flat_map(|followed| followed.taken);
    let mut files: Vec<_> = taken.map(|taken| taken.source).collect();
    files.sort();
    files.dedup();
    files.retain(|file| read_note(file).is_ok_and(|bytes| erasure.in_file(&bytes).is_some()));
    Ok(files)
}

/// The files that have been taken into the note `id`.
pub fn own_files_of(home: &Path, id: &NoteId) -> Result<Vec<PathBuf>> {
    let of_soul = Ledger::read(home)?.followed.into_iter().filter(|followed| followed.soul == *id.vault());
    let taken = of_soul.flat_map(|followed| followed.taken).filter(|taken| taken.note == id.path());
    Ok(taken.map(|taken| taken.source).filter(|file| file.exists()).collect())
}

/// Has each line that `erasure` has changed in a file's copy stay so, whenever that file is taken in again.
pub fn keep_erased(home: &Path, erasure: &Erasure) -> Result<()> {
    if !Ledger::exists(home) {
        return Ok(());
    }
    Ledger::change(home, |ledger| {
        for followed in &mut ledger.followed {
            for taken in &mut followed.taken {
                let Ok(bytes) = read_note(&taken.source) else { continue };
                let Some(erased) = erasure.in_file(&bytes) else { continue };
                // History has the erased text now, and the next merge needs its base.
                if taken.revision == Revision::of(&bytes) {
                    taken.revision = Revision::of(&erased);
                }
                for line in decode_text(&bytes).unwrap_or_default().lines().map(str::trim) {
                    let rest = erasure.in_record(line);
                    if rest != line {
                        followed.erased_lines.insert(digest_of(line), rest.into_owned());
                    }
                }
            }
        }
        Ok(())
    })
}
