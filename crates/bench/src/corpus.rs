//! The notes and the identity, alike in every run. Each follows from its number, so none is kept in memory.

use std::fs;
use std::path::Path;

use anyhow::Result;
use fastrand::Rng;

use crate::prose::Prose;

pub(crate) const SOUL: &str = "ada";
pub(crate) const IDENTITY_DOCUMENTS: usize = 67;
pub(crate) const IDENTITY_BYTES: usize = 335_000;
const NOTES_PER_FOLDER: usize = 1_000;

pub(crate) fn note_path(number: usize) -> String {
    let (folder, mut name) = (number / NOTES_PER_FOLDER, Prose::new(number));
    format!("{}-{folder}/{} {} {number}.md", Prose::new(folder).word(), name.word(), name.word())
}

pub(crate) fn note_id(number: usize) -> String {
    format!("soul://{SOUL}/{}", note_path(number))
}

/// A note's whole path in a corpus that was written to `dir`.
pub(crate) fn note_file(dir: &Path, number: usize) -> String {
    format!("{}/{}", dir.display(), note_path(number))
}

pub(crate) fn note_text(number: usize) -> String {
    Prose::new(number).note()
}

/// Endless changes to a corpus of this many notes: a note's number, and a writer of text that is new to it.
pub(crate) fn changes(notes: usize) -> impl FnMut() -> (usize, Prose) {
    let (mut rng, mut seed) = (Rng::with_seed(0), notes);
    move || {
        seed += 1;
        (rng.usize(..notes), Prose::new(seed))
    }
}

pub(crate) fn write_notes(dir: &Path, notes: usize) -> Result<()> {
    (0..notes).try_for_each(|number| write(dir, &note_path(number), &note_text(number)))
}

pub(crate) fn write_identity(dir: &Path) -> Result<()> {
    // The other two are the identity note and the doctrine that `init` adds.
    let loaded = IDENTITY_DOCUMENTS - 2;
    write(dir, "Ada.md", "---\nload: [core/**]\n---\n# Ada\n")?;
    (0..loaded).try_for_each(|number| {
        write(dir, &format!("core/{number}.md"), &Prose::new(number).markdown(IDENTITY_BYTES / loaded))
    })
}

fn write(dir: &Path, path: &str, text: &str) -> Result<()> {
    let file = dir.join(path);
    fs::create_dir_all(file.parent().unwrap_or(dir))?;
    Ok(fs::write(file, text)?)
}
