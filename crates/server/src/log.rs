//! A request's line in the log. It has no query and no header, so no note's name and no secret.

use std::net::SocketAddr;
use std::time::Instant;

use axum::extract::Request;
use axum::http::Method;
use axum::response::Response;

/// Carries a token's name from a handler to the log.
#[derive(Clone)]
pub(crate) struct Sender(pub(crate) String);

/// Written when dropped, since a request whose client hangs up may still take effect.
pub(crate) struct LogLine {
    log: fn(&str),
    started: Instant,
    peer: Option<SocketAddr>,
    method: Method,
    route: [&'static str; 2],
    sender: Option<Sender>,
    status: u16,
}

/// What proxies log for a client that left before its answer.
const CLIENT_LEFT: u16 = 499;

impl LogLine {
    /// `route` is a prefix and a name.
    pub(crate) fn start(log: fn(&str), route: [&'static str; 2], request: &Request) -> Self {
        let (peer, method) = (request.extensions().get().copied(), request.method().clone());
        Self { log, started: Instant::now(), peer, method, route, sender: None, status: CLIENT_LEFT }
    }

    pub(crate) fn finish(mut self, response: &mut Response) {
        (self.sender, self.status) = (response.extensions_mut().remove(), response.status().as_u16());
    }

    pub(crate) fn skip(mut self) {
        self.log = |_| ();
    }
}

impl Drop for LogLine {
    fn drop(&mut self) {
        let (now, millis) = (jiff::Timestamp::now(), self.started.elapsed().as_secs_f64() * 1e3);
        let peer = self.peer.map(|peer| peer.to_string()).unwrap_or_default();
        let sender = self.sender.as_ref().map_or("-", |Sender(name)| name);
        let (method, [prefix, name], status) = (self.method.as_str(), self.route, self.status);
        (self.log)(&format!("{now:.3} {peer} {sender} {method:.16} {prefix}{name} {status} {millis:.1}ms"));
    }
}
