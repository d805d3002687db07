//! A vault's lock, and the one statement that applies a batch.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use soulfs_vault::VaultName;
use soulfs_vault::storage::{Batch, Origin, Wait, Write, Writer, fold};
use soulfs_vfs::{Error, ErrorCode, Result};

use super::connection::{Connection, PATIENCE, Params, busy, damaged, get, number, signed};
use super::pool::Lease;
use super::{Database, snapshot};
use crate::delta::to_millis;

// The first key is "soul" in ASCII, to stay clear of other programs' locks.
const LOCK: &str = "SELECT lock_key, true, pg_advisory_lock(1936684396, lock_key) FROM soulfs.vaults WHERE name = $1";
const TRY_LOCK: &str = "SELECT lock_key, pg_try_advisory_lock(1936684396, lock_key) FROM soulfs.vaults WHERE name = $1";
const UNLOCK: &str = "SELECT pg_advisory_unlock(1936684396, $1)";

const APPLY: &str = "
    WITH batch AS (
        INSERT INTO soulfs.batches
        VALUES ($1, (SELECT coalesce(max(seq), 0) + 1 FROM soulfs.batches WHERE vault = $1), $2, $3, $4, $5, $6, $7, $8)
        RETURNING seq
    ), sent AS (
        SELECT * FROM batch, unnest($9::text[], $10::text[], $11::bytea[], $12::text[], $13::bytea[])
            AS sent (path, folded, revision, moved_from, bytes)
    ), changed AS (
        INSERT INTO soulfs.changes SELECT $1, path, seq, revision, moved_from, bytes FROM sent
    ), removed AS (
        DELETE FROM soulfs.notes WHERE vault = $1 AND path = ANY ($14) AND cardinality($14::text[]) > 0
    ), stored AS (
        INSERT INTO soulfs.notes SELECT $1, path, folded, revision, length(bytes), seq FROM sent WHERE bytes IS NOT NULL
        ON CONFLICT (vault, path) DO UPDATE SET revision = excluded.revision, size = excluded.size, seq = excluded.seq
    )
    SELECT seq FROM batch";

thread_local! {
    /// The sessions in which this thread holds locks. It reads and takes further locks there too, since a holder that
    /// waited for a second connection could wait on those who wait for its lock.
    static SESSIONS: RefCell<Vec<Weak<Lease>>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn session_of(database: &Database) -> Option<Rc<Lease>> {
    SESSIONS.with_borrow_mut(|sessions| {
        sessions.retain(|session| session.strong_count() > 0);
        sessions.iter().filter_map(Weak::upgrade).find(|session| Arc::ptr_eq(&session.pool, &database.writers))
    })
}

pub(super) struct Locked {
    session: Rc<Lease>,
    vault: VaultName,
    key: i32,
}

impl Locked {
    pub(super) fn take(database: &Database, vault: &VaultName, wait: Wait) -> Result<Self> {
        let lock = |it: &Connection| it.query(if wait == Wait::No { TRY_LOCK } else { LOCK }, &[&vault.as_str()]);
        let (rows, session) = match session_of(database) {
            Some(session) => (lock(&session)?, session),
            None => {
                let (lease, rows) = database.writers.lend(lock)?;
                let session = Rc::new(lease);
                SESSIONS.with_borrow_mut(|sessions| sessions.push(Rc::downgrade(&session)));
                (rows, session)
            }
        };
        let Some(row) = rows.first() else {
            database.known_vaults().remove(vault);
            let hint = "the database may have been restored from an older backup; `soulfs vaults` lists what it has";
            return Err(Error::new(ErrorCode::VaultNotFound, format!("there is no vault named {vault}"), hint));
        };
        match get(row, 1)? {
            true => Ok(Self { session, vault: vault.clone(), key: get(row, 0)? }),
            false => Err(busy(&format!("another process is holding the lock on {vault}"))),
        }
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        if self.session.query(UNLOCK, &[&self.key]).is_err() {
            self.session.abandon();
        }
    }
}

impl Writer for Locked {
    fn finished(&self, request_id: &str) -> Result<Option<Batch>> {
        snapshot::batch(&self.session.query(snapshot::BY_REQUEST, &[&self.vault.as_str(), &request_id])?)
    }

    fn apply(&mut self, origin: &Origin, writes: &[Write<'_>]) -> Result<Option<u64>> {
        fn column<'a, T>(writes: &'a [Write<'_>], of: impl Fn(&'a Write<'_>) -> T) -> Vec<T> {
            writes.iter().map(of).collect()
        }
        let bytes = column(writes, |write| write.content.as_ref().map(|content| &*content.bytes));
        let removed: Vec<&str> = writes.iter().filter(|it| it.content.is_none()).map(|it| &*it.path).collect();
        let params: Params<'_> = &[
            &self.vault.as_str(),
            &origin.request_id,
            &&origin.request_hash[..],
            &origin.actor,
            &origin.token,
            &signed(to_millis(origin.time)),
            &origin.message,
            &origin.undoes.iter().copied().map(signed).collect::<Vec<_>>(),
            &column(writes, |write| &*write.path),
            &column(writes, |write| fold(&write.path)),
            &column(writes, |write| write.revision().map(|revision| revision.digest().to_vec())),
            &column(writes, |write| write.moved_from.as_deref()),
            &bytes,
            &removed,
        ];
        let mebibytes = bytes.iter().flatten().map(|bytes| bytes.len() as u64).sum::<u64>() >> 20;
        let statement = self.session.prepare(APPLY)?;
        match self.session.query_within(PATIENCE + Duration::from_secs(mebibytes), &statement, params) {
            Err(error) if self.session.is_broken() => Err(crate::outcome_unknown(&origin.request_id, error.message())),
            rows => number(rows?.first().ok_or_else(|| damaged("a batch was not stored"))?, 0).map(Some),
        }
    }
}
