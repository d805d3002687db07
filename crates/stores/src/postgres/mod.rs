//! The PostgreSQL store: any number of processes share one database, and a lock covers one vault.
//!
//! A batch is stored by one statement, so it is whole or absent, and its commit is the only sync. The lock belongs to
//! the session that runs that statement, so a writer that has lost its lock has also lost the means to write.

mod ahead;
mod apply;
mod chain;
mod change;
mod connection;
mod database;
mod driver;
mod environment;
mod failure;
mod group;
mod held;
mod lane;
mod lane_writer;
mod password_file;
mod pool;
mod pooler;
mod rewrite;
mod rows;
mod schema;
mod seal;
mod snapshot;
mod tls;
mod tokens;
mod url;
mod verify;
mod writer;

use std::sync::Arc;
use std::time::Instant;

use soulfs_vault::storage::{ErasureWatch, Forecast, Rewrite, Snapshot, Storage, Wait, Writer};
use soulfs_vault::{Capabilities, Capability, VaultName};
use soulfs_vfs::{Result, locked};

use self::connection::PgConnection;
use self::database::{Database, REMEMBERED_FOR};
pub use self::environment::Variables;
use self::lane_writer::LaneWriter;
pub use self::url::PostgresUrl;
use crate::Login;
use crate::format::signed;

/// A store in the schema `soulfs` of a database.
pub struct PostgresStore(Arc<Database>);

impl PostgresStore {
    /// Makes the schema, unless it is there.
    pub fn create(url: &str, login: &Login) -> Result<()> {
        let (config, tls) = url::connection_settings(url, login)?;
        schema::create(&PgConnection::open(&config, &tls)?)
    }

    /// The store at `url`. No connection is made until it is used.
    pub fn open(url: &str, login: &Login) -> Result<Self> {
        Self::open_watched(url, login, Arc::new(|_| {}))
    }

    /// [`open`](Self::open), where `watch` hears of the last erasure with each new connection.
    pub fn open_watched(url: &str, login: &Login, watch: ErasureWatch) -> Result<Self> {
        let (config, tls) = url::connection_settings(url, login)?;
        Ok(Self(Arc::new(Database::new(Arc::new(move || {
            let connection = PgConnection::open(&config, &tls)?;
            watch(schema::check_format(&connection)?);
            Ok(connection)
        })))))
    }

    /// When anything was last erased from the database, in milliseconds since 1970; 0 if nothing ever was.
    pub fn last_erasure(&self) -> Result<u64> {
        if let Some((_, time)) = locked(&self.0.last_erasure).filter(|(asked, _)| asked.elapsed() < REMEMBERED_FOR) {
            return Ok(time);
        }
        let asked = Instant::now();
        let time = rows::first_number(&self.0.query(schema::FORMAT_ROW, &[])?, "erased")?;
        *locked(&self.0.last_erasure) = Some((asked, time));
        Ok(time)
    }

    /// The notice of each redaction, as JSON.
    pub fn redactions(&self) -> Result<Vec<String>> {
        // A schema of format 1 has no such column.
        let sql = "SELECT jsonb_array_elements_text(to_jsonb(format) -> 'redactions') AS notice FROM soulfs.format";
        rows::texts(&self.0.query(sql, &[])?, "notice")
    }

    /// Adds one to them.
    pub fn add_redaction(&self, notice: &str) -> Result<()> {
        self.0.query("UPDATE soulfs.format SET redactions = array_append(redactions, $1)", &[&notice]).map(drop)
    }

    /// The names of the labels.
    pub fn labels(&self) -> Result<Vec<String>> {
        rows::texts(&self.0.query("SELECT name FROM soulfs.labels ORDER BY name", &[])?, "name")
    }

    /// Goes on refusing the event cursors that a repair of the old store made invalid.
    pub fn set_first_cursor(&self, vault: &VaultName, first: u64) -> Result<()> {
        let sql = "UPDATE soulfs.vaults SET first_cursor = $2 WHERE name = $1";
        self.0.query(sql, &[&vault.as_str(), &signed(first)]).map(drop)
    }
}

impl Storage for PostgresStore {
    fn capabilities(&self) -> Capabilities {
        use Capability::*;
        Capabilities::of(&[DurableHistory, ReplayableEvents, DurableIdempotency, AtomicBatch, RemoteWrites])
    }

    fn snapshot(&self) -> Result<Box<dyn Snapshot>> {
        Ok(Box::new(snapshot::PostgresSnapshot::new(&self.0)))
    }

    fn create_vault(&self, vault: &VaultName) -> Result<()> {
        self.0
            .query("INSERT INTO soulfs.vaults (name) VALUES ($1) ON CONFLICT DO NOTHING", &[&vault.as_str()])
            .map(drop)
    }

    fn lock(&self, vault: &VaultName, wait: Wait) -> Result<Box<dyn Writer>> {
        Ok(Box::new(writer::SessionWriter::take(&self.0, vault, wait)?))
    }

    fn lock_for(&self, vault: &VaultName, forecast: &Forecast<'_>) -> Result<Box<dyn Writer>> {
        // A write in a lane may need a second session, to read in.
        if self.0.readers.is_pooler_full() {
            return self.lock(vault, Wait::Fully);
        }
        match LaneWriter::take(&self.0, vault, forecast)? {
            Some(writer) => Ok(Box::new(writer)),
            None => self.lock(vault, Wait::Fully),
        }
    }

    fn rewrite(&self, rewrite: Rewrite<'_>) -> Result<()> {
        self.rewrite_rows(rewrite)
    }

    fn seal(&self, label: Option<&str>) -> Result<u64> {
        self.0.seal(label)
    }
}
