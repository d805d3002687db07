//! The PostgreSQL store: any number of processes share one database, and a lock covers one vault.
//!
//! A batch is stored by one statement, so it is whole or absent, and its commit is the only sync. The lock belongs to the session
//! that runs that statement, so a writer that has lost its lock has also lost the means to write.

mod ahead;
mod apply;
mod chain;
mod change;
mod connection;
mod driver;
mod group;
mod held;
mod lane;
mod pool;
mod pooler;
mod snapshot;
mod upkeep;
mod url;
mod writer;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use soulfs_vault::storage::{Forecast, Snapshot, Storage, Wait, Writer};
use soulfs_vault::{Capabilities, Capability, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};
use tokio_postgres::Row;

use self::connection::{Connection, Params, get, number};
use self::group::Group;
use self::lane::{InLane, Lane};
use self::pool::{Connect, Pool};
pub use self::url::PostgresUrl;
use crate::Login;
use crate::format::newer_format;

const FORMAT: u64 = 2;
/// How long a statement that reads a whole table may take.
const TABLE_PATIENCE: Duration = Duration::from_secs(60 * 60);
/// Readers, lanes and other writers have a pool each, so that none waits behind writers that wait for a lock.
const READERS: usize = 8;
const WRITERS: usize = 16 - LANES;
/// While one lane waits for its sync, another can work.
const LANES: usize = 2;

/// A store in the schema `soulfs` of a database.
pub struct PostgresStore(Arc<Database>);

struct Database {
    readers: Arc<Pool>,
    writers: Arc<Pool>,
    lane_sessions: Arc<Pool>,
    lanes: [Lane; LANES],
    token_lookups: Group<String, Result<Option<String>>>,
    /// No vault is ever removed, so one that has been seen need not be asked about again.
    known_vaults: Mutex<HashSet<VaultName>>,
}

impl PostgresStore {
    /// Makes the schema, unless it is there.
    pub fn create(url: &str, login: &Login) -> Result<()> {
        let (config, tls) = url::connection_settings(url, login)?;
        let connection = Connection::open(&config, &tls)?;
        connection.script("BEGIN; SELECT pg_advisory_xact_lock(1936684396, 0)")?;
        if !has_schema(&connection)? {
            if connection.query("SELECT WHERE current_setting('server_encoding') = 'UTF8'", &[])?.is_empty() {
                let hint = "use one made with `CREATE DATABASE NAME ENCODING 'UTF8' TEMPLATE template0`";
                return Err(Error::new(ErrorCode::InvalidConfig, "the database's encoding is not UTF8", hint));
            }
            connection.script(include_str!("schema.sql"))?;
        }
        connection.script("COMMIT")?;
        check_format(&connection)
    }

    /// The store at `url`. No connection is made until it is used.
    pub fn open(url: &str, login: &Login) -> Result<Self> {
        let (config, tls) = url::connection_settings(url, login)?;
        let connect: Connect = Arc::new(move || {
            let connection = Connection::open(&config, &tls)?;
            check_format(&connection).map(|()| connection)
        });
        let [readers, writers, lane_sessions] = Pool::several(&connect, [READERS, WRITERS, LANES]);
        let (lanes, token_lookups, known_vaults) = Default::default();
        Ok(Self(Arc::new(Database { readers, writers, lane_sessions, lanes, token_lookups, known_vaults })))
    }
}

impl Database {
    /// Runs one statement that is safe to repeat.
    fn query(&self, sql: &'static str, params: Params<'_>) -> Result<Vec<Row>> {
        self.readers.lend(|connection| connection.query(sql, params)).map(|(_, rows)| rows)
    }

    fn lane(&self, vault: &VaultName) -> &Lane {
        &self.lanes[crc32fast::hash(vault.as_str().as_bytes()) as usize % LANES]
    }

    fn known_vaults(&self) -> MutexGuard<'_, HashSet<VaultName>> {
        self.known_vaults.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn has_schema(connection: &Connection) -> Result<bool> {
    let sql = "SELECT FROM pg_tables WHERE schemaname = 'soulfs' AND tablename = 'format'";
    Ok(!connection.query(sql, &[])?.is_empty())
}

/// Refuses a schema that is newer than this code, and upgrades one that is older.
fn check_format(connection: &Connection) -> Result<()> {
    let rows = match connection.query("SELECT version FROM soulfs.format", &[]) {
        Err(_) if has_schema(connection).is_ok_and(|is_there| !is_there) => {
            let hint = "restore it from a backup, or run `soulfs store connect URL` to start an empty one";
            return Err(Error::new(ErrorCode::BackendUnavailable, "the database holds no soulfs store", hint));
        }
        rows => rows?,
    };
    match rows.first().map(|row| number(row, 0)).transpose()? {
        Some(FORMAT) => Ok(()),
        Some(1) => upgrade(connection).map_err(|error| error.about("upgrading the database from format 1")),
        Some(format) if format > FORMAT => Err(newer_format("schema", format)),
        _ => Err(connection::damaged("it does not say which format it has")),
    }
}

fn upgrade(connection: &Connection) -> Result<()> {
    let statement = connection.prepare(include_str!("format-2.sql"))?;
    connection.query_within(TABLE_PATIENCE, &statement, &[]).map(drop)
}

fn texts(rows: &[Row]) -> Result<Vec<String>> {
    rows.iter().map(|row| get(row, 0)).collect()
}

impl Storage for PostgresStore {
    fn capabilities(&self) -> Capabilities {
        use Capability::*;
        Capabilities::of(&[DurableHistory, ReplayableEvents, DurableIdempotency, AtomicBatch, RemoteWrites])
    }

    fn snapshot(&self) -> Result<Box<dyn Snapshot>> {
        Ok(Box::new(snapshot::View::new(&self.0)))
    }

    fn create_vault(&self, vault: &VaultName) -> Result<()> {
        self.0
            .query("INSERT INTO soulfs.vaults (name) VALUES ($1) ON CONFLICT DO NOTHING", &[&vault.as_str()])
            .map(drop)
    }

    fn lock(&self, vault: &VaultName, wait: Wait) -> Result<Box<dyn Writer>> {
        Ok(Box::new(writer::Locked::take(&self.0, vault, wait)?))
    }

    fn lock_for(&self, vault: &VaultName, forecast: &Forecast<'_>) -> Result<Box<dyn Writer>> {
        // A write in a lane may need a second session, to read in.
        if self.0.readers.is_pooler_full() {
            return self.lock(vault, Wait::Fully);
        }
        match InLane::take(&self.0, vault, forecast)? {
            Some(writer) => Ok(Box::new(writer)),
            None => self.lock(vault, Wait::Fully),
        }
    }

    fn seal(&self, label: Option<&str>) -> Result<u64> {
        self.0.seal(label)
    }
}
