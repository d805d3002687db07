//! One request to the server, and how it failed: before it was sent, after, or by the server's own word.
//!
//! Where a proxy stands between:
//!
//! | A write meets | Result |
//! |---|---|
//! | A proxy that refuses the connection, a failed TLS handshake, or a proxy's 400, 407, 408 or 429 | `backend_unavailable`; nothing has changed |
//! | A proxy's 413 | `too_large`; nothing has changed |
//! | A proxy's 401 or 403 | `unauthorized`; nothing has changed |
//! | Any other answer of a proxy, such as 502 | It counts as a lost reply, since the server may have had the write |

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use soulfs_stores::{Login, is_loopback};
use soulfs_vault::json;
use soulfs_vault::storage::ErasureWatch;
use soulfs_vfs::{Error, ErrorCode, Result, cancel};
use ureq::http::{StatusCode, Uri};
use ureq::{Agent, Timeout};

use super::connecting::{self, NotConnected};

/// After this long without an answer the server is asked whether it is there, and has [`HEALTH`] to say so.
/// Together they leave a start hook time to load its card within two seconds.
const QUIET: Duration = Duration::from_millis(400);
const HEALTH: Duration = Duration::from_millis(1100);
/// How long a server that is there may take. It waits 20 seconds for a lock.
const PATIENCE: Duration = Duration::from_secs(60);
/// Below the time after which the server closes an idle connection.
const IDLE: Duration = Duration::from_secs(5);
const ANSWER_BYTES: u64 = 1 << 30;
/// In each answer to a token: when the store last erased anything, in milliseconds since 1970, if it ever has.
pub const ERASED_HEADER: &str = "soulfs-erased";
pub(super) const SILENT: &str = "it does not answer";

/// The base URL of a `soulfs serve`.
pub struct ServerUrl {
    /// Without a closing slash.
    pub base: String,
    /// Whether the token would cross a network unencrypted.
    pub is_exposed: bool,
    scheme: String,
    host: String,
}

impl ServerUrl {
    /// No error quotes the URL, which may hold a secret by mistake.
    pub fn parse(url: &str) -> Result<Self> {
        let base = url.trim().trim_end_matches('/');
        let uri = base.parse::<Uri>().ok().filter(|_| !base.contains(['@', '?', '#']));
        match uri.as_ref().and_then(|uri| uri.scheme_str().zip(uri.host())) {
            Some((scheme @ ("http" | "https"), host)) if !host.is_empty() => {
                let is_exposed = scheme == "http" && !is_loopback(host);
                Ok(Self { base: base.to_owned(), is_exposed, scheme: scheme.to_owned(), host: host.to_owned() })
            }
            _ => Err(Error::new(
                ErrorCode::InvalidConfig,
                "the server's URL cannot be used",
                "give the one that `soulfs serve` prints, such as https://HOST:7685; the token goes in SOULFS_TOKEN",
            )),
        }
    }
}

pub(super) enum CallFailure {
    /// The server's own answer, or a proxy's that asking again would not change.
    Refused(Error),
    /// The request never left, or a proxy turned it away.
    Unsent(String),
    /// It may have arrived, but no whole answer came.
    Lost(String),
    /// The same, and the server gives no sign of life.
    Silent,
}

impl CallFailure {
    /// Why neither the server nor its store could be reached, if that is the failure.
    pub(super) fn why_out_of_reach(&self) -> Option<String> {
        match self {
            Self::Refused(error) => {
                (error.code() == ErrorCode::BackendUnavailable).then(|| format!("on the server: {}", error.message()))
            }
            Self::Unsent(why) | Self::Lost(why) => Some(why.clone()),
            Self::Silent => Some(SILENT.to_owned()),
        }
    }

    /// The failure of a call that changes nothing.
    pub(super) fn into_error(self) -> Error {
        let why = match self {
            // Its hint is for the server's machine.
            Self::Refused(error) if error.code() == ErrorCode::BackendUnavailable => {
                return error.about("on the server");
            }
            Self::Refused(error) => return error,
            Self::Unsent(why) | Self::Lost(why) => why,
            Self::Silent => SILENT.to_owned(),
        };
        let hint = "check the network, and that `soulfs serve` is running there; nothing is queued";
        Error::new(ErrorCode::BackendUnavailable, format!("the server is out of reach: {why}"), hint)
    }
}

#[derive(Clone)]
pub(super) struct HttpClient {
    agent: Agent,
    base: Arc<str>,
    authorization: Arc<str>,
    pub(super) watch: ErasureWatch,
}

impl HttpClient {
    pub(super) fn new(url: &str, login: &Login) -> Result<Self> {
        let url = ServerUrl::parse(url)?;
        let token = login.secret.as_deref().filter(|it| !it.is_empty() && it.bytes().all(|it| it.is_ascii_graphic()));
        let token = token.ok_or_else(|| {
            let hint = "make one there with `soulfs token create`, and give it in SOULFS_TOKEN";
            Error::new(ErrorCode::Unauthorized, "there is no usable token for the server", hint)
        })?;
        let settings = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_age(IDLE)
            .user_agent(concat!("soulfs/", env!("CARGO_PKG_VERSION")));
        let agent = connecting::agent(settings, &url.scheme, &url.host, login)?;
        Ok(Self {
            agent,
            base: url.base.into(),
            authorization: format!("Bearer {token}").into(),
            watch: Arc::new(|_| {}),
        })
    }

    /// Posts `body`, or gets without one. A slow server is waited for, and a silent one is not.
    pub(super) fn send(&self, target: &str, body: Option<Arc<str>>) -> Result<Value, CallFailure> {
        let (client, target, (sender, answer)) = (self.clone(), target.to_owned(), mpsc::channel());
        thread::Builder::new()
            .spawn(move || sender.send(client.exchange(&target, body.as_deref())))
            .map_err(|cause| CallFailure::Unsent(cause.to_string()))?;
        loop {
            match answer.recv_timeout(QUIET) {
                Ok(answer) => return answer,
                // A write is past cancelling by the time that it is sent.
                Err(RecvTimeoutError::Timeout) if cancel::check().is_err() => {
                    let message = "the server had not answered when the call was cancelled";
                    return Err(CallFailure::Refused(Error::new(ErrorCode::Busy, message, "try again")));
                }
                Err(RecvTimeoutError::Timeout) if self.is_there() => {}
                Err(_) => return answer.try_recv().unwrap_or(Err(CallFailure::Silent)),
            }
        }
    }

    /// A server that refuses the connection may be finishing its requests before it stops.
    fn is_there(&self) -> bool {
        let request = self.agent.get(format!("{}/v1/health", self.base)).config().timeout_global(Some(HEALTH)).build();
        match request.call() {
            Ok(mut response) => response.body_mut().read_to_vec().is_ok(),
            Err(cause) => NotConnected::of(&cause).is_some_and(|failure| failure.is_refused),
        }
    }

    fn exchange(&self, target: &str, body: Option<&str>) -> Result<Value, CallFailure> {
        let url = format!("{}/v1/{target}", self.base);
        let patience = Some(PATIENCE + Duration::from_secs(body.map_or(0, str::len) as u64 >> 16));
        let response = match body {
            None => {
                let request = self.agent.get(url).header("authorization", &*self.authorization);
                request.config().timeout_global(patience).build().call()
            }
            Some(body) => {
                let request = self.agent.post(url).header("authorization", &*self.authorization);
                // Asking first lets a refusal arrive, where the server would hang up on a large body.
                let request = if body.len() > 1 << 16 { request.header("expect", "100-continue") } else { request };
                request.content_type("application/json").config().timeout_global(patience).build().send(body)
            }
        };
        let mut response = response.map_err(failure_to_exchange)?;
        if let Some(erased) = response.headers().get(ERASED_HEADER).and_then(|time| time.to_str().ok()?.parse().ok()) {
            (self.watch)(erased);
        }
        let (status, bytes) = (response.status(), response.body_mut().with_config().limit(ANSWER_BYTES).read_to_vec());
        let answer =
            serde_json::from_slice::<Value>(&bytes.map_err(|cause| CallFailure::Lost(cause.to_string()))?).ok();
        match (answer.as_ref().and_then(|answer| json::Failure::deserialize(answer).ok()), answer) {
            (None, Some(answer)) if status.is_success() && answer.is_object() => Ok(answer),
            (Some(failure), _) => Err(CallFailure::Refused(failure.into_error())),
            _ => Err(foreign_answer(status)),
        }
    }
}

/// What an answer that is not of soulfs says about the request.
fn foreign_answer(status: StatusCode) -> CallFailure {
    let message = format!("something between here and the server answered {status}");
    match status.as_u16() {
        401 | 403 => CallFailure::Refused(Error::new(ErrorCode::Unauthorized, message, "check the URL and any proxy")),
        413 => {
            let hint = "nothing was changed; raise the proxy's limit on a body, which in nginx is client_max_body_size";
            CallFailure::Refused(Error::new(ErrorCode::TooLarge, message, hint))
        }
        // A proxy gives these in place of passing a request on.
        400 | 407 | 408 | 411 | 414 | 417 | 429 | 431 => CallFailure::Unsent(message),
        // Even a redirect or a 404 may be a proxy's error page, for a server that failed in the middle of the request.
        301 | 308 => {
            CallFailure::Lost(format!("{message}, a redirect, which is not followed; the URL may need https://"))
        }
        _ => CallFailure::Lost(format!("the answer, with status {status}, is not one of soulfs")),
    }
}

fn failure_to_exchange(cause: ureq::Error) -> CallFailure {
    if let Some(failure) = NotConnected::of(&cause) {
        return CallFailure::Unsent(failure.to_string());
    }
    match cause {
        ureq::Error::Http(_) => CallFailure::Unsent(cause.to_string()),
        ureq::Error::Timeout(Timeout::Global) => CallFailure::Silent,
        _ => CallFailure::Lost(cause.to_string()),
    }
}
