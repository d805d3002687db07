//! Replacing notes in runs, and the plain durable replace that writes are measured against.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::corpus;
use crate::measure::{settle_disk, timed};

/// Samples the mean of a run of writes. If turns were single writes, one's sync would flush the other's files.
///
/// `write` is given a note's number and new text, and gives the time that the write alone took.
pub(crate) fn mean_of(
    notes: usize,
    writes: usize,
    mut write: impl FnMut(usize, &str) -> Result<Duration>,
) -> impl FnMut() -> Result<Duration> {
    let mut changes = std::iter::repeat_with(corpus::changes(notes)).map(|(note, mut prose)| (note, prose.note()));
    move || {
        let run: Vec<_> = changes.by_ref().take(writes).collect();
        settle_disk();
        Ok(run.iter().map(|(note, text)| write(*note, text)).sum::<Result<Duration>>()? / writes as u32)
    }
}

/// The time to replace a note below `dir` by temporary file, sync, rename and sync of its folder.
pub(crate) fn durably(dir: &Path, note: usize, text: &str) -> Result<Duration> {
    let file = dir.join(corpus::note_path(note));
    let temporary = file.with_extension("tmp");
    let replace = || {
        let mut staged = File::create(&temporary)?;
        staged.write_all(text.as_bytes())?;
        staged.sync_all()?;
        fs::rename(&temporary, &file)?;
        Ok(File::open(file.parent().unwrap_or(dir))?.sync_all()?)
    };
    Ok(timed(replace)?.0)
}
