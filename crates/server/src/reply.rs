//! Answers as HTTP. An error has the same JSON as on the command line, and a status that follows from its code.

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use soulfs_door::json::Failure;
use soulfs_door::{Error, ErrorCode};

pub(crate) fn of_type(media_type: &'static str, body: impl IntoResponse) -> Response {
    ([(CONTENT_TYPE, media_type), (CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")], body)
        .into_response()
}

pub(crate) fn success(answer: &Value) -> Response {
    of_type("application/json", answer.to_string())
}

pub(crate) fn failure(error: &Error) -> Response {
    let mut response = (status(error), success(&json!(Failure::from(error)))).into_response();
    let advice = match response.status() {
        StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
        StatusCode::TOO_MANY_REQUESTS => Some((RETRY_AFTER, HeaderValue::from_static("1"))),
        _ => None,
    };
    response.headers_mut().extend(advice);
    response
}

fn status(error: &Error) -> StatusCode {
    use ErrorCode::*;
    match error.code() {
        Unauthorized if error.detail("cause") == Some(&"token".into()) => StatusCode::UNAUTHORIZED,
        Unauthorized | ReadOnly | Denied => StatusCode::FORBIDDEN,
        NoteNotFound | VaultNotFound | NotFound | UnknownPreset => StatusCode::NOT_FOUND,
        RevisionConflict
        | RequestReused
        | IdentityProtected
        | AlreadyExists
        | MergeConflict
        | AnchorNotFound
        | AnchorAmbiguous
        | UnsupportedCapability
        | Unsupported => StatusCode::CONFLICT,
        TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Busy => StatusCode::TOO_MANY_REQUESTS,
        BackendUnavailable | OutcomeUnknown => StatusCode::SERVICE_UNAVAILABLE,
        IoError => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::BAD_REQUEST,
    }
}

/// The same for a token that is missing, mistyped or revoked.
pub(crate) fn no_token() -> Error {
    let hint = "make one on the server with `soulfs token create`, and give it to `soulfs store connect URL`, or send it as a bearer token";
    Error::new(ErrorCode::Unauthorized, "the server does not accept this token", hint).with("cause", "token")
}

pub(crate) fn overloaded(what: &str) -> Error {
    Error::new(ErrorCode::Busy, format!("the server has too many {what} at once"), "try again in a moment")
}

pub(crate) fn no_route(status: StatusCode) -> Response {
    let hint = "GET /v1/openapi.json lists the routes";
    (status, failure(&Error::new(ErrorCode::Unsupported, "the server has no such route", hint))).into_response()
}
