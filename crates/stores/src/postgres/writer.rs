//! A vault's lock, in a session of the holder's own.

use std::rc::Rc;
use std::sync::Arc;

use soulfs_vault::VaultName;
use soulfs_vault::storage::{Batch, Origin, Wait, Write, Writer};
use soulfs_vfs::{Result, locked};

use super::apply::{ReadyBatch, apply};
use super::change::new_rows;
use super::connection::PgConnection;
use super::database::Database;
use super::held::{self, SESSIONS};
use super::pool::Lease;
use super::rows::{batch, get};
use super::snapshot::BY_REQUEST;
use crate::errors::{busy, vault_is_gone};

// The first key is "soul" in ASCII, to stay clear of other programs' locks.
const LOCK: &str =
    "SELECT lock_key, true AS is_taken, pg_advisory_lock(1936684396, lock_key) FROM soulfs.vaults WHERE name = $1";
const TRY_LOCK: &str =
    "SELECT lock_key, pg_try_advisory_lock(1936684396, lock_key) AS is_taken FROM soulfs.vaults WHERE name = $1";
const UNLOCK: &str = "SELECT pg_advisory_unlock(1936684396, $1)";
const UNLOCK_BY_NAME: &str = "SELECT pg_advisory_unlock(1936684396, lock_key) FROM soulfs.vaults WHERE name = $1";

/// The holder of a vault's lock, in a session of its own.
pub(super) struct SessionWriter {
    session: Rc<Lease>,
    _database: Arc<Database>,
    vault: VaultName,
    key: i32,
}

impl SessionWriter {
    pub(super) fn take(database: &Arc<Database>, vault: &VaultName, wait: Wait) -> Result<Self> {
        let lock = |it: &PgConnection| {
            it.query(if wait == Wait::No { TRY_LOCK } else { LOCK }, &[&vault.as_str()]).inspect_err(|_| {
                // A timeout can strike after the lock was granted, and the lock outlives the error.
                if it.query(UNLOCK_BY_NAME, &[&vault.as_str()]).is_err() {
                    it.abandon();
                }
            })
        };
        let (rows, session) = match held::find(&SESSIONS, database) {
            Some(session) => (lock(&session)?, session),
            None => database.writers.lend(lock).map(|(lease, rows)| (rows, held::keep(&SESSIONS, database, lease)))?,
        };
        let Some(row) = rows.first() else {
            locked(&database.known_vaults).remove(vault);
            return Err(vault_is_gone(vault));
        };
        match get(row, "is_taken")? {
            true => {
                Ok(Self { session, _database: Arc::clone(database), vault: vault.clone(), key: get(row, "lock_key")? })
            }
            false => Err(busy(format!("another process is holding the lock on {vault}"))),
        }
    }
}

impl Drop for SessionWriter {
    fn drop(&mut self) {
        if self.session.query(UNLOCK, &[&self.key]).is_err() {
            self.session.abandon();
        }
    }
}

impl Writer for SessionWriter {
    fn finished(&self, request_id: &str) -> Result<Option<Batch>> {
        batch(&self.session.query(BY_REQUEST, &[&self.vault.as_str(), &request_id])?)
    }

    fn apply(&mut self, origin: &Origin, writes: &[Write<'_>]) -> Result<Option<u64>> {
        let rows = new_rows(&self.vault, writes, None, |sql, params| self.session.query(sql, params))?;
        apply(&self.session, &[ReadyBatch { vault: &self.vault, origin, rows: &rows }]).remove(0).map(Some)
    }
}
