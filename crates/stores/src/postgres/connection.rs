//! One connection, driven by the thread that uses it.
//!
//! The `postgres` crate does the same, but cannot bound a query to a database that has gone silent.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::try_join;
use soulfs_vfs::{Error, ErrorCode, Result};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{FromSql, ToSql};
use tokio_postgres::{Client, Config, Row, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::login::with_causes;

pub(super) const CONNECTING: Duration = Duration::from_secs(5);
/// Longer than `lock_timeout`.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);

/// Plans are kept, so one made while a table was empty must still use its index. Keepalives free a dead holder's locks.
const SESSION: &str = "
    SET lock_timeout = '20s'; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
    SET plan_cache_mode = force_generic_plan; SET default_transaction_isolation = 'read committed';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(super) type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(super) struct Connection {
    client: Client,
    runtime: Option<Runtime>,
    statements: RefCell<HashMap<&'static str, Statement>>,
    is_broken: Cell<bool>,
}

impl Connection {
    pub(super) fn open(config: &Config, tls: &MakeRustlsConnect) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_io().enable_time().build();
        let runtime = runtime.map_err(|cause| Error::io("connect to the database", &cause))?;
        let connected = runtime.block_on(async { tokio::time::timeout(CONNECTING, config.connect(tls.clone())).await });
        let (client, driver) = match connected {
            Ok(connected) => connected.map_err(|cause| name(&cause))?,
            Err(_) => {
                // Dropping it would wait for a name look-up that hangs.
                runtime.shutdown_background();
                return Err(silent());
            }
        };
        runtime.spawn(driver);
        let connection =
            Self { client, runtime: Some(runtime), statements: RefCell::default(), is_broken: Cell::new(false) };
        connection.script(SESSION).map(|()| connection)
    }

    /// Whether the session is lost, and with it any knowledge of what its last statement did.
    pub(super) fn is_broken(&self) -> bool {
        self.is_broken.get()
    }

    /// Keeps the connection from being used again.
    pub(super) fn abandon(&self) {
        self.is_broken.set(true);
    }

    fn wait<T>(&self, patience: Duration, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        let runtime = self.runtime.as_ref().filter(|_| !self.is_broken()).ok_or_else(lost)?;
        let outcome = runtime.block_on(async { tokio::time::timeout(patience, work).await });
        let outcome = outcome.map_err(|_| silent()).inspect_err(|_| self.abandon())?;
        outcome.map_err(|cause| {
            if cause.as_db_error().is_none_or(|error| error.parsed_severity() != Some(Severity::Error)) {
                self.abandon();
            }
            name(&cause)
        })
    }

    pub(super) fn script(&self, sql: &str) -> Result<()> {
        self.wait(PATIENCE, self.client.batch_execute(sql))
    }

    pub(super) fn prepare(&self, sql: &'static str) -> Result<Statement> {
        if let Some(statement) = self.statements.borrow().get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.wait(PATIENCE, self.client.prepare(sql))?;
        self.statements.borrow_mut().insert(sql, statement.clone());
        Ok(statement)
    }

    pub(super) fn query(&self, sql: &'static str, params: Params<'_>) -> Result<Vec<Row>> {
        self.query_within(PATIENCE, &self.prepare(sql)?, params)
    }

    /// Runs two statements, one after the other, in one round trip.
    pub(super) fn pipeline(&self, [first, second]: [(&'static str, Params<'_>); 2]) -> Result<[Vec<Row>; 2]> {
        let statements = (self.prepare(first.0)?, self.prepare(second.0)?);
        let both = try_join(self.client.query(&statements.0, first.1), self.client.query(&statements.1, second.1));
        self.wait(PATIENCE, both).map(Into::into)
    }

    pub(super) fn query_within(&self, patience: Duration, sql: &Statement, params: Params<'_>) -> Result<Vec<Row>> {
        self.wait(patience, self.client.query(sql, params))
    }
}

impl Drop for Connection {
    /// Unlike a plain drop, this is allowed on an embedder's async thread.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// One value of each item, as a statement takes it for `unnest`.
pub(super) fn column<'a, I, T>(items: &'a [I], of: impl Fn(&'a I) -> T) -> Vec<T> {
    items.iter().map(of).collect()
}

pub(super) fn get<'a, T: FromSql<'a>>(row: &'a Row, column: usize) -> Result<T> {
    row.try_get(column).map_err(|_| damaged("a row has an impossible value"))
}

pub(super) fn number(row: &Row, column: usize) -> Result<u64> {
    u64::try_from(get::<i64>(row, column)?).map_err(|_| damaged("a row has a negative number"))
}

pub(super) fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub(super) fn damaged(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::BackendUnavailable, format!("the database is damaged: {what}"), "restore it from a backup")
}

pub(super) fn busy(what: &str) -> Error {
    Error::new(ErrorCode::Busy, what, "try again; if it lasts, look for a soulfs process that is stopped or stuck")
}

pub(super) fn lost() -> Error {
    unavailable("it was lost")
}

fn silent() -> Error {
    unavailable("it does not answer")
}

fn unavailable(why: &str) -> Error {
    let hint = "check that PostgreSQL is running and can be reached; `soulfs store show` names it";
    Error::new(ErrorCode::BackendUnavailable, format!("the database cannot be used: {why}"), hint)
}

fn name(cause: &tokio_postgres::Error) -> Error {
    let Some(error) = cause.as_db_error() else { return unavailable(&with_causes(cause)) };
    let refused = |code, hint| Error::new(code, format!("the database refused: {}", error.message()), hint);
    match *error.code() {
        SqlState::LOCK_NOT_AVAILABLE => busy("another process is holding the vault's lock"),
        SqlState::INVALID_PASSWORD | SqlState::INVALID_AUTHORIZATION_SPECIFICATION => {
            refused(ErrorCode::Unauthorized, "run `soulfs store connect` with the right user and password")
        }
        SqlState::READ_ONLY_SQL_TRANSACTION | SqlState::INSUFFICIENT_PRIVILEGE => {
            refused(ErrorCode::ReadOnly, "connect to the primary, as a role that owns the schema `soulfs`")
        }
        _ => unavailable(error.message()),
    }
}
