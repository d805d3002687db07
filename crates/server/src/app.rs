//! What every request shares: the home, and the bounds on how much is done at once.

use std::sync::Arc;

use axum::http::{Request, Response};
use soulfs_door::{Door, Error, ErrorCode, Result, Token};
use tokio::sync::{Semaphore, watch};

use crate::body::{self, PATIENCE};
use crate::reply;

/// Requests at work in the store.
const WORKERS: usize = 64;
const STREAMS: usize = 128;

/// Answers one request to `/mcp` with a token's rights, on a thread that may block.
pub type McpEndpoint = fn(&Door, &Token, Request<Vec<u8>>) -> Result<Response<Vec<u8>>>;

pub(crate) struct App {
    pub(crate) door: Door,
    pub(crate) log: fn(&str),
    pub(crate) mcp: McpEndpoint,
    workers: Arc<Semaphore>,
    pub(crate) streams: Arc<Semaphore>,
    pub(crate) body_room: Arc<Semaphore>,
    pub(crate) stopping: watch::Sender<bool>,
}

impl App {
    pub(crate) fn new(door: Door, log: fn(&str), mcp: McpEndpoint) -> Arc<Self> {
        let [workers, streams, body_room] = [WORKERS, STREAMS, body::ROOM].map(|size| Arc::new(Semaphore::new(size)));
        Arc::new(Self { door, log, mcp, workers, streams, body_room, stopping: watch::Sender::new(false) })
    }

    pub(crate) fn authenticate(&self, secret: &str) -> Result<Option<Token>> {
        self.door.authenticate(secret).map_err(|error| {
            // The reason may name a path or a database, and the caller is still a stranger.
            (self.log)(&format!("cannot check a token: {error}"));
            Error::new(ErrorCode::BackendUnavailable, "the server cannot reach its store", "see the server's log")
        })
    }

    /// Checks the token against the store as it is now, and then runs `job`, on a thread that may block.
    pub(crate) async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        secret: &Arc<str>,
        job: impl FnOnce(&Arc<Self>, Token) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (app, secret) = (Arc::clone(self), Arc::clone(secret));
        in_turn(&self.workers, move || job(&app, app.authenticate(&secret)?.ok_or_else(reply::no_token)?)).await
    }
}

/// Runs `job` on a thread that may block, once one of the `workers` is free.
pub(crate) async fn in_turn<T: Send + 'static>(
    workers: &Arc<Semaphore>,
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let turn = tokio::time::timeout(PATIENCE, Arc::clone(workers).acquire_owned()).await;
    let turn = turn.ok().and_then(Result::ok).ok_or_else(|| reply::overloaded("requests"))?;
    let done = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        job()
    });
    done.await.unwrap_or_else(|_| {
        let hint = "see the server's log, and whether anything changed; retry a write with the same request id";
        Err(Error::new(ErrorCode::OutcomeUnknown, "the server failed in the middle of the request", hint))
    })
}
