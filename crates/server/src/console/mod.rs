//! The owner's console: a page embedded in the binary, and the private endpoints that it calls.
//!
//! The endpoints belong to the page and change with it. Each is a POST of JSON, so that no note's name is in a URL.

mod activity;
mod ask;
mod assets;
mod finding;
mod gate;
mod guard;
mod identity;
mod inbox;
mod markdown;
mod notes;
mod passes;
mod retype;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request;
use axum::http::header::AUTHORIZATION;
use axum::http::{Method, StatusCode};
use axum::response::Response;
use axum::routing::any;
use serde_json::{Value, json};
use soulfs_door::{Error, ErrorCode, GateOptions, Result};
use tokio::sync::Semaphore;

use self::ask::{Ask, Owner};
use self::guard::Guard;
pub use self::passes::Passes;
use crate::app::{App, PATIENCE};
use crate::log::{LogLine, Sender};
use crate::{ServeOptions, body, reply};

const API: &str = "/console/api/";
/// Requests at work in the store.
const WORKERS: usize = 16;

type Endpoint = fn(&Ask<'_>) -> Result<Value>;

const ENDPOINTS: &[(&str, Endpoint)] = &[
    ("overview", notes::overview),
    ("pulse", activity::pulse),
    ("folder", notes::folder),
    ("note", notes::note),
    ("preview", notes::preview),
    ("save", notes::save),
    ("conflict", notes::conflict),
    ("delete", notes::delete),
    ("search", finding::search),
    ("links", finding::links),
    ("timeline", activity::timeline),
    ("batch", activity::batch),
    ("history", activity::history),
    ("moved", activity::moved),
    ("change", activity::change),
    ("preview-restore", activity::preview_restore),
    ("restore", activity::restore),
    ("preview-undo", activity::preview_undo),
    ("undo", activity::undo),
    ("souls", identity::souls),
    ("identity", identity::identity),
    ("held", inbox::held),
    ("answer-held", inbox::answer_held),
    ("answer", inbox::answer),
    ("gate", gate::overview),
    ("project", gate::project),
    ("agents", gate::agents),
    ("check", gate::check),
    ("revoke", gate::revoke),
];

/// A harness, and the soul that it is connected to.
type Agent = (String, String);

/// What the console needs beyond the store.
#[derive(Clone, Default)]
pub struct ConsoleOptions {
    /// How the gate is opened, to try a command against it.
    pub gate: GateOptions,
    /// Finds each connected harness with its soul, to try a command as that agent.
    pub agents: Option<fn() -> Vec<Agent>>,
    /// Names, each with its port if it has one, by which browsers reach the server through a proxy or a VPN.
    pub hosts: Vec<String>,
    /// Given for `soulfs console`, which takes no tokens and has no `/v1`.
    pub local: Option<LocalConsole>,
}

/// A console for the person at this machine.
#[derive(Clone)]
pub struct LocalConsole {
    /// Whose the writes and answers are.
    pub actor: String,
    /// The folder in which it was started.
    pub folder: Option<PathBuf>,
    /// What signs in.
    pub passes: Arc<Passes>,
}

struct Console {
    app: Arc<App>,
    options: ConsoleOptions,
    guard: Guard,
    workers: Arc<Semaphore>,
    /// The gate keeps nothing of a project in the default mode, but the owner who named one still wants its switch.
    named_projects: Mutex<BTreeSet<PathBuf>>,
    log: fn(&str),
}

/// Every route of the server at `address`.
pub(crate) fn router(app: &Arc<App>, options: &ServeOptions, address: SocketAddr) -> Router {
    let console = Arc::new(Console {
        app: Arc::clone(app),
        options: options.console.clone(),
        guard: Guard::new(address.ip(), options.certificate_and_key.is_some(), &options.console.hosts),
        workers: Arc::new(Semaphore::new(WORKERS)),
        named_projects: Mutex::new(options.console.local.iter().filter_map(|it| it.folder.clone()).collect()),
        log: options.log,
    });
    let answer = move |request: Request| Arc::clone(&console).answer_and_log(request);
    match options.console.local {
        Some(_) => Router::new().fallback(answer),
        None => app.router().route("/", any(answer.clone())).route("/console/{*rest}", any(answer)),
    }
}

impl Console {
    /// The line names only an endpoint of ours, and so nothing that a client chose. An open page's polling is left out.
    async fn answer_and_log(self: Arc<Self>, request: Request) -> Response {
        let name = request.uri().path().strip_prefix(API);
        let endpoint = ENDPOINTS.iter().find(|it| Some(it.0) == name);
        let name = endpoint.map_or("", |it| it.0);
        let line = self.options.local.is_none().then(|| LogLine::start(self.log, ["/console/", name], &request));
        let answered = self.answer(endpoint.map(|it| it.1), request).await;
        let mut response = answered.unwrap_or_else(|error| reply::failure(&error));
        guard::add_headers(response.headers_mut());
        match line {
            Some(line) if name == "pulse" && response.status().is_success() => line.skip(),
            Some(line) => line.finish(&mut response),
            None => {}
        }
        response
    }

    async fn answer(self: &Arc<Self>, endpoint: Option<Endpoint>, request: Request) -> Result<Response> {
        let (head, body) = request.into_parts();
        self.guard.check_host(&head.headers)?;
        let name = head.uri.path().strip_prefix(API).filter(|_| head.method == Method::POST);
        let Some(name) = name else {
            let asset = assets::at(head.uri.path()).filter(|_| matches!(head.method, Method::GET | Method::HEAD));
            return Ok(asset.unwrap_or_else(|| reply::no_route(StatusCode::NOT_FOUND)));
        };
        self.guard.check_origin(&head.headers)?;
        let bearer = head.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let secret = bearer.unwrap_or_default().trim().to_owned();
        if let ("sign-in", Some(local)) = (name, &self.options.local) {
            let key = local.passes.redeem(&secret)?.ok_or_else(|| self.signed_out())?;
            return Ok(reply::success(&json!({ "key": key })));
        }
        // A stranger's body is never read.
        let again = secret.clone();
        self.work(move |console| console.owner(&secret)).await?;
        let Some(endpoint) = endpoint else { return Ok(reply::no_route(StatusCode::NOT_FOUND)) };
        let (body, room) = body::read(body, &self.app.body_room).await?;
        let answer = move |console: &Self| {
            // The token may have been revoked while the body came.
            let (owner, _room) = (console.owner(&again)?, room);
            let answer = Ask::new(console, &owner, &body).and_then(|ask| ask.answer(endpoint));
            let mut response = answer.map_or_else(|error| reply::failure(&error), |it| reply::success(&it));
            response.extensions_mut().insert(Sender(owner.name));
            Ok(response)
        };
        self.work(answer).await
    }

    /// A token is checked against the store each time, so that revoking it signs its pages out.
    fn owner(&self, secret: &str) -> Result<Owner> {
        if let Some(local) = &self.options.local {
            let owner = local.passes.admits(secret).then(|| Owner { name: local.actor.clone(), is_token: false });
            return owner.ok_or_else(|| self.signed_out());
        }
        let token = self.app.authenticate(secret)?.ok_or_else(|| self.signed_out())?;
        if !token.rights.all {
            let message = format!("the token {} does not have full rights", token.name);
            return Err(Error::new(ErrorCode::Unauthorized, message, self.signed_out().hint()).with("cause", "scope"));
        }
        Ok(Owner { name: token.name, is_token: true })
    }

    /// `sign_in` tells the page what to ask for.
    fn signed_out(&self) -> Error {
        let (way, message, hint) = match self.options.local {
            Some(_) => ("link", "this link has been used, or has expired", "run `soulfs console` again for a new one"),
            None => {
                ("token", "the server does not accept this token", "make one with `soulfs token create NAME --all`")
            }
        };
        Error::new(ErrorCode::Unauthorized, message, hint).with("cause", "token").with("sign_in", way)
    }

    /// Runs `job` on a thread that may block.
    async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = tokio::time::timeout(PATIENCE, Arc::clone(&self.workers).acquire_owned()).await;
        let held = (Arc::clone(self), turn.ok().and_then(Result::ok).ok_or_else(|| reply::overloaded("requests"))?);
        let done = tokio::task::spawn_blocking(move || {
            let (console, _turn) = held;
            job(&console)
        });
        done.await.unwrap_or_else(|_| {
            let hint = "see Activity for whether anything changed";
            Err(Error::new(ErrorCode::OutcomeUnknown, "the server failed in the middle of the request", hint))
        })
    }
}
