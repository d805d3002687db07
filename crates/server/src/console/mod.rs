//! The owner's console: a page embedded in the binary, and the private endpoints that it calls.
//!
//! The endpoints belong to the page and change with it. Each is a POST of JSON, so that no note's name is in a URL.
//!
//! The tree comes 100 names at a time and the timeline 30 batches, at a cost that does not depend on the size of the
//! vault. Numbers in names sort as numbers, within each 999 names of a folder. Activity's actors, its filters and the
//! deleted notes read the vault's whole history. The page polls every 1.5 seconds. Search, a note's links, undo and
//! held changes look at every file for hand edits, so in a large vault a note appears before its links do. The page
//! also makes that look in the background, resting 40 times as long as it took and at least 4 seconds; a file added by
//! hand joins the tree then.

mod activity;
mod ask;
mod assets;
mod editing;
mod finding;
mod gate;
mod guard;
mod identity;
mod inbox;
mod markdown;
mod notes;
mod passes;
mod retype;
mod state;
mod steps;
mod timeline;

use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::response::Response;
use axum::routing::any;
use serde_json::json;
use soulfs_door::Result;
use tokio::sync::Semaphore;

use self::ask::{Ask, Endpoint};
use self::guard::Guard;
pub use self::passes::Passes;
use self::state::Console;
pub use self::state::{ConsoleOptions, LocalConsole};
use crate::app::{App, in_turn};
use crate::log::{LogLine, Sender};
use crate::{api, body, reply};

const API: &str = "/console/api/";
/// Requests at work in the store.
const WORKERS: usize = 16;

const ENDPOINTS: &[(&str, Endpoint)] = &[
    ("overview", notes::overview),
    ("pulse", activity::pulse),
    ("folder", notes::folder),
    ("note", notes::note),
    ("preview", editing::preview),
    ("save", editing::save),
    ("conflict", editing::conflict),
    ("delete", editing::delete),
    ("search", finding::search),
    ("links", finding::links),
    ("timeline", timeline::timeline),
    ("writers", timeline::agents),
    ("deleted", timeline::deleted),
    ("batch", activity::batch),
    ("history", activity::history),
    ("moved", activity::moved),
    ("change", activity::change),
    ("preview-restore", activity::preview_restore),
    ("restore", activity::restore),
    ("preview-undo", activity::preview_undo),
    ("undo", activity::undo),
    ("steps", steps::steps),
    ("step", steps::step),
    ("preview-undo-steps", steps::preview_undo),
    ("undo-steps", steps::undo),
    ("souls", identity::souls),
    ("identity", identity::identity),
    ("held", inbox::held),
    ("answer-held", inbox::answer_held),
    ("conflicts", inbox::conflicts),
    ("peers", inbox::peers),
    ("settle", inbox::settle),
    ("answer", inbox::answer),
    ("gate", gate::overview),
    ("project", gate::project),
    ("remove-project", gate::remove_project),
    ("rules", gate::rules),
    ("agents", gate::agents),
    ("check", gate::check),
    ("revoke", gate::revoke),
];

/// Every route of the server at `address`.
pub(crate) fn router(app: &Arc<App>, options: &ConsoleOptions, address: IpAddr, has_tls: bool) -> Router {
    let console = Arc::new(Console {
        app: Arc::clone(app),
        options: options.clone(),
        guard: Guard::new(address, has_tls, &options.hosts),
        workers: Arc::new(Semaphore::new(WORKERS)),
        named_projects: Mutex::new(options.local.iter().filter_map(|it| it.folder.clone()).collect()),
    });
    let answer = move |request: Request| Arc::clone(&console).answer_and_log(request);
    match options.local {
        Some(_) => Router::new().fallback(answer),
        None => api::router(app).route("/", any(answer.clone())).route("/console/{*rest}", any(answer)),
    }
}

impl Console {
    /// The line names only an endpoint of ours, and so nothing that a client chose. An open page's polling is left out.
    async fn answer_and_log(self: Arc<Self>, request: Request) -> Response {
        let name = request.uri().path().strip_prefix(API);
        let endpoint = ENDPOINTS.iter().find(|it| Some(it.0) == name);
        let name = endpoint.map_or("", |it| it.0);
        let line = self.options.local.is_none().then(|| LogLine::start(self.app.log, ["/console/", name], &request));
        let mut response =
            self.answer(endpoint.map(|it| it.1), request).await.unwrap_or_else(|error| reply::failure(&error));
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
        let secret = api::bearer(&head).unwrap_or_default().to_owned();
        if let ("sign-in", Some(local)) = (name, &self.options.local) {
            let key = local.passes.redeem(&secret)?.ok_or_else(|| self.signed_out())?;
            return Ok(reply::success(&json!({ "key": key })));
        }
        // A stranger's body is never read.
        let (console, again) = (Arc::clone(self), secret.clone());
        let console = in_turn(&self.workers, move || console.owner(&secret).map(|_| console)).await?;
        let Some(endpoint) = endpoint else { return Ok(reply::no_route(StatusCode::NOT_FOUND)) };
        let (body, room) = body::read(body, &self.app.body_room).await?;
        let answer = move || {
            // The token may have been revoked while the body came.
            let (owner, _room) = (console.owner(&again)?, room);
            let answer = Ask::new(&console, &owner, &body).and_then(|ask| ask.answer(endpoint));
            let mut response = answer.map_or_else(|error| reply::failure(&error), |it| reply::success(&it));
            response.extensions_mut().insert(Sender(owner.name));
            Ok(response)
        };
        in_turn(&self.workers, answer).await
    }
}
