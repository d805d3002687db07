//! Finding out whether a connection pooler gives each client a session of its own, as locks need.
//!
//! No pooler says which mode it is in, and one client alone cannot tell while the pool is idle. So a second client
//! takes turns with the first, and each asks which process serves it. Those questions leave nothing behind in any
//! session.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use soulfs_vfs::{Error, ErrorCode};
use tokio::time::timeout;
use tokio_postgres::{Client, Config, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection::CONNECTING;

/// How many turns the second client takes. In a busy pool, one turn could look right by chance.
const TURNS: usize = 3;
/// How long the second client gets for each turn, before the first goes on without it.
const TURN: Duration = Duration::from_millis(30);

/// A session that a pooler keeps for one client.
#[derive(Clone, Copy)]
pub(super) struct PooledSession {
    /// The id of the database's process.
    pub(super) process: i32,
    /// Whether the pool had no session left for a second client.
    pub(super) is_last: bool,
}

type Asked<T> = Result<T, tokio_postgres::Error>;

/// The session of `client`, or `None` if the pooler shares sessions among its clients.
pub(super) async fn own_session(
    client: &Client,
    config: &Config,
    tls: &MakeRustlsConnect,
) -> Asked<Option<PooledSession>> {
    let Some(process) = serving_process(client).await? else { return Ok(None) };
    let Ok(Ok((second, connection))) = timeout(CONNECTING, config.connect(tls.clone())).await else {
        return take_turns(client, process, std::future::pending).await;
    };
    let ask_second = || async {
        match serving_process(&second).await {
            Ok(process) => process,
            // Turned away by a full pool, which is the same as being left to wait.
            Err(_) => std::future::pending().await,
        }
    };
    match select(pin!(take_turns(client, process, ask_second)), connection).await {
        Either::Left((outcome, _)) => outcome,
        Either::Right((_, turns)) => turns.await,
    }
}

async fn take_turns<F: Future<Output = Option<i32>>>(
    first: &Client,
    process: i32,
    ask_second: impl Fn() -> F,
) -> Asked<Option<PooledSession>> {
    let mut is_last = true;
    let mut question = Box::pin(ask_second());
    for _ in 0..TURNS {
        if let Ok(answer) = timeout(TURN, &mut question).await {
            if answer == Some(process) {
                return Ok(None);
            }
            is_last = false;
            question = Box::pin(ask_second());
        }
        // Twice, or a pool that deals out two sessions in rotation would give each client the same one every time.
        for _ in 0..2 {
            if serving_process(first).await? != Some(process) {
                return Ok(None);
            }
        }
    }
    Ok(Some(PooledSession { process, is_last }))
}

async fn serving_process(client: &Client) -> Asked<Option<i32>> {
    let messages = client.simple_query("SELECT pg_backend_pid()").await?;
    Ok(first_value(&messages).and_then(|process| process.parse().ok()))
}

/// The first column of the first row of an answer.
pub(super) fn first_value(messages: &[SimpleQueryMessage]) -> Option<&str> {
    messages.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => row.try_get(0).ok().flatten(),
        _ => None,
    })
}

/// The refusal of a pooler that shares sessions.
pub(super) fn shares_sessions() -> Error {
    Error::new(
        ErrorCode::InvalidConfig,
        "the database's URL leads to a connection pooler in transaction or statement mode, where no lock can be held",
        "use the database's direct URL, or the pooler's in session mode; `soulfs store connect URL` changes a home's",
    )
}
