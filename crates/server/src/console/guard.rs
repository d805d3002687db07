//! Keeping other sites out: which `Host` and `Origin` are ours, and what the browser lets the page do.
//!
//! | Guard | Rule |
//! |---|---|
//! | `Host` | `localhost`, a loopback address, the address listened on, or a `--console-host NAME[:PORT]` of `serve`. With `--tls-cert`, any name, since the browser checks it against the certificate |
//! | `Origin` | The page's own. No other site can call or frame it |
//! | Content security policy | Only the console's own scripts and styles, no inline code, and no string parsed as HTML |

use std::net::IpAddr;

use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue};
use soulfs_door::{Error, ErrorCode, Result};

/// With no Trusted Types policy allowed, a browser that knows them refuses to parse any string as HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";

pub(super) fn add_headers(headers: &mut HeaderMap) {
    for (name, value) in [
        ("content-security-policy", POLICY),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "same-origin"),
        ("x-dns-prefetch-control", "off"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
}

pub(super) struct Guard {
    address: IpAddr,
    /// A browser has then checked its `Host` against the certificate.
    has_tls: bool,
    hosts: Vec<String>,
}

impl Guard {
    pub(super) fn new(address: IpAddr, has_tls: bool, hosts: &[String]) -> Self {
        Self { address, has_tls, hosts: hosts.to_vec() }
    }

    fn is_listed(&self, host: &str) -> bool {
        self.hosts.iter().any(|listed| listed.eq_ignore_ascii_case(host))
    }

    /// Anyone can point a name of theirs at this address. The port is not judged, since a tunnel may change it.
    pub(super) fn check_host(&self, headers: &HeaderMap) -> Result<()> {
        let host = text(headers, HOST.as_str()).unwrap_or_default();
        let name = host.rsplit_once(':').filter(|it| it.1.parse::<u16>().is_ok()).map_or(host, |it| it.0);
        let is_ours = |ip: IpAddr| ip.is_loopback() || ip == self.address || self.address.is_unspecified();
        let is_address = name.trim_matches(['[', ']']).parse().is_ok_and(is_ours);
        if self.has_tls || is_address || name.eq_ignore_ascii_case("localhost") || self.is_listed(host) {
            return Ok(());
        }
        Err(refusal("the console is not served under this host name"))
    }

    /// A client that is no browser sends neither header, and still needs its secret.
    pub(super) fn check_origin(&self, headers: &HeaderMap) -> Result<()> {
        let is_ours = |origin: &str| {
            let host = origin.strip_prefix("https://").or_else(|| origin.strip_prefix("http://"));
            host.is_some_and(|host| Some(host) == text(headers, HOST.as_str()) || self.is_listed(host))
        };
        let is_same_site = text(headers, "sec-fetch-site").is_none_or(|site| site == "same-origin");
        if is_same_site && text(headers, ORIGIN.as_str()).is_none_or(is_ours) {
            return Ok(());
        }
        Err(refusal("the console answers only its own page"))
    }
}

/// A header that is not text is there, and matches nothing.
fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

fn refusal(message: &str) -> Error {
    Error::new(ErrorCode::Denied, message, "use the address that was printed, or give `soulfs serve` --console-host")
}
