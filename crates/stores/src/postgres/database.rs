//! What a store's snapshots and writers share: the connections to its database.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use soulfs_vault::VaultName;
use soulfs_vfs::Result;
use tokio_postgres::Row;

use super::connection::Params;
use super::group::JobGroup;
use super::lane::Lane;
use super::pool::{Connect, Pool};

const READERS: usize = 8;
const WRITERS: usize = 16 - LANES;
/// While one lane waits for its sync, another can work.
const LANES: usize = 2;
/// How long a process goes by what it has learnt of the vaults and of erasures. A rewrite waits as long before it ends.
pub(super) const REMEMBERED_FOR: Duration = Duration::from_secs(1);

/// Readers, lanes and other writers have a pool each, so that none waits behind writers that wait for a lock.
pub(super) struct Database {
    pub(super) readers: Arc<Pool>,
    pub(super) writers: Arc<Pool>,
    pub(super) lane_sessions: Arc<Pool>,
    lanes: [Lane; LANES],
    pub(super) token_lookups: JobGroup<String, Result<Option<String>>>,
    /// The vaults that have been found to exist, and when each was asked about.
    pub(super) known_vaults: Mutex<HashMap<VaultName, Instant>>,
    /// When the time of the last erasure was asked for, and the answer.
    pub(super) last_erasure: Mutex<Option<(Instant, u64)>>,
}

impl Database {
    pub(super) fn new(connect: Connect) -> Self {
        let [readers, writers, lane_sessions] = Pool::several(&connect, [READERS, WRITERS, LANES]);
        Self {
            readers,
            writers,
            lane_sessions,
            lanes: Default::default(),
            token_lookups: JobGroup::default(),
            known_vaults: Mutex::default(),
            last_erasure: Mutex::default(),
        }
    }

    /// Runs one statement that is safe to repeat.
    pub(super) fn query(&self, sql: &'static str, params: Params<'_>) -> Result<Vec<Row>> {
        self.readers.lend(|connection| connection.query(sql, params)).map(|(_, rows)| rows)
    }

    /// The lane that a vault's small writes take.
    pub(super) fn lane(&self, vault: &VaultName) -> &Lane {
        &self.lanes[crc32fast::hash(vault.as_str().as_bytes()) as usize % LANES]
    }
}
