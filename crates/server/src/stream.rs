//! A vault's batches as server-sent events.
//!
//! It polls the store, since other processes write there too. The token is checked at each poll, so a revoked one is
//! sent nothing that was written after its end.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::request::Parts;
use axum::response::Response;
use serde_json::json;
use soulfs_door::json::Failure;
use soulfs_door::{Events, Result, Token};
use tokio::time::timeout;

use crate::app::App;
use crate::query::Sent;
use crate::reply;

/// Below `/v1/`. It takes the parameters of `events`.
pub(crate) const ROUTE: &str = "events/stream";
const POLL: Duration = Duration::from_millis(200);
/// After this many empty polls a comment is sent, which keeps proxies from closing the stream and finds a dead client.
const QUIET_POLLS: usize = 25;

pub(crate) fn open(app: &Arc<App>, token: &Token, head: &Parts, secret: Arc<str>) -> Result<Response> {
    let mut sent = Sent::new(&head.uri, b"")?;
    if let Some(last_seen) = head.headers.get("last-event-id") {
        sent.parameters.retain(|(name, _)| name != "since");
        sent.parameters.push(("since".to_owned(), String::from_utf8_lossy(last_seen.as_bytes()).into_owned()));
    }
    let events = app.door.open_for(token.caller()).follow(&sent.into_operation()?)?;
    let place = Arc::new(app.streams.clone().try_acquire_owned().map_err(|_| reply::overloaded("event streams"))?);
    let app = Arc::clone(app);
    let texts = futures_util::stream::unfold(Some(events), move |events| {
        let (app, secret, place) = (Arc::clone(&app), Arc::clone(&secret), Arc::clone(&place));
        async move {
            let _place = place;
            let (text, events) = match next(&app, &secret, events?).await.transpose()? {
                Ok((text, events)) => (text, Some(events)),
                Err(error) => (format!("event: error\ndata: {}\n\n", json!(Failure::from(&error))), None),
            };
            Some((Ok::<_, Infallible>(text), events))
        }
    });
    // Without this, nginx holds events back until its buffer is full.
    let unbuffered = [("x-accel-buffering", "no")];
    Ok(reply::of_type("text/event-stream", (unbuffered, Body::from_stream(texts))))
}

/// The next text to send; `None` once the server is stopping.
async fn next(app: &Arc<App>, secret: &Arc<str>, mut events: Events) -> Result<Option<(String, Events)>> {
    let mut stopping = app.stopping.subscribe();
    for _ in 0..QUIET_POLLS {
        let page;
        (page, events) = app.work(secret, move |_, _| Ok((events.next_page()?.events, events))).await?;
        if !page.is_empty() {
            // Once more, since the token may have ended between its check and the read.
            app.work(secret, |_, _| Ok(())).await?;
            let text = page.iter().map(|it| format!("id: {}\nevent: batch\ndata: {}\n\n", it.seq, json!(it)));
            return Ok(Some((text.collect(), events)).filter(|_| !*stopping.borrow()));
        }
        if timeout(POLL, stopping.wait_for(|is_stopping| *is_stopping)).await.is_ok() {
            return Ok(None);
        }
    }
    Ok(Some((":\n\n".to_owned(), events)))
}
