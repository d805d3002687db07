//! Searching a vault's files in the same pass that proves them to be what is committed.

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use soulfs_vault::storage::SearchNote;
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::{Glob, GrepResult, Result, locked};

use super::snapshot::NoteRow;
use super::store::StoreParts;
use super::threads::both;
use crate::disk::{self, FileStamp};

impl StoreParts {
    pub(super) fn grep_files(
        self: &Arc<Self>,
        vault: &VaultName,
        glob: &Glob,
        wanted: &mut dyn FnMut(&str) -> bool,
        search: SearchNote<'_>,
    ) -> Result<Option<GrepResult>> {
        let root = self.notes_dir().join(vault.as_str());
        let read_rows = || {
            let (mark, view) = (self.mark(vault)?, self.view()?);
            mark.written_through(&view.db, vault).and_then(|_| view.notes(vault, glob))
        };
        let (files, notes) = both(true, || disk::plain_note_files(&root, glob), read_rows);
        let mut notes = notes?;
        if files.is_none_or(|files| !files.iter().eq(notes.iter().map(|note| &note.entry.path))) {
            return Ok(None);
        }
        notes.retain(|note| wanted(&note.entry.path));
        let paths: Vec<&str> = notes.iter().map(|note| note.entry.path.as_str()).collect();
        let (started, stamps) = (SystemTime::now(), Mutex::new(Vec::new()));
        let is_committed = |index: usize, meta: &_, bytes: &[u8]| {
            let NoteRow { entry, stamp, .. } = &notes[index];
            if *stamp == Some(FileStamp::of(meta)) {
                return true;
            } else if entry.revision != Revision::of(bytes) {
                return false;
            }
            let learnt = FileStamp::if_settled(meta, started).map(|stamp| (entry.path.clone(), entry.revision, stamp));
            locked(&stamps).extend(learnt);
            true
        };
        let result = disk::search_files(&root, &paths, &is_committed, search);
        // Spares the next search the hashing. A reader neither waits for this nor fails over it.
        let _ = self.tidy(vault, &locked(&stamps), &[]);
        Ok(result)
    }
}
