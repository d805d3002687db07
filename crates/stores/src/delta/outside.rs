//! Finding the files that differ from their rows, without a lock and without blaming a writer's work on a person.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rusqlite::params;
use soulfs_vault::storage::{FileState, Outside, OutsideChange, Scope, Snapshot, Wait, everything};
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::Result;

use super::displaced::Sweep;
use super::rows::ChangeRow;
use super::snapshot::{DeltaSnapshot, NoteRow};
use super::store::StoreParts;
use super::threads::both;
use super::writer::LARGE_BATCH;
use super::{holds, query};
use crate::disk::{self, FileStamp, NameFailure, NoteTree, SeenFile};

/// An editor's save passes through a missing or empty file for less than this.
const MID_SAVE: Duration = Duration::from_millis(60);
/// Stamps spare later scans the hashing, but are worth a commit only in numbers.
const STAMPS_WORTH_SAVING: usize = 16;
const NOTE_FILE: &str = "a note's file";

/// What one look at a vault's files has found so far.
#[derive(Default)]
struct Scan {
    differences: BTreeMap<String, OutsideChange>,
    /// Paths that look as if a save were under way.
    mid_save: Vec<String>,
    stamps: Vec<(String, Revision, FileStamp)>,
    looked_at_all: bool,
}

impl StoreParts {
    pub(super) fn outside_changes(self: &Arc<Self>, vault: &VaultName, scope: &Scope) -> Result<Outside> {
        if self.tree(vault).is_behind_link() {
            return Ok(Outside::default());
        }
        for _ in 0..3 {
            let (outside, mid_save) = self.look_once(vault, scope)?;
            if !mid_save {
                return Ok(outside);
            }
            std::thread::sleep(MID_SAVE / 2);
        }
        Ok(self.look_once(vault, scope)?.0)
    }

    /// The outside changes in `scope`, and whether one of them looks like a save that is under way.
    fn look_once(self: &Arc<Self>, vault: &VaultName, scope: &Scope) -> Result<(Outside, bool)> {
        let mut mark = self.mark(vault)?;
        // The sooner files are checked after a restart, the fewer later hand edits must be suspected.
        if !mark.this_boot && mark.seq > 0 && self.writer(vault, Wait::No).is_ok() {
            mark = self.mark(vault)?;
        }
        let view = self.view()?;
        let written = mark.written_through(&view.db, vault)?;
        let mut scan = Scan::default();
        scan.run(&view, &self.tree(vault), vault, scope)?;
        let stale_holds = if scan.looked_at_all { stale_holds(&view, vault, &scan)? } else { Vec::new() };
        drop(view);

        let has_chores = scan.looked_at_all || scan.stamps.len() >= STAMPS_WORTH_SAVING;
        if has_chores && self.db.check_writable().is_ok() {
            // Housekeeping, which a reader neither waits for nor fails over.
            let _ = self.tidy(vault, &scan.stamps, &stale_holds);
            if scan.looked_at_all
                && let Err(error) = self.sweep(vault, written, Sweep::All)
            {
                self.warnings.warn(&format!("cannot check for saves that raced a write: {error}"));
            }
        }
        let folder = disk::if_present(fs::metadata(self.tree(vault).root()));
        let mut outside = Outside { folder_is_gone: matches!(folder, Ok(None)), ..Outside::default() };
        if !scan.differences.is_empty() {
            // A batch after `written` may have been touching its files while they were looked at.
            let (mark, db) = (self.mark(vault)?, self.db.read()?);
            for (path, mut change) in scan.differences {
                match ChangeRow::latest(&db, vault, &path, u64::MAX)?.filter(|latest| latest.seq > written) {
                    Some(latest) if mark.this_boot && latest.seq <= mark.seq => {}
                    Some(_) => outside.unfinished.push(path),
                    None => {
                        change.held_because = holds::reason(&db, vault, &path, change.found.revision())?;
                        outside.changes.push(change);
                    }
                }
            }
        }
        let mid_save = outside.changes.iter().any(|change| scan.mid_save.binary_search(&change.path).is_ok());
        Ok((outside, mid_save))
    }

    /// Saves the stamps that a reader has learnt and ends the stale holds, unless another process is writing.
    pub(super) fn tidy(
        &self,
        vault: &VaultName,
        stamps: &[(String, Revision, FileStamp)],
        stale_holds: &[String],
    ) -> Result<()> {
        if stamps.len() < STAMPS_WORTH_SAVING && stale_holds.is_empty() {
            return Ok(());
        }
        self.db.write(Duration::ZERO)?.finish(|db| {
            for (path, revision, stamp) in stamps {
                let values = params![stamp.0, vault.as_str(), path, revision.digest()];
                query::run(db, "UPDATE notes SET stamp = ? WHERE vault = ? AND path = ? AND revision = ?", values)?;
            }
            stale_holds.iter().try_for_each(|path| holds::release(db, vault.as_str(), path))
        })
    }
}

/// Holds on files that a person has since put right, which must not catch a later, ordinary edit.
fn stale_holds(view: &DeltaSnapshot, vault: &VaultName, scan: &Scan) -> Result<Vec<String>> {
    let mut paths: Vec<String> =
        query::all(&view.db, "SELECT path FROM holds WHERE vault = ?", [vault.as_str()], query::only)?;
    paths.retain(|path| !scan.differences.contains_key(path));
    Ok(paths)
}

/// Whether neither the rows nor the disk have `folder`, so that nothing in it can differ.
fn is_unused(view: &DeltaSnapshot, tree: &NoteTree, vault: &VaultName, folder: &str) -> Result<bool> {
    Ok(!folder.is_empty()
        && view.find_folded(vault, folder, &|_| false)?.is_none()
        && tree.observe_exactly(folder).is_ok_and(|seen| seen.found == FileState::Missing && seen.meta.is_none()))
}

impl Scan {
    fn run(&mut self, view: &DeltaSnapshot, tree: &NoteTree, vault: &VaultName, scope: &Scope) -> Result<()> {
        let started = SystemTime::now();
        self.looked_at_all = *scope == Scope::all();
        let is_done = self.looked_at_all && self.compare_stamps(view, tree, vault, started)?;
        for glob in scope.globs.iter().filter(|_| !is_done) {
            let mut files = tree.walk(glob).reading("the vault's folder")?;
            for note in view.notes(vault, glob)? {
                let seen = match files.remove(&note.entry.path) {
                    Some(walked) if note.stamp == Some(FileStamp::of(&walked.meta)) => continue,
                    Some(walked) => disk::look_at(&walked.file),
                    None => tree.observe_exactly(&note.entry.path),
                };
                self.compare(&note.entry.path, Some(&note), &seen.reading(NOTE_FILE)?, started);
            }
            for path in files.keys().filter(|path| !disk::looks_like_lock_file(path)) {
                self.compare(path, None, &tree.observe_exactly(path).reading(NOTE_FILE)?, started);
            }
        }
        let (is_many, mut unused) = (scope.paths.len() >= LARGE_BATCH, HashMap::new());
        for path in &scope.paths {
            let folder = disk::split_folder(path).0;
            if is_many && !unused.contains_key(folder) {
                unused.insert(folder, is_unused(view, tree, vault, folder)?);
            }
            if unused.get(folder) == Some(&true) {
                continue;
            }
            let note = view.note(vault, path)?;
            let stamp = note.as_ref().and_then(|note| note.stamp);
            if stamp.is_none()
                || fs::symlink_metadata(tree.root().join(path)).ok().map(|it| FileStamp::of(&it)) != stamp
            {
                let mut seen = tree.observe(path, note.is_some()).reading(NOTE_FILE)?;
                if !seen.found.is(note.as_ref().map(|note| note.entry.revision)) {
                    // The quick look follows a link in the place of a folder, and ignores case where the volume does.
                    seen = tree.observe_exactly(path).reading(NOTE_FILE)?;
                }
                self.compare(path, note.as_ref(), &seen, started);
                if note.is_none() && seen.found != FileState::Missing {
                    self.look_for_old_spelling(view, tree, vault, path, started)?;
                }
            }
        }
        self.mid_save.sort();
        Ok(())
    }

    /// The quick way through a whole vault, on every core. It says whether it could be taken: the files must have
    /// exactly the rows' names.
    fn compare_stamps(
        &mut self,
        view: &DeltaSnapshot,
        tree: &NoteTree,
        vault: &VaultName,
        started: SystemTime,
    ) -> Result<bool> {
        let (root, glob) = (tree.root(), everything());
        let (files, notes) = both(true, || disk::plain_note_files(root, &glob), || view.notes(vault, &glob));
        let notes = notes?;
        let stamps: Vec<_> = notes.iter().map(|note| (note.entry.path.as_str(), note.stamp)).collect();
        let has_same_names = files.is_some_and(|files| files.iter().eq(stamps.iter().map(|(path, _)| path)));
        let Some(changed) = has_same_names.then(|| disk::changed_files(root, &stamps)).flatten() else {
            return Ok(false);
        };
        for note in changed.into_iter().map(|index| &notes[index]) {
            let seen = disk::look_at(&root.join(&note.entry.path)).reading(NOTE_FILE)?;
            self.compare(&note.entry.path, Some(note), &seen, started);
        }
        Ok(true)
    }

    /// Looks for a note that is `path` in another case.
    ///
    /// Where a volume ignores case, a file that was renamed to `path` still answers to its old name.
    fn look_for_old_spelling(
        &mut self,
        view: &DeltaSnapshot,
        tree: &NoteTree,
        vault: &VaultName,
        path: &str,
        started: SystemTime,
    ) -> Result<()> {
        let Some(old) = view.find_folded(vault, path, &|_| false)? else { return Ok(()) };
        let seen = tree.observe_exactly(&old).reading(NOTE_FILE)?;
        if seen.found == FileState::Missing {
            self.compare(&old, view.note(vault, &old)?.as_ref(), &seen, started);
        }
        Ok(())
    }

    /// Notes how the file that was `seen` at `path` differs from its row, or else its stamp.
    fn compare(&mut self, path: &str, note: Option<&NoteRow>, seen: &SeenFile, started: SystemTime) {
        let committed = note.map(|note| note.entry.revision);
        if seen.found.is(committed) {
            let stamp = seen.meta.as_ref().and_then(|meta| FileStamp::if_settled(meta, started));
            self.stamps.extend(committed.zip(stamp).map(|(revision, stamp)| (path.to_owned(), revision, stamp)));
            return;
        }
        if (seen.found == FileState::Missing || seen.is_empty_file()) && seen.changed_within(MID_SAVE) {
            self.mid_save.push(path.to_owned());
        }
        let change = OutsideChange { path: path.to_owned(), committed, found: seen.found, held_because: None };
        self.differences.insert(path.to_owned(), change);
    }
}
