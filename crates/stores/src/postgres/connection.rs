//! One connection, driven by the thread that uses it.
//!
//! The `postgres` crate does the same, but cannot bound a query to a database that has gone silent.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::{join, join3, try_join};
use soulfs_vfs::{Error, Result};
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Row, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::driver::Driver;
use super::failure::{lost, name, no_session, silent};
use super::pooler::{self, PooledSession};
use super::schema::for_format_1;

pub(super) const CONNECTING: Duration = Duration::from_secs(5);
/// Longer than `lock_timeout`.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// How long a statement that reads a whole table may take.
const TABLE_PATIENCE: Duration = Duration::from_secs(60 * 60);

/// What every statement runs under. Plans are kept, so one made while a table was empty must still use its index.
const SETTINGS: &str = "
    ('lock_timeout', '20s'), ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('jit', 'off'),
    ('plan_cache_mode', 'force_generic_plan'),
    ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'))";
/// What a session of our own has besides. Keepalives free a dead holder's locks.
const SESSION_SETTINGS: &str = "
    ('default_transaction_isolation', 'read committed'),
    ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '3'), ('tcp_keepalives_count', '3')";
/// Whether the session was opened under our name, `$1`. A pooler opens its own, and sets each client's name later.
const IS_DIRECT: &str =
    "EXISTS (SELECT FROM pg_settings WHERE name = 'application_name' AND source = 'client' AND setting = $1)";

pub(super) type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

type Answered<T> = Result<T, tokio_postgres::Error>;

/// A session with the database, and the statements that are prepared in it.
pub(super) struct PgConnection {
    client: Client,
    driver: Driver,
    /// The session, if it is a pooler's. Others use it after us, so there no setting may outlast its transaction.
    pooled: Option<PooledSession>,
    /// Whether a script has left a transaction open. It is known only in a pooler's session.
    is_in_transaction: Cell<bool>,
    statements: RefCell<HashMap<&'static str, Statement>>,
    is_broken: Cell<bool>,
    /// Why a schema of format 1 could not be upgraded. It is then read as it is, and takes no batch.
    pub(super) refused_upgrade: OnceCell<Error>,
}

impl PgConnection {
    /// Connects. A pooler that would not keep one session for this connection is refused.
    pub(super) fn open(config: &Config, tls: &MakeRustlsConnect) -> Result<Self> {
        let driver = Driver::new()?;
        let connected = driver.wait(CONNECTING, config.connect(tls.clone()))?.ok_or_else(silent)?;
        let (client, traffic) = connected.map_err(|cause| name(&cause))?;
        driver.spawn(traffic);
        let mut connection = Self {
            client,
            driver,
            pooled: None,
            is_in_transaction: Cell::new(false),
            statements: RefCell::default(),
            is_broken: Cell::new(false),
            refused_upgrade: OnceCell::new(),
        };
        if !connection.set_up_if_direct(config.get_application_name().unwrap_or_default())? {
            let session = connection.wait(PATIENCE, pooler::own_session(&connection.client, config, tls))?;
            connection.pooled = Some(session.ok_or_else(pooler::shares_sessions)?);
        }
        Ok(connection)
    }

    /// Gives the session our settings, unless it is a pooler's. Says whether it did.
    fn set_up_if_direct(&self, application_name: &str) -> Result<bool> {
        let sql = format!(
            "SELECT set_config(key, value, false) FROM (VALUES {SETTINGS}, {SESSION_SETTINGS}) AS wanted (key, value)
             WHERE {IS_DIRECT}"
        );
        let answer = self.driver.wait(PATIENCE, self.client.query_typed(&sql, &[(&application_name, Type::TEXT)]))?;
        let set = answer.ok_or_else(no_session)?.map_err(|cause| name(&cause))?;
        Ok(!set.is_empty())
    }

    /// The session, if it is a pooler's.
    pub(super) fn pooled(&self) -> Option<PooledSession> {
        self.pooled
    }

    /// Whether the session is lost, and with it any knowledge of what its last statement did.
    pub(super) fn is_broken(&self) -> bool {
        self.is_broken.get()
    }

    /// Keeps the connection from being used again.
    pub(super) fn abandon(&self) {
        self.is_broken.set(true);
    }

    /// Waits for `work`. After a timeout or a cancellation the connection is given up.
    fn wait<T: Send>(&self, patience: Duration, work: impl Future<Output = Answered<T>> + Send) -> Result<T> {
        if self.is_broken() {
            return Err(lost());
        }
        let outcome = self.driver.wait(patience, work).and_then(|outcome| outcome.ok_or_else(silent));
        outcome.inspect_err(|_| self.abandon())?.map_err(|cause| self.failure(&cause))
    }

    /// Names a statement's failure, and gives the connection up unless the session outlives it.
    fn failure(&self, cause: &tokio_postgres::Error) -> Error {
        // Another process has upgraded the schema, and the next connection finds that out.
        let is_outdated = cause.code() == Some(&SqlState::UNDEFINED_COLUMN);
        if is_outdated || cause.as_db_error().is_none_or(|error| error.parsed_severity() != Some(Severity::Error)) {
            self.abandon();
        }
        name(cause)
    }

    /// Waits for statements that must run under our settings. Through a pooler they get a transaction for that.
    fn run<T: Send>(&self, patience: Duration, work: impl Future<Output = Answered<T>> + Send) -> Result<T> {
        let Some(session) = self.pooled.filter(|_| !self.is_in_transaction.get()) else {
            return self.wait(patience, work);
        };
        let begin = format!("BEGIN ISOLATION LEVEL READ COMMITTED; {}", transaction_settings(session));
        // All three are sent before the first answer is awaited.
        let all = join3(self.client.batch_execute(&begin), work, self.client.batch_execute("COMMIT"));
        let (begun, outcome, committed) = self.wait(patience, async { Ok(all.await) })?;
        begun.map_err(|cause| self.failure_to_set_up(&cause))?;
        outcome.and_then(|value| committed.map(|()| value)).map_err(|cause| self.failure(&cause))
    }

    fn failure_to_set_up(&self, cause: &tokio_postgres::Error) -> Error {
        self.abandon();
        if cause.code() == Some(&SqlState::DIVISION_BY_ZERO) { pooler::shares_sessions() } else { name(cause) }
    }

    /// Runs statements without parameters, such as those that begin and end a transaction.
    pub(super) fn script(&self, sql: &str) -> Result<()> {
        let Some(session) = self.pooled else { return self.wait(PATIENCE, self.client.batch_execute(sql)) };
        // The two times are the same only in the message that begins a transaction.
        let mut follow_up = "SELECT transaction_timestamp() <> statement_timestamp();".to_owned();
        if !self.is_in_transaction.get() {
            follow_up += &transaction_settings(session);
        }
        let both = join(self.client.batch_execute(sql), self.client.simple_query(&follow_up));
        let (outcome, answer) = self.wait(PATIENCE, async { Ok(both.await) })?;
        outcome.map_err(|cause| name(&cause)).inspect_err(|_| self.abandon())?;
        let answer = answer.map_err(|cause| self.failure_to_set_up(&cause))?;
        self.is_in_transaction.set(pooler::first_value(&answer) == Some("t"));
        Ok(())
    }

    pub(super) fn prepare(&self, sql: &'static str) -> Result<Statement> {
        if let Some(statement) = self.statements.borrow().get(sql) {
            return Ok(statement.clone());
        }
        let text = if self.refused_upgrade.get().is_some() { for_format_1(sql).into() } else { Cow::Borrowed(sql) };
        let statement = self.run(PATIENCE, self.client.prepare(&text))?;
        self.statements.borrow_mut().insert(sql, statement.clone());
        Ok(statement)
    }

    pub(super) fn query(&self, sql: &'static str, params: Params<'_>) -> Result<Vec<Row>> {
        self.query_within(PATIENCE, &self.prepare(sql)?, params)
    }

    /// Runs a statement that may have to read a whole table.
    pub(super) fn query_slowly(&self, sql: &'static str, params: Params<'_>) -> Result<Vec<Row>> {
        self.query_within(TABLE_PATIENCE, &self.prepare(sql)?, params)
    }

    /// Runs two statements, one after the other, in one round trip.
    pub(super) fn pipeline(
        &self,
        [(first, first_params), (second, second_params)]: [(&'static str, Params<'_>); 2],
    ) -> Result<[Vec<Row>; 2]> {
        let (first, second) = (self.prepare(first)?, self.prepare(second)?);
        let both = try_join(self.client.query(&first, first_params), self.client.query(&second, second_params));
        self.run(PATIENCE, both).map(Into::into)
    }

    pub(super) fn query_within(&self, patience: Duration, sql: &Statement, params: Params<'_>) -> Result<Vec<Row>> {
        self.run(patience, self.client.query(sql, params))
    }
}

/// Gives the current transaction our settings. Should the pooler have handed it to another session after all, this
/// divides by zero, and so nothing else in the transaction runs.
fn transaction_settings(session: PooledSession) -> String {
    format!(
        "SELECT set_config(key, value, true) FROM (VALUES {SETTINGS}) AS wanted (key, value);
         SELECT 1 / (pg_backend_pid() = {})::integer",
        session.process
    )
}

/// One value of each item, as a statement takes it for `unnest`.
pub(super) fn column<'a, I, T>(items: &'a [I], of: impl Fn(&'a I) -> T) -> Vec<T> {
    items.iter().map(of).collect()
}
