//! MCP over HTTP, for a server's client with a token.
//!
//! Nothing lasts from one request to the next, in any version of the protocol. A read gives the note's revision, and a
//! call that would discard text must name it. Remembering what each token has read was turned down: conversations share
//! a token, so one would overwrite what only another had seen, and servers share a database but not their memory.
//!
//! | Over HTTP | |
//! |---|---|
//! | The gate | The policy of the server's home holds. A question waits there for `soulfs approve` or the console, and the token stands for the conversation. The same token is not held to that policy at `/v1` |
//! | History | The actor is `CLIENT:TOKEN`, or `mcp:TOKEN` for a protocol before 2026-07-28 |
//! | `write_file`, `delete_file` | Take one note, and no folder. A replaced note does not keep a byte order mark |
//! | Order and cancelling | Calls run side by side, within the server's bounds. One whose client hangs up is carried through |
//! | Browsers | A request with an `Origin` other than loopback is refused |

mod catalog;
mod handler;

use std::io::Cursor;
use std::sync::Arc;

use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use percent_encoding::percent_decode_str;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use soulfs_door::{Door, Error, ErrorCode, Namespace, Result, Token, TokenScope};

use self::handler::TokenHandler;

/// The only pages that a browser may call from. Other clients send no `Origin`.
const ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];

/// Answers one HTTP request, which has shown `token`. It blocks until the call is done.
pub fn answer_http(door: &Door, token: &Token, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>> {
    let scope = scope_in(request.uri().query().unwrap_or_default())?;
    let handler = TokenHandler::new(Namespace::for_token(door, token, scope)?, token, door.home());
    // The server has bounded the body. It is reached under any name, and a rebound name brings no token.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(request.body().len())
        .with_allowed_origins(ORIGINS)
        .disable_allowed_hosts();
    let service =
        StreamableHttpService::new(move || Ok(handler.clone()), Arc::new(NeverSessionManager::default()), config);
    // With a runtime of its own, the call runs on this thread, and no task outlives the request.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.map_err(|cause| Error::io("start the call", &cause))?;
    runtime.block_on(async {
        let (head, body) = service.handle(request.map(|body| Full::new(Cursor::new(body)))).await.into_parts();
        let Ok(body) = body.collect().await;
        Ok(Response::from_parts(head, body.to_bytes().into()))
    })
}

/// Reads `soul=NAME&project=NAME`. A plus stands for itself, since a project's name has them.
fn scope_in(query: &str) -> Result<TokenScope> {
    let mut scope = TokenScope::default();
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        let value = percent_decode_str(value).decode_utf8_lossy();
        match name {
            "soul" => scope.soul = Some(value.parse()?),
            "project" => scope.project = Some(value.replace('/', "+").parse()?),
            _ => {
                let message = format!("the parameter {name:.40?} is unknown");
                let hint = "/mcp takes soul and project; the token goes in the Authorization header";
                return Err(Error::new(ErrorCode::InvalidConfig, message, hint));
            }
        }
    }
    Ok(scope)
}
