//! What the last look saw, as the database has it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rusqlite::Row;
use soulfs_vault::Revision;

use crate::clock::Nanos;
use crate::entry::Entry;
use crate::fault::Fallible;
use crate::journal::{Journal, key, keys_below, path_in};

/// What the last look saw at one path.
#[derive(Clone, Copy)]
pub(crate) struct Known {
    /// `None` if it is ignored.
    pub(crate) state: Option<Entry>,
    /// While it has this stamp it has that state. Without one it must be read.
    pub(super) stamp: Option<i64>,
    /// When it had last been changed as it came into view. No step tells of that change.
    pub(crate) arrived: Option<Nanos>,
    /// The number of its [`Identity`](crate::entry::Identity).
    pub(super) identity: Option<i64>,
}

impl Known {
    pub(super) const IGNORED: Self = Self { state: None, stamp: None, arrived: None, identity: None };

    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            state: row.get("state")?,
            stamp: row.get("stamp")?,
            arrived: row.get("arrived")?,
            identity: row.get("identity")?,
        })
    }
}

fn folder_and_name(path: &Path) -> (&[u8], &[u8]) {
    (key(path.parent().unwrap_or(path)), path.file_name().unwrap_or_default().as_bytes())
}

impl Journal {
    pub(crate) fn known(&self, path: &Path) -> Fallible<Option<Known>> {
        self.one("SELECT * FROM entries WHERE folder = ? AND name = ?", folder_and_name(path), Known::read)
    }

    pub(super) fn known_in(&self, folder: &Path) -> Fallible<HashMap<OsString, Known>> {
        let read = |row: &Row<'_>| Ok((path_in(row, "name")?.into_os_string(), Known::read(row)?));
        let rows = self.all("SELECT * FROM entries WHERE folder = ?", [key(folder)], read)?;
        Ok(rows.into_iter().collect())
    }

    /// The watched entries of `folder` that have no stamp.
    pub(super) fn unsettled_in(&self, folder: &Path) -> Fallible<Vec<(PathBuf, Known)>> {
        let sql = "SELECT * FROM entries WHERE folder = ? AND stamp IS NULL AND state IS NOT NULL";
        self.all(sql, [key(folder)], |row| Ok((path_in(row, "name")?, Known::read(row)?)))
    }

    /// At every depth.
    pub(crate) fn known_below(&self, folder: &Path) -> Fallible<Vec<(PathBuf, Known)>> {
        let (first, end) = keys_below(folder);
        let read = |row: &Row<'_>| Ok((path_in(row, "folder")?.join(path_in(row, "name")?), Known::read(row)?));
        self.all(
            "SELECT * FROM entries WHERE folder = ? OR (folder >= ? AND folder < ?)",
            (key(folder), first, end),
            read,
        )
    }

    pub(super) fn put_known(&self, path: &Path, known: Known) -> Fallible<()> {
        let (folder, name) = folder_and_name(path);
        self.run(
            "REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?)",
            (folder, name, known.state, known.stamp, known.arrived, known.identity),
        )?;
        self.outdate_digest(folder)
    }

    /// Puts `unsaved` on record for the file at `path`, if that has the version `revision` there.
    pub(crate) fn unsave(&self, path: &Path, revision: Revision, unsaved: Entry, stamp: Option<i64>) -> Fallible<()> {
        match self.known(path)?.filter(|known| known.state.and_then(|state| state.revision()) == Some(revision)) {
            Some(known) => self.put_known(path, Known { state: Some(unsaved), stamp, ..known }),
            None => Ok(()),
        }
    }

    pub(super) fn remove_known(&self, path: &Path) -> Fallible<()> {
        let (folder, name) = folder_and_name(path);
        self.run("DELETE FROM entries WHERE folder = ? AND name = ?", (folder, name))?;
        self.outdate_digest(folder)
    }

    fn outdate_digest(&self, folder: &[u8]) -> Fallible<()> {
        self.run("UPDATE folders SET digest = NULL WHERE path = ? AND digest IS NOT NULL", [folder])
    }

    /// Forgets that `folder` was one, and all that it held.
    pub(super) fn forget_below(&self, folder: &Path) -> Fallible<()> {
        let (first, end) = keys_below(folder);
        let keys = (key(folder), &first, &end);
        self.run("DELETE FROM entries WHERE folder = ? OR (folder >= ? AND folder < ?)", keys)?;
        self.run("DELETE FROM folders WHERE path = ? OR (path >= ? AND path < ?)", keys)
    }

    pub(super) fn put_folder(&self, folder: &Path, digest: Option<i64>, is_new: bool) -> Fallible<()> {
        self.run("REPLACE INTO folders VALUES (?, ?, ?)", (key(folder), digest, is_new))
    }

    /// Whether the entries of `folder` are still to come into view. `None` if it is not a watched folder.
    pub(super) fn is_new_folder(&self, folder: &Path) -> Fallible<Option<bool>> {
        let is_new = self.one("SELECT is_new FROM folders WHERE path = ?", [key(folder)], |row| row.get(0))?;
        // The root has no parent to put it there.
        Ok(is_new.or(key(folder).is_empty().then_some(true)))
    }

    pub(super) fn digests(&self) -> Fallible<HashMap<Vec<u8>, i64>> {
        let sql = "SELECT path, digest FROM folders WHERE digest IS NOT NULL";
        Ok(self.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect())
    }
}
