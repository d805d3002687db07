//! The routes of `/v1` and `/mcp`, and the one road that each request to them takes: its token, bounds, work and log.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::response::Response;
use axum::routing::{MethodFilter, any, on};
use serde_json::{Value, json};
use soulfs_door::operations::{self, FromOperation, Layer, Operation};
use soulfs_door::{Result, Token};

use crate::app::App;
use crate::log::{LogLine, Sender};
use crate::query::Sent;
use crate::warnings::Collected;
use crate::{body, openapi, reply, stream};

#[derive(Clone, Copy)]
struct ApiRoute {
    /// Below `/v1/`, unless it is MCP's.
    name: &'static str,
    method: MethodFilter,
    work: RouteWork,
}

#[derive(Clone, Copy)]
enum RouteWork {
    Operation(fn(&Layer<'_>, Sent<'_>) -> Result<Value>),
    /// The only one that needs no token.
    Health,
    OpenApi,
    EventStream,
    Mcp,
    Refusal(StatusCode),
}

impl FromOperation for ApiRoute {
    fn of<O: Operation>() -> Self {
        let method = if O::DELIVERY.is_post() { MethodFilter::POST } else { MethodFilter::GET };
        let work = RouteWork::Operation(|layer, sent| Ok(json!(layer.run(sent.into_operation::<O>()?)?)));
        Self { name: O::ROUTE, method, work }
    }
}

pub(crate) fn router(app: &Arc<App>) -> Router {
    let handler = |route: ApiRoute| {
        let app = Arc::clone(app);
        move |request: Request| answer_and_log(app, route, request)
    };
    let get = |name, work| ApiRoute { name, method: MethodFilter::GET, work };
    let own = [
        get("health", RouteWork::Health),
        get("openapi.json", RouteWork::OpenApi),
        get(stream::ROUTE, RouteWork::EventStream),
    ];
    let mut router = Router::new();
    for route in operations::all().chain(own) {
        router = router.route(&format!("/v1/{}", route.name), on(route.method, handler(route)));
    }
    // The protocol has its own answer to each method.
    router = router.route("/mcp", any(handler(get("mcp", RouteWork::Mcp))));
    let refusal = |status| handler(get("-", RouteWork::Refusal(status)));
    router.method_not_allowed_fallback(refusal(StatusCode::METHOD_NOT_ALLOWED)).fallback(refusal(StatusCode::NOT_FOUND))
}

async fn answer_and_log(app: Arc<App>, route: ApiRoute, request: Request) -> Response {
    let prefix = match route.work {
        RouteWork::Refusal(_) => "",
        RouteWork::Mcp => "/",
        _ => "/v1/",
    };
    let line = LogLine::start(app.log, [prefix, route.name], &request);
    let mut response = answer(&app, route.work, request).await.unwrap_or_else(|error| reply::failure(&error));
    line.finish(&mut response);
    response
}

async fn answer(app: &Arc<App>, work: RouteWork, request: Request) -> Result<Response> {
    if matches!(work, RouteWork::Health) {
        return Ok(reply::success(&json!({ "ok": true })));
    }
    let (head, body) = request.into_parts();
    let secret: Arc<str> = bearer(&head).ok_or_else(reply::no_token)?.into();
    // A small body is read first, which spares a thread's turn. A stranger gets no room for a large one.
    if !body::is_small(&body) {
        app.work(&secret, |_, _| Ok(())).await?;
    }
    let (body, room) = body::read(body, &app.body_room).await?;
    let again = Arc::clone(&secret);
    let respond = move |app: &Arc<App>, token: Token| {
        let _room = room;
        let response = match work {
            RouteWork::Operation(run) => Sent::new(&head.uri, &body).and_then(|sent| perform(app, &token, run, sent)),
            RouteWork::EventStream => stream::open(app, &token, &head, again),
            RouteWork::Mcp => {
                (app.mcp)(&app.door, &token, Request::from_parts(head, body)).map(|answer| answer.map(Body::from))
            }
            RouteWork::Refusal(status) => Ok(reply::no_route(status)),
            RouteWork::OpenApi | RouteWork::Health => Ok(reply::success(&openapi::document())),
        };
        let mut response = response.unwrap_or_else(|error| reply::failure(&error));
        // If the store cannot say, the client hears of it with a later answer.
        if let Some(erased) = app.door.last_erasure().ok().filter(|erased| *erased > 0) {
            response.headers_mut().insert(operations::ERASED_HEADER, erased.into());
        }
        response.extensions_mut().insert(Sender(token.name));
        Ok(response)
    };
    app.work(&secret, respond).await
}

/// The secret in a request's `Authorization` header.
pub(crate) fn bearer(head: &Parts) -> Option<&str> {
    let (scheme, secret) = head.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(secret.trim())
}

/// Runs an operation, and adds to its answer what the vault warned of meanwhile.
fn perform(
    app: &App,
    token: &Token,
    run: fn(&Layer<'_>, Sent<'_>) -> Result<Value>,
    sent: Sent<'_>,
) -> Result<Response> {
    let warnings = Collected::default();
    let mut answer = run(&app.door.open_for(token.caller()).warning_to(warnings.receiver()), sent)?;
    let warnings = warnings.take();
    if !warnings.is_empty() {
        answer["warnings"] = warnings.into();
    }
    Ok(reply::success(&answer))
}
