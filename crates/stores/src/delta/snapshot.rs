//! Reading. Rows say what is committed; a file is served only if it hashes to its row.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use rusqlite::{Row, params};
use soulfs_vault::storage::{Batch, Content, Cursors, Entry, Snapshot, Version, fold};
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::{Error, ErrorCode, Glob, Result};

use super::db::SqlTransaction;
use super::failure::{Sql, damaged};
use super::query;
use super::rows::{self, BatchRow, ChangeRow};
use super::store::StoreParts;
use crate::disk::{self, FileStamp, NameFailure};
use crate::git::Repo;

/// One consistent view of the rows, with the git history that they point into.
pub(super) struct DeltaSnapshot {
    store: Arc<StoreParts>,
    pub(super) db: SqlTransaction,
    pub(super) repo: Repo,
}

/// A row of `notes`.
pub(super) struct NoteRow {
    pub(super) entry: Entry,
    pub(super) stamp: Option<FileStamp>,
    change: u64,
}

impl NoteRow {
    /// Whether the file's bytes have changed although nothing has written to it.
    pub(super) fn has_rotted(&self, seen: &disk::SeenFile) -> bool {
        self.stamp.is_some()
            && self.stamp == seen.meta.as_ref().map(FileStamp::of)
            && !seen.found.is(Some(self.entry.revision))
    }
}

const NOTE: &str = "SELECT path, revision, size, stamp, change FROM notes WHERE vault = ?";

const BATCHES_OF_REQUEST: &str = "
    SELECT seq FROM batches WHERE vault = ?1 AND request_id = ?2
    UNION ALL
    SELECT seq FROM batches WHERE vault = ?1 AND request_id >= ?3 AND request_id < ?4";

/// The batches that an undo must look at. Its conditions are spelled as in `format-2.sql`, or SQLite would not use
/// those indexes.
const LANDMARKS: &str = "
    WITH gone AS (
        SELECT seq, coalesce(moved_from, path) AS path FROM changes
        WHERE vault = ?1 AND seq >= ?2 AND (revision IS NULL OR moved_from IS NOT NULL)
    ), found AS (
        SELECT seq FROM batches WHERE vault = ?1 AND seq >= ?2 AND undoes != '[]'
        UNION ALL
        SELECT seq FROM gone
        UNION ALL
        SELECT (SELECT min(seq) FROM changes WHERE vault = ?1 AND path = gone.path AND seq > gone.seq) FROM gone
    )
    SELECT seq FROM found WHERE seq IS NOT NULL";

/// Reads a row of [`NOTE`].
fn note_row(row: &Row<'_>) -> rusqlite::Result<NoteRow> {
    let (path, revision, size, stamp, change): (_, _, _, Option<_>, _) = row.try_into()?;
    let entry = Entry { path, revision: Revision::from_digest(revision), size };
    Ok(NoteRow { entry, stamp: stamp.map(FileStamp), change })
}

impl StoreParts {
    pub(super) fn view(self: &Arc<Self>) -> Result<DeltaSnapshot> {
        Ok(DeltaSnapshot { db: self.db.read()?, repo: self.repo(), store: Arc::clone(self) })
    }
}

impl DeltaSnapshot {
    pub(super) fn note(&self, vault: &VaultName, path: &str) -> Result<Option<NoteRow>> {
        query::one(&self.db, &format!("{NOTE} AND path = ?"), [vault.as_str(), path], note_row)
    }

    /// The notes that match. It seeks past each folder in which none can, so the cost follows the matches.
    pub(super) fn notes(&self, vault: &VaultName, glob: &Glob) -> Result<Vec<NoteRow>> {
        let mut statement = self.db.prepare_cached(&format!("{NOTE} AND path >= ? ORDER BY path")).sql()?;
        let (mut notes, mut start) = (Vec::new(), Some(glob.literal_prefix().to_owned()));
        while let Some(from) = start.take() {
            for note in statement.query_map([vault.as_str(), &from], note_row).sql()? {
                let note = note.sql()?;
                let path = &note.entry.path;
                if !path.starts_with(glob.literal_prefix()) {
                    break;
                } else if glob.matches(path) {
                    notes.push(note);
                } else if let Some(folder) = disk::folders_of(path).find(|folder| !glob.may_match_below(folder)) {
                    start = Some(past_folder(folder));
                    break;
                }
            }
        }
        Ok(notes)
    }

    /// The bytes that a change stored, from the journal or from git, verified against their revision.
    pub(super) fn committed(&self, vault: &VaultName, change: &ChangeRow) -> Result<Content<'static>> {
        let name = || format!("the revision of soul://{vault}/{} from batch {}", change.written.path, change.seq);
        let content = Content::new(match (change.journal_bytes(&self.db)?, change.blob) {
            (Some(bytes), _) => bytes,
            (None, Some(blob)) => self.repo.blob(&blob)?,
            (None, None) => {
                let message = format!("{} was lost when the git history was damaged", name());
                return Err(Error::new(ErrorCode::NotFound, message, "look for it in a backup"));
            }
        });
        if Some(content.revision) != change.written.revision {
            return Err(damaged(format!("{} has other bytes than its row says", name())));
        }
        Ok(content)
    }
}

/// The first path that sorts after everything in `folder`: `0` follows `/`.
fn past_folder(folder: &str) -> String {
    format!("{folder}0")
}

impl Snapshot for DeltaSnapshot {
    fn vaults(&self) -> Result<Vec<VaultName>> {
        let mut vaults = BTreeSet::from_iter(rows::vaults(&self.db)?);
        vaults.extend(disk::vault_dirs(&self.store.notes_dir()).reading("the notes folder")?);
        Ok(Vec::from_iter(vaults))
    }

    fn has_vault(&self, vault: &VaultName) -> Result<bool> {
        Ok(query::number(&self.db, "SELECT 1 FROM vaults WHERE name = ?", [vault.as_str()])? > 0
            || self.store.tree(vault).is_real_folder())
    }

    fn list(&self, vault: &VaultName, glob: &Glob) -> Result<Vec<Entry>> {
        Ok(self.notes(vault, glob)?.into_iter().map(|note| note.entry).collect())
    }

    fn children(&self, vault: &VaultName, folder: &str, after: &str, limit: usize) -> Result<Vec<String>> {
        let sql = "SELECT path FROM notes WHERE vault = ? AND path >= ? ORDER BY path LIMIT 1";
        let mut names = Vec::<String>::new();
        while names.len() < limit {
            let last = [folder, names.last().map_or(after, String::as_str)].concat();
            let from = match last.strip_suffix('/') {
                Some(child) if last != folder => past_folder(child),
                _ => last + "\u{1}",
            };
            let path = query::one(&self.db, sql, [vault.as_str(), &from], query::only::<String>)?;
            let below = path.as_deref().and_then(|path| path.strip_prefix(folder));
            let Some(name) = below.and_then(|below| below.split_inclusive('/').next()) else { break };
            names.push(name.to_owned());
        }
        Ok(names)
    }

    fn count(&self, vault: &VaultName) -> Result<u64> {
        query::number(&self.db, "SELECT count(*) FROM notes WHERE vault = ?", [vault.as_str()])
    }

    fn stat(&self, vault: &VaultName, path: &str) -> Result<Option<Entry>> {
        Ok(self.note(vault, path)?.map(|note| note.entry))
    }

    fn read(&self, vault: &VaultName, path: &str) -> Result<Option<Content<'static>>> {
        let Some(note) = self.note(vault, path)? else { return Ok(None) };
        match self.store.tree(vault).observe(path, true) {
            Ok(seen) if seen.found.is(Some(note.entry.revision)) => return Ok(seen.into_content()),
            Ok(seen) if note.has_rotted(&seen) => self.store.warnings.warn(&format!(
                "the file of soul://{vault}/{path} is damaged, so this is the committed state; run `soulfs doctor`"
            )),
            _ => {}
        }
        let change = ChangeRow::find(&self.db, "id = ?", [note.change])?.pop();
        let change = change.filter(|change| change.written.revision == Some(note.entry.revision));
        self.committed(vault, &change.ok_or_else(|| damaged("a note has lost its last change"))?).map(Some)
    }

    fn find_folded(&self, vault: &VaultName, name: &str, skipped: &dyn Fn(&str) -> bool) -> Result<Option<String>> {
        let folded = fold(name);
        let sql = "SELECT path FROM notes INDEXED BY notes_by_folded WHERE vault = ? AND folded >= ? AND folded < ?";
        let mut statement = self.db.prepare_cached(sql).sql()?;
        for (from, to) in [(folded.clone(), format!("{folded}\u{1}")), (format!("{folded}/"), past_folder(&folded))] {
            let mut paths = statement.query_map([vault.as_str(), &from, &to], query::only::<String>).sql()?;
            if let Some(path) = paths.find(|path| !path.as_deref().is_ok_and(skipped)) {
                return path.map(Some).sql();
            }
        }
        Ok(None)
    }

    fn versions(&self, vault: &VaultName, path: &str, before: u64, limit: usize) -> Result<Vec<Version>> {
        rows::versions(&self.db, vault, path, before, limit as u64)
    }

    fn read_version(&self, vault: &VaultName, path: &str, seq: u64) -> Result<Vec<u8>> {
        let change = ChangeRow::latest(&self.db, vault, path, seq)?.ok_or_else(|| damaged("a change is missing"))?;
        Ok(self.committed(vault, &change)?.bytes.into_owned())
    }

    fn cursors(&self, vault: &VaultName) -> Result<Cursors> {
        let first = query::number(&self.db, "SELECT first_cursor FROM vaults WHERE name = ?", [vault.as_str()])?;
        let (last, mark) = (rows::last_seq(&self.db, vault)?, self.store.mark(vault)?);
        if mark.seq > last {
            // Either a write has come since this snapshot, or the database has lost batches.
            mark.written_through(&*self.store.db.read()?, vault)?;
        }
        Ok(Cursors { first, last })
    }

    fn batch_outline(&self, vault: &VaultName, seq: u64, limit: usize) -> Result<Option<(Batch, u64)>> {
        let Some(row @ BatchRow { change_count, .. }) = BatchRow::numbered(&self.db, vault, seq)? else {
            return Ok(None);
        };
        Ok(Some((row.into_batch(&self.db, limit)?, change_count)))
    }

    fn batches_of_request(&self, vault: &VaultName, id: &str, parts: Range<&str>) -> Result<Vec<u64>> {
        query::all(&self.db, BATCHES_OF_REQUEST, [vault.as_str(), id, parts.start, parts.end], query::only)
    }

    fn landmarks(&self, vault: &VaultName, since: u64) -> Result<Vec<u64>> {
        query::all(&self.db, LANDMARKS, params![vault.as_str(), since], query::only)
    }
}

#[cfg(test)]
mod tests {
    use rusqlite::{Connection, Params, StatementStatus};

    use super::*;

    /// How many instructions SQLite runs for `sql`, in a vault with this many plain writes to one note.
    fn steps(writes: u64, sql: &str, params: impl Params) -> i32 {
        let db = Connection::open_in_memory().unwrap();
        db.execute_batch(include_str!("schema.sql")).unwrap();
        for seq in 1..=writes {
            let batch = "INSERT INTO batches VALUES (?1, 'v', ?1, ?1, 1, 0, 'r' || ?1, x'', 'kim', 0, '', '[]')";
            db.execute(batch, [seq]).unwrap();
            db.execute("INSERT INTO changes VALUES (?1, 'v', ?1, 'a.md', x'01', x'01', NULL)", [seq]).unwrap();
        }
        db.execute_batch(include_str!("format-2.sql")).unwrap();
        db.execute("UPDATE changes SET revision = NULL WHERE seq = 5", []).unwrap();
        let mut statement = db.prepare(sql).unwrap();
        assert!(statement.query_map(params, |_| Ok(())).unwrap().count() > 0);
        statement.get_status(StatementStatus::VmStep)
    }

    #[test]
    fn finding_what_an_undo_must_walk_takes_no_more_steps_in_a_long_history() {
        let request = ["v", "r1", "r1+part:", "r1+part;"];
        assert_eq!(steps(2_000, BATCHES_OF_REQUEST, request), steps(20, BATCHES_OF_REQUEST, request));
        assert_eq!(steps(2_000, LANDMARKS, ("v", 1)), steps(20, LANDMARKS, ("v", 1)));
    }
}
