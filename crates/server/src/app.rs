//! The one road that every request takes: its token, its bounds, its handler and its line in the log.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::header::AUTHORIZATION;
use axum::response::Response;
use axum::routing::{MethodFilter, on};
use serde_json::json;
use soulfs_door::{Door, Error, ErrorCode, Result, Token};
use tokio::sync::{Semaphore, watch};

use crate::call::{Call, Parameters};
use crate::log::{LogLine, Sender};
use crate::routes::{Handler, ROUTES, Route, WRONG_METHOD, WRONG_PATH};
use crate::{body, reply, stream};

/// How long a client may keep the server waiting, and a request may wait for its turn.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
/// Requests at work in the store.
const WORKERS: usize = 64;
const STREAMS: usize = 128;

pub(crate) struct App {
    pub(crate) door: Door,
    log: fn(&str),
    workers: Arc<Semaphore>,
    pub(crate) streams: Arc<Semaphore>,
    pub(crate) body_room: Arc<Semaphore>,
    pub(crate) stopping: watch::Sender<bool>,
}

impl App {
    pub(crate) fn new(door: Door, log: fn(&str)) -> Arc<Self> {
        let [workers, streams, body_room] = [WORKERS, STREAMS, body::ROOM].map(|size| Arc::new(Semaphore::new(size)));
        Arc::new(Self { door, log, workers, streams, body_room, stopping: watch::Sender::new(false) })
    }

    pub(crate) fn router(self: &Arc<Self>) -> Router {
        let handler = |route: &'static Route| {
            let app = Arc::clone(self);
            move |request: Request| app.answer_and_log(route, request)
        };
        let method = |route: &Route| if route.body.is_some() { MethodFilter::POST } else { MethodFilter::GET };
        let router = ROUTES.iter().fold(Router::new(), |all, it| all.route(it.path, on(method(it), handler(it))));
        router.method_not_allowed_fallback(handler(&WRONG_METHOD)).fallback(handler(&WRONG_PATH))
    }

    async fn answer_and_log(self: Arc<Self>, route: &'static Route, request: Request) -> Response {
        let line = LogLine::start(self.log, ["", route.path], &request);
        let mut response = self.answer(route, request).await.unwrap_or_else(|error| reply::failure(&error));
        line.finish(&mut response);
        response
    }

    async fn answer(self: &Arc<Self>, route: &'static Route, request: Request) -> Result<Response> {
        if matches!(route.handler, Handler::Health) {
            return Ok(reply::success(&json!({ "ok": true })));
        }
        let (head, body) = request.into_parts();
        let header = head.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let secret = header.filter(|it| it.0.eq_ignore_ascii_case("bearer")).ok_or_else(reply::no_token)?.1.trim();
        let secret: Arc<str> = secret.into();
        // A small body is read first, which spares a thread's turn. A stranger gets no room for a large one.
        if !body::is_small(&body) {
            self.work(&secret, |_, _| Ok(())).await?;
        }
        let (body, room) = body::read(body, &self.body_room).await?;
        let (again, parameters) = (Arc::clone(&secret), Parameters::of(route, &head));
        let answer = move |app: &Arc<Self>, token: Token| {
            let (sender, _room) = (Sender(token.name.clone()), room);
            let call = parameters.map(|parameters| Call::new(&app.door, token, parameters, body));
            let response = match route.handler {
                Handler::Json(handler) => call.and_then(|call| call.answer(handler)).map(|it| reply::success(&it)),
                Handler::Refusal(status) => Ok(reply::no_route(status)),
                _ => call.and_then(|call| stream::open(app, &call, again)),
            };
            let mut response = response.unwrap_or_else(|error| reply::failure(&error));
            response.extensions_mut().insert(sender);
            Ok(response)
        };
        self.work(&secret, answer).await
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
        let turn = tokio::time::timeout(PATIENCE, self.workers.clone().acquire_owned()).await;
        let turn = turn.ok().and_then(Result::ok).ok_or_else(|| reply::overloaded("requests"))?;
        let (app, secret) = (Arc::clone(self), Arc::clone(secret));
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            let token = app.authenticate(&secret)?;
            job(&app, token.ok_or_else(reply::no_token)?)
        });
        done.await.unwrap_or_else(|_| {
            let hint = "see the server's log; retry a write with the same request id";
            Err(Error::new(ErrorCode::OutcomeUnknown, "the server failed in the middle of the request", hint))
        })
    }
}
