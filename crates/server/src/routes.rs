//! Every route. A new one needs a line here, a handler, and its answer's schema in `components.json`.

use axum::http::StatusCode;
use serde_json::Value;
use soulfs_door::Result;

use crate::call::Call;
use crate::{handlers as handle, links, openapi};

type Json = fn(&Call<'_>) -> Result<Value>;

#[derive(Clone, Copy)]
pub(crate) enum Handler {
    Json(Json),
    /// The only one that needs no token.
    Health,
    EventStream,
    Refusal(StatusCode),
}

#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub(crate) path: &'static str,
    /// The parameters' names, with a `?` after each optional one.
    pub(crate) query: &'static str,
    /// The schema of a POST's body; `None` for a GET.
    pub(crate) body: Option<&'static str>,
    /// The schema of its answer.
    pub(crate) answer: &'static str,
    pub(crate) summary: &'static str,
    pub(crate) handler: Handler,
}

impl Route {
    pub(crate) fn parameters(&self) -> impl Iterator<Item = &'static str> {
        self.query.split_whitespace().map(|name| name.trim_end_matches('?'))
    }

    const fn posting(self, body: &'static str) -> Self {
        Self { body: Some(body), ..self }
    }
}

const fn route(
    path: &'static str,
    query: &'static str,
    answer: &'static str,
    work: Json,
    summary: &'static str,
) -> Route {
    Route { path, query, body: None, answer, summary, handler: Handler::Json(work) }
}

const fn special(path: &'static str, query: &'static str, handler: Handler, summary: &'static str) -> Route {
    Route { path, query, body: None, answer: "Ok", summary, handler }
}

pub(crate) static WRONG_PATH: Route = special("-", "", Handler::Refusal(StatusCode::NOT_FOUND), "");
pub(crate) static WRONG_METHOD: Route = special("-", "", Handler::Refusal(StatusCode::METHOD_NOT_ALLOWED), "");

pub(crate) static ROUTES: &[Route] = &[
    special("/v1/health", "", Handler::Health, "Whether the process is serving"),
    route("/v1/openapi.json", "", "Object", openapi::document, "This document"),
    route("/v1/store", "", "Store", handle::store, "The doctrine vault, and what the store can do"),
    route("/v1/vaults", "", "Vaults", handle::vaults, "The vaults that the token may read"),
    route("/v1/vaults", "vault", "Vault", handle::create_vault, "Make a vault, unless it exists").posting("Object"),
    route("/v1/vault", "vault", "Vault", handle::find_vault, "Whether a vault exists"),
    route("/v1/notes", "vault filter?", "Notes", handle::notes, "List notes, all from one snapshot"),
    route("/v1/folder", "vault path? after? count?", "Names", handle::folder, "A page of the names in one folder"),
    route("/v1/note", "id rev?", "Note", handle::note, "Read a note, now or at a revision"),
    route("/v1/stat", "id", "Stat", handle::stat, "A note's revision and size"),
    route("/v1/spelling", "vault name", "Spelling", handle::spelling, "A note at or below a name, in any case"),
    route("/v1/search", "query vaults? folder? tags? limit?", "Hits", handle::search, "Rank notes for a question"),
    route("/v1/history", "id", "History", handle::history, "A note's changes, newest first"),
    route("/v1/held", "vault", "Held", handle::held, "The outside changes that await the owner"),
    route("/v1/identity", "soul? harness? preset?", "Identity", handle::identity, "Load an identity whole"),
    route("/v1/events", "vault since?", "Events", handle::events, "The next batches; ask again until there are none"),
    special("/v1/events/stream", "vault since?", Handler::EventStream, "Follow batches; Last-Event-ID resumes"),
    route("/v1/timeline", "vault before? count?", "Timeline", handle::timeline, "A page of batches, newest first"),
    route("/v1/change", "id seq", "Sides", handle::change, "A note before and after one batch"),
    route("/v1/batches", "", "Receipt", handle::write_batch, "Apply changes, all or nothing").posting("Batch"),
    route("/v1/rehearsals", "", "Ok", handle::rehearse_batch, "Fail as a batch would, changing nothing")
        .posting("Batch"),
    route("/v1/links", "id", "Links", links::links, "The links out of and into a note"),
    route("/v1/broken-links", "vault filter?", "BrokenLinks", links::broken, "The links that lead to no note"),
    route("/v1/moves", "", "Moved", links::move_notes, "Move notes and update links, as one batch").posting("Moves"),
    route("/v1/move-previews", "", "AffectedLinks", links::preview_moves, "What moves would do to links")
        .posting("Moves"),
    route("/v1/restore", "id rev", "Reversals", handle::preview_restore, "What a restore would do"),
    route("/v1/restore", "id rev confirm?", "Receipt", handle::restore, "Bring a revision back").posting("Request"),
    route("/v1/undo", "vault request? by? since?", "Reversals", handle::preview_undo, "What an undo would do"),
    route(
        "/v1/undo",
        "vault request? by? since? confirm?",
        "Receipt",
        handle::undo,
        "Reverse batches as one new batch; a receipt without `seq` leaves the request id unused",
    )
    .posting("Request"),
    route("/v1/seal", "label?", "Sealed", handle::seal, "Bring long-term history up to date").posting("Object"),
];
