//! Connections to `state.db`, the rules for its WAL, and reading without being able to write.
//!
//! Never open `state.db` or its `-shm` file other than through SQLite: closing any descriptor on them drops this
//! process's locks.
//!
//! A reader that cannot create files can use the WAL only if its two side files exist. So writers keep them, and never
//! checkpoint on close or automatically. Since each new process replays the WAL, a writer empties it once it passes 256
//! KB, without waiting on readers, and while holding an exclusive `flock` on the store's folder.
//!
//! A reader that cannot write:
//!
//! 1. Opens the database read-only in the ordinary way, if that works.
//! 2. Otherwise takes that `flock` shared, checks that the WAL holds no frame, and reads the database as immutable.
//!    Writers can append to the WAL meanwhile, but cannot change the main file. It decides this anew on every call.
//! 3. Goes straight to step 2 if the WAL is exactly its 32-byte header, on which an ordinary open would spin for 10 s.
//! 4. Answers `backend_unavailable` if the WAL has frames that it cannot use.

use std::fs::{self, File};
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use soulfs_vault::storage::Wait;
use soulfs_vfs::{Error, ErrorCode, Result, locked};

use super::failure::{Sql, damaged, is_transient, lacks_side_files, name_failure};
use super::query;
use crate::disk::{self, Lock, NameFailure};
use crate::errors::{busy, folder_is_missing};
use crate::format::newer_format;

const FORMAT: u64 = 2;
/// What a writer runs on a database of format 1, and what a reader runs instead.
const UPGRADE: &str = include_str!("format-2.sql");
const VIEW_AS_UPGRADED: &str = include_str!("format-2-views.sql");
/// Where a database is built, before it takes the place of `state.db`.
const NEW_FILE: &str = "state.db.new";
/// Each new process replays the WAL, so it is kept short.
const CHECKPOINT_BYTES: u64 = 256 << 10;
const WAL_HEADER_BYTES: u64 = 32;
pub(super) const WRITE_PATIENCE: Duration = Duration::from_secs(20);
const READ_PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(1);
const IDLE_CONNECTIONS: usize = 8;

/// The database of one store, with the connections to it that are not in use.
pub(super) struct Db {
    dir: PathBuf,
    pub(super) file: PathBuf,
    wal: PathBuf,
    may_write: bool,
    idle: Mutex<Vec<OpenConnection>>,
}

/// A connection, and the file that it was opened on.
struct OpenConnection {
    connection: Connection,
    /// A repair replaces the file, and a connection to the old one would be out of date.
    inode: u64,
}

impl OpenConnection {
    fn is_writable(&self) -> bool {
        self.connection.is_readonly("main") == Ok(false)
    }
}

/// An open transaction, rolled back unless committed.
pub(super) struct SqlTransaction {
    db: Arc<Db>,
    open: Option<OpenConnection>,
    /// Keeps checkpoints away from a database that is being read as immutable.
    no_checkpoints: Option<Lock>,
}

impl Db {
    pub(super) fn new(dir: &Path, may_write: bool) -> Self {
        Self {
            dir: dir.to_owned(),
            file: dir.join("state.db"),
            wal: dir.join("state.db-wal"),
            may_write,
            idle: Mutex::default(),
        }
    }

    fn wal_bytes(&self) -> Result<u64> {
        Ok(disk::if_present(fs::metadata(&self.wal)).reading("the store's state")?.map_or(0, |meta| meta.len()))
    }

    /// Refuses unless this process may write to the store.
    pub(super) fn check_writable(&self) -> Result<()> {
        if !self.may_write {
            return Err(disk::read_only("it was opened that way"));
        }
        let writable = |path: &Path| disk::if_present(disk::check_writable(path)).map(drop);
        writable(&self.dir).and_then(|()| writable(&self.file)).doing("write in the store's folder")
    }

    /// A consistent view that has every batch acknowledged so far, or `backend_unavailable`.
    pub(super) fn read(self: &Arc<Self>) -> Result<SqlTransaction> {
        // A connection that could write will do for reading, whatever has become of the permissions since.
        let writable =
            locked(&self.idle).last().is_some_and(OpenConnection::is_writable) || self.check_writable().is_ok();
        let started = Instant::now();
        loop {
            // A writer killed at its first sync leaves just the header, on which a read-only open spins for 10 s.
            let transient = if writable || self.wal_bytes()? != WAL_HEADER_BYTES {
                match self.begin(writable, "BEGIN", READ_PATIENCE)? {
                    Ok(session) => return session.checked(VIEW_AS_UPGRADED),
                    Err(cause) if is_transient(&cause) => true,
                    Err(cause) if lacks_side_files(&cause) => false,
                    Err(cause) => return Err(name_failure(cause)),
                }
            } else {
                false
            };
            if let Some(session) = self.read_immutable()? {
                return session.checked(VIEW_AS_UPGRADED);
            }
            // Otherwise a writer may have made the side files just now.
            let patience = if transient { READ_PATIENCE } else { Duration::from_millis(50) };
            if started.elapsed() > patience {
                let message = "the store has recent writes that a process which cannot write is unable to read";
                let hint = "run any soulfs command, such as `soulfs status`, outside the sandbox, and try again";
                return Err(Error::new(ErrorCode::BackendUnavailable, message, hint));
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Runs one statement, which is its own snapshot, on a connection that could write and has been checked before.
    pub(super) fn with_idle_connection<T>(&self, query: impl FnOnce(&Connection) -> Option<T>) -> Option<T> {
        let idle = self.idle.try_lock().ok()?;
        let open = idle.last().filter(|it| it.is_writable())?;
        fs::metadata(&self.file).ok().filter(|meta| meta.ino() == open.inode).and_then(|_| query(&open.connection))
    }

    /// Reads the main file alone, unless the WAL has a frame. Without one that file is the whole truth, and stays so
    /// while no checkpoint can run.
    fn read_immutable(self: &Arc<Self>) -> Result<Option<SqlTransaction>> {
        let lock = Lock::shared(File::open(&self.dir).reading("the store's folder")?, Wait::Fully, "the state")?;
        if self.wal_bytes()? > WAL_HEADER_BYTES {
            return Ok(None);
        }
        let path: String = self.file.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(format!("file:{path}?immutable=1"), flags).sql()?;
        Ok(Some(SqlTransaction {
            db: Arc::clone(self),
            open: Some(OpenConnection { connection, inode: 0 }),
            no_checkpoints: Some(lock),
        }))
    }

    /// Commits what `change` does, durably, once the writer before it has finished.
    pub(super) fn change(self: &Arc<Self>, change: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
        self.write(WRITE_PATIENCE)?.finish(change)
    }

    /// Begins the one transaction that may write. It waits for another writer for as long as `patience`.
    pub(super) fn write(self: &Arc<Self>, patience: Duration) -> Result<SqlTransaction> {
        self.check_writable()?;
        self.begin(true, "BEGIN IMMEDIATE", patience)?.sql()?.checked(UPGRADE)
    }

    /// Begins a transaction with the statement `begin`. The inner error is SQLite's own, for the caller to judge.
    fn begin(
        self: &Arc<Self>,
        writable: bool,
        begin: &str,
        patience: Duration,
    ) -> Result<rusqlite::Result<SqlTransaction>> {
        let meta = disk::if_present(fs::metadata(&self.file)).reading("the store's state")?;
        let inode = meta.filter(|meta| meta.len() > 0).ok_or_else(|| self.missing())?.ino();
        let idle = {
            let mut idle = locked(&self.idle);
            idle.retain(|it| it.inode == inode && it.is_writable() == writable);
            idle.pop()
        };
        let open =
            idle.map_or_else(|| self.connect(writable).map(|connection| OpenConnection { connection, inode }), Ok);
        Ok(open.and_then(|mut open| {
            open.connection.busy_handler(Some(move |tries| pause(tries, patience)))?;
            open.connection.prepare_cached(begin)?.execute([])?;
            // The first read takes the snapshot.
            stored_format(&open.connection)?;
            Ok(SqlTransaction { db: Arc::clone(self), open: Some(open), no_checkpoints: None })
        }))
    }

    fn missing(&self) -> Error {
        if self.dir.is_dir() { damaged("state.db is missing or empty") } else { folder_is_missing() }
    }

    fn connect(&self, writable: bool) -> rusqlite::Result<Connection> {
        let access = if writable { OpenFlags::SQLITE_OPEN_READ_WRITE } else { OpenFlags::SQLITE_OPEN_READ_ONLY };
        let connection = Connection::open_with_flags(&self.file, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        // This also keeps the side files, without which a reader that cannot write could not use the WAL.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.set_prepared_statement_cache_capacity(64);
        if writable {
            connection
                .execute_batch("PRAGMA wal_autocheckpoint = 0; PRAGMA fullfsync = 1; PRAGMA synchronous = FULL")?;
        }
        Ok(connection)
    }

    /// Makes every commit durable. A writer that is killed before its sync leaves one that can be read but is not.
    pub(super) fn sync_wal(&self) -> Result<()> {
        disk::if_present(File::open(&self.wal).and_then(|wal| disk::sync(&wal)))
            .map(drop)
            .doing("sync the store's state")
    }

    /// Empties a long WAL, unless that would mean waiting for anyone. A later write will try again.
    fn checkpoint(&self, connection: &Connection) -> Result<()> {
        if self.wal_bytes()? > CHECKPOINT_BYTES {
            let _lock = Lock::exclusive(File::open(&self.dir).reading("the store's folder")?, Wait::No, "the state")?;
            connection.busy_timeout(Duration::ZERO).sql()?;
            connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())).sql()?;
        }
        Ok(())
    }

    /// Writes the database anew and empties the WAL, so that neither keeps the bytes of a row that is gone.
    pub(super) fn scrub(&self) -> Result<()> {
        let connection = self.connect(true).sql()?;
        connection.busy_timeout(WRITE_PATIENCE).sql()?;
        connection.execute_batch("VACUUM").sql()?;
        let _lock = Lock::exclusive(File::open(&self.dir).reading("the store's folder")?, Wait::Fully, "the state")?;
        let is_blocked: bool =
            connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get("busy")).sql()?;
        if is_blocked { Err(busy("a reader keeps the old state of the store open")) } else { Ok(()) }
    }

    /// Writes one snapshot of it as the database of a store in `dir`.
    pub(super) fn copy_to(&self, dir: &Path) -> Result<()> {
        let (connection, copy) = (self.connect(true).sql()?, dir.join("state.db"));
        connection.busy_timeout(WRITE_PATIENCE).sql()?;
        connection.execute("VACUUM INTO CAST(? AS TEXT)", [copy.as_os_str().as_bytes()]).sql()?;
        let copy = Connection::open(copy).sql()?;
        copy.execute_batch("PRAGMA journal_mode = WAL").sql()?;
        copy.close().map_err(|(_, cause)| name_failure(cause))
    }

    /// Builds a database beside the real one. `fill` runs in its first transaction.
    pub(super) fn build_new(&self, fill: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
        for suffix in ["", "-journal", "-wal", "-shm"] {
            let leftover = self.dir.join(format!("{NEW_FILE}{suffix}"));
            disk::if_present(fs::remove_file(leftover)).doing("write the store's state")?;
        }
        let connection = Connection::open(self.dir.join(NEW_FILE)).sql()?;
        // Small pages keep each write's share of the WAL small, so that checkpoints are rare.
        let setup = "PRAGMA page_size = 2048; PRAGMA fullfsync = 1; BEGIN;";
        connection.execute_batch(&[setup, include_str!("schema.sql"), UPGRADE].concat()).sql()?;
        fill(&connection)?;
        connection.execute_batch("COMMIT; PRAGMA journal_mode = WAL").sql()?;
        connection.close().map_err(|(_, cause)| name_failure(cause))
    }

    /// Puts the database from [`build_new`](Self::build_new) in the place of one that is gone.
    pub(super) fn install_new(&self) -> Result<()> {
        fs::rename(self.dir.join(NEW_FILE), &self.file)
            .and_then(|()| disk::sync_dir(&self.dir))
            .doing("write the store's state")
    }
}

impl SqlTransaction {
    /// Refuses a format that this code does not know, and runs `on_format_1` in a database of that format.
    fn checked(mut self, on_format_1: &str) -> Result<Self> {
        let refusal = match stored_format(&self).sql() {
            Ok(FORMAT) => return Ok(self),
            Ok(1) => return self.execute_batch(on_format_1).sql().map(|()| self),
            Ok(0) => damaged("state.db is not a soulfs database"),
            Ok(newer) => newer_format("database", newer),
            Err(error) => error,
        };
        // Only a connection that has passed is kept for later.
        self.open = None;
        Err(refusal)
    }

    /// Commits durably. The inner error is SQLite's own, for the caller to judge whether anything may have changed.
    pub(super) fn commit(&self) -> rusqlite::Result<()> {
        self.execute_batch("COMMIT")
    }

    /// Empties a long WAL, if it can. Call it after the commit, and after anything that should not wait for this.
    pub(super) fn checkpoint(self) {
        let _ = self.db.checkpoint(&self);
    }

    /// Makes `change`, commits it, and then checkpoints.
    pub(super) fn finish(self, change: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
        change(&self)?;
        self.commit().sql()?;
        self.checkpoint();
        Ok(())
    }
}

impl Deref for SqlTransaction {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.open.as_ref().expect("a session has its connection until it is dropped").connection
    }
}

impl Drop for SqlTransaction {
    fn drop(&mut self) {
        let may_be_kept = self.open.is_some() && self.no_checkpoints.is_none();
        if may_be_kept && (self.is_autocommit() || query::run(self, "ROLLBACK", []).is_ok()) {
            let mut idle = locked(&self.db.idle);
            if idle.len() < IDLE_CONNECTIONS {
                idle.extend(self.open.take());
            }
        }
    }
}

/// Waits before the next try for a lock, unless `patience` is used up.
///
/// SQLite's own pauses grow to 100 ms, so a seal would sleep through the gaps between an import's batches.
fn pause(tries: i32, patience: Duration) -> bool {
    let goes_on = PAUSE * tries.unsigned_abs() < patience;
    if goes_on {
        std::thread::sleep(PAUSE);
    }
    goes_on
}

fn stored_format(connection: &Connection) -> rusqlite::Result<u64> {
    connection.prepare_cached("PRAGMA user_version")?.query_row([], query::only)
}
