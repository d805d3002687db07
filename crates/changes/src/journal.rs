//! One project's database, open under its lock.
//!
//! Each hook's work is one transaction, so a kill or a full disk loses that work whole and nothing else. A commit is not
//! synced: a power loss may take the last few steps with it, and the next look then finds their changes as outside ones.

use std::cell::Cell;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;
use soulfs_vfs::{Error, ErrorCode, FileLock};

use crate::fault::Fallible;
use crate::project::ProjectHistory;

const FORMAT: i64 = 1;
const FILE: &str = "history.db";
const WAL: &str = "history.db-wal";
/// Each new process replays the WAL, so it is kept short.
const CHECKPOINT_BYTES: u64 = 192 << 10;

pub(crate) struct Journal {
    db: Connection,
    pub(crate) project: ProjectHistory,
    /// Past this size it saves no more files.
    room: u64,
    /// The bytes of files that it has been given to save.
    pub(crate) bytes_taken: Cell<u64>,
    /// After the connection, so that it is dropped last.
    _lock: FileLock,
}

impl Journal {
    /// Does `work` on the database of `project`, which is made if need be, and commits unless that fails.
    ///
    /// A damaged database is removed, so that the next call starts a new one.
    pub(crate) fn with<T>(
        project: &ProjectHistory,
        room: u64,
        patience: Duration,
        work: impl FnOnce(&Self) -> Fallible<T>,
    ) -> Fallible<T> {
        project.make()?;
        let lock = FileLock::take(File::open(&project.folder)?, true, patience)?.ok_or_else(|| {
            let message = format!("another process holds the history of {}", project.root.display());
            Error::new(ErrorCode::Busy, message, "try again")
        })?;
        // The lock above is the only one, so SQLite needs none of its own, and no shared memory.
        let db = Connection::open_with_flags_and_vfs(project.folder.join(FILE), OpenFlags::default(), "unix-none")?;
        let journal = Self { db, project: project.clone(), room, bytes_taken: Cell::new(0), _lock: lock };
        let done = journal.transact(work);
        if done.as_ref().is_err_and(|fault| fault.is_damage()) {
            journal.remove();
        }
        done
    }

    fn transact<T>(&self, work: impl FnOnce(&Self) -> Fallible<T>) -> Fallible<T> {
        self.prepare()?;
        self.db.execute_batch("BEGIN")?;
        let done = work(self)?;
        self.db.execute_batch("COMMIT")?;
        let is_due = fs::metadata(self.project.folder.join(WAL)).is_ok_and(|wal| wal.len() > CHECKPOINT_BYTES);
        if is_due {
            // The work is committed. On a full disk the WAL just stays long for now.
            let _ = self.checkpoint();
        }
        Ok(done)
    }

    fn prepare(&self) -> Fallible<()> {
        self.db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        self.db.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL")?;
        match self.db.pragma_query_value(None, "user_version", |row| row.get(0))? {
            FORMAT => Ok(()),
            0 => {
                let settings = "PRAGMA page_size = 2048; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL";
                Ok(self.db.execute_batch(&format!("{settings}; BEGIN; {} COMMIT", include_str!("schema.sql")))?)
            }
            newer => {
                let message = format!("the history of {} has format {newer}", self.project.root.display());
                Err(Error::new(ErrorCode::Unsupported, message, "upgrade soulfs").into())
            }
        }
    }

    fn checkpoint(&self) -> rusqlite::Result<()> {
        self.db.execute_batch("PRAGMA checkpoint_fullfsync = ON; PRAGMA wal_checkpoint(TRUNCATE)")
    }

    /// Gets all that has been done so far onto the disk, and goes on in a new transaction.
    pub(crate) fn commit_durably(&self) -> Fallible<()> {
        self.db.execute_batch("COMMIT")?;
        self.checkpoint()?;
        Ok(self.db.execute_batch("BEGIN")?)
    }

    /// Commits, writes the database anew so that it keeps no bytes of what is gone, and goes on in a new transaction.
    pub(crate) fn scrub(&self) -> Fallible<()> {
        self.db.execute_batch("COMMIT; VACUUM; BEGIN")?;
        self.commit_durably()
    }

    /// Removes its files. The WAL goes first, so that it is never applied to another database.
    pub(crate) fn remove(&self) {
        for name in [WAL, FILE] {
            let _ = fs::remove_file(self.project.folder.join(name));
        }
    }

    /// As in a sandbox that may only read the home.
    pub(crate) fn is_read_only(&self) -> bool {
        self.db.is_readonly("main") == Ok(true)
    }

    /// The bytes of its pages that are in use.
    pub(crate) fn size(&self) -> Fallible<u64> {
        let pages = |pragma| self.db.pragma_query_value(None, pragma, |row| row.get::<_, u64>(0));
        Ok((pages("page_count")? - pages("freelist_count")?) * pages("page_size")?)
    }

    pub(crate) fn is_full(&self) -> Fallible<bool> {
        Ok(self.size()? > self.room)
    }

    pub(crate) fn run(&self, sql: &str, values: impl Params) -> Fallible<()> {
        self.db.prepare_cached(sql)?.execute(values)?;
        Ok(())
    }

    /// Gives the new row's id.
    pub(crate) fn insert(&self, sql: &str, values: impl Params) -> Fallible<i64> {
        Ok(self.db.prepare_cached(sql)?.insert(values)?)
    }

    pub(crate) fn one<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Fallible<Option<T>> {
        Ok(self.db.prepare_cached(sql)?.query_row(values, read).optional()?)
    }

    pub(crate) fn all<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Fallible<Vec<T>> {
        Ok(self.db.prepare_cached(sql)?.query_map(values, read)?.collect::<Result<_, _>>()?)
    }

    /// A fact that has never been set has its default.
    pub(crate) fn fact<T: DeserializeOwned + Default>(&self, name: &str) -> Fallible<T> {
        let json = self.one("SELECT value FROM facts WHERE name = ?", [name], |row| row.get::<_, String>(0))?;
        Ok(json.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default())
    }

    pub(crate) fn set_fact(&self, name: &str, value: &impl Serialize) -> Fallible<()> {
        self.run("REPLACE INTO facts VALUES (?, ?)", (name, serde_json::to_string(value)?))
    }
}

/// A path as the database has it.
pub(crate) fn key(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub(crate) fn path_in(row: &Row<'_>, column: &str) -> rusqlite::Result<PathBuf> {
    Ok(OsString::from_vec(row.get(column)?).into())
}

/// The keys of the paths below `folder` lie from the first of these up to the second.
pub(crate) fn keys_below(folder: &Path) -> (Vec<u8>, Vec<u8>) {
    match key(folder) {
        // No name is this long.
        [] => (Vec::new(), vec![u8::MAX; 1024]),
        // `0` is the byte after `/`.
        folder => ([folder, b"/"].concat(), [folder, b"0"].concat()),
    }
}
