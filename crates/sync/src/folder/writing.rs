//! Writing a batch into an attached folder, one file at a time. An editor's save is never replaced.

use std::collections::HashSet;

use soulfs_vault::Revision;
use soulfs_vault::replica::NoteWrite;
use soulfs_vault::storage::{FileState, fold};
use soulfs_vfs::{Error, ErrorCode, Result};

use super::FolderPeer;
use super::journal::{Journal, JournalBatch, keep};
use crate::peer::{Outgoing, PeerChange, PeerContent};

/// Whether one rename can take a file from one path to the other.
fn can_be_renamed(journal: &Journal, from: &str, to: &str) -> bool {
    let is_nested = |outer: &str, inner: &str| fold(inner).starts_with(&format!("{}/", fold(outer)));
    !journal.files.contains_key(to) && !is_nested(from, to) && !is_nested(to, from)
}

impl FolderPeer {
    pub(super) fn write(&self, journal: &mut Journal, Outgoing { label, writes }: Outgoing) -> Result<()> {
        if let Some((path, why)) = writes.iter().find_map(|write| journal.refused.get_key_value(&write.path)) {
            let message = format!("{path} cannot be written in the attached folder: {why}");
            return Err(Error::new(
                ErrorCode::BackendUnavailable,
                message,
                "mend that file; the change is in the vault meanwhile",
            ));
        }
        let (mut changes, mut kept) = (Vec::new(), Vec::new());
        for NoteWrite { path, bytes, moved_from, .. } in &writes {
            let blob = bytes.as_ref().map(|bytes| keep(&self.dir, bytes, &mut kept)).transpose()?;
            let content = blob.map_or(PeerContent::Gone, PeerContent::Note);
            changes.push(PeerChange { moved_from: moved_from.clone(), ..PeerChange::new(path.clone(), content) });
        }
        journal.writing = Some(JournalBatch { label, changes });
        journal.write(&self.dir, &mut kept)?;
        let written = self.write_files(journal, &writes);
        self.finish_writing(journal)?;
        journal.write(&self.dir, &mut kept)?;
        written
    }

    fn write_files(&self, journal: &Journal, writes: &[NoteWrite]) -> Result<()> {
        let known = |path: &String| journal.files.get(path).map(|file| file.revision);
        let deleted: HashSet<_> =
            writes.iter().filter(|write| write.bytes.is_none()).map(|write| &write.path).collect();
        // A real rename keeps the file open in an editor, and tells any other reader which note it is.
        let plain_source = |write: &'_ NoteWrite| {
            let from = write.moved_from.as_ref().filter(|from| deleted.contains(from))?;
            Some((from.clone(), known(from)?)).filter(|_| can_be_renamed(journal, from, &write.path))
        };
        let renamed: HashSet<_> = writes.iter().filter_map(plain_source).map(|(from, _)| from).collect();
        for path in deleted.iter().filter(|path| !renamed.contains(**path) && known(path).is_some()) {
            self.folder.write(path, known(path), None)?;
        }
        let (moves, others): (Vec<_>, Vec<_>) = writes.iter().partition(|write| plain_source(write).is_some());
        for write in moves.into_iter().chain(others) {
            let Some(bytes) = &write.bytes else { continue };
            let there = match plain_source(write) {
                Some((from, revision)) => self.folder.rename(&from, revision, &write.path).map(|()| Some(revision))?,
                None => known(&write.path),
            };
            if there != Some(Revision::of(bytes)) {
                self.folder.write(&write.path, there, Some(bytes))?;
            }
        }
        Ok(())
    }

    /// Adds to the journal, as this machine's own, as much of the batch that it was writing as the files have.
    pub(super) fn finish_writing(&self, journal: &mut Journal) -> Result<()> {
        let Some(JournalBatch { label, changes: wanted }) = journal.writing.take() else { return Ok(()) };
        let mut changes = Vec::new();
        // A rename happens whole. So where its new name is missing, it is someone else who has taken the old one away.
        let mut not_renamed = HashSet::new();
        for mut change in wanted {
            let (found, bytes) = self.folder.read(&change.path)?;
            let is_only_renamed =
                |from: &String| journal.files.get(from).is_some_and(|it| found == FileState::File(it.revision));
            if found.is(change.blob().and_then(|blob| blob.revision)) {
                changes.push(change);
            } else if change.moved_from.as_ref().is_some_and(is_only_renamed)
                && !journal.files.contains_key(&change.path)
            {
                change.content = PeerContent::Note(keep(&self.dir, &bytes, &mut Vec::new())?);
                changes.push(change);
            } else if found == FileState::Missing {
                not_renamed.extend(change.moved_from.filter(|from| can_be_renamed(journal, from, &change.path)));
            }
        }
        changes.retain(|change| !(change.is_deletion() && not_renamed.contains(&change.path)));
        let touched: HashSet<_> = changes.iter().map(|change| change.path.clone()).collect();
        changes.iter_mut().for_each(|change| drop(change.moved_from.take_if(|from| !touched.contains(from))));
        if !changes.is_empty() {
            journal.add(JournalBatch { label, changes });
        }
        Ok(())
    }
}
