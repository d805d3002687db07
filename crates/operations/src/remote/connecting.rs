//! Opening a connection to the server. Whatever fails here has sent no request, and is marked so by its type.

use std::{fmt, io};

use soulfs_stores::{Login, certificate_advice, cryptography};
use soulfs_vfs::Result;
use ureq::Agent;
use ureq::config::{Config, ConfigBuilder};
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, DefaultConnector, NextTimeout, Transport};

use super::proxy::proxy_for;

/// An agent with these `settings`, which reaches `host` through the environment's proxy and trusts what `login` does.
pub(super) fn agent(settings: ConfigBuilder<AgentScope>, scheme: &str, host: &str, login: &Login) -> Result<Agent> {
    let named = proxy_for(scheme, host, |name| std::env::var(name).ok())?;
    let (proxy, proxy_variable) = named.map(|named| (named.proxy, named.variable)).unzip();
    let may_use_tls = scheme == "https" || proxy.is_some();
    let authorities = if may_use_tls { login.authorities()? } else { None };
    let roots = match authorities {
        Some(all) => RootCerts::from(all.iter().map(|der| Certificate::from_der(der).to_owned())),
        None => RootCerts::WebPki,
    };
    let tls = TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(cryptography()).build();
    let connector = MarkingConnector { inner: DefaultConnector::default(), proxy_variable };
    Ok(Agent::with_parts(settings.tls_config(tls).proxy(proxy).build(), connector, MarkingResolver))
}

/// A failure to look up a name, to connect, to pass a proxy or to agree on TLS.
#[derive(Debug)]
pub(super) struct NotConnected {
    why: String,
    /// Whether the server's machine answered that nothing listens there.
    pub(super) is_refused: bool,
}

impl NotConnected {
    /// The mark that `failure` has, if any.
    pub(super) fn of(failure: &ureq::Error) -> Option<&Self> {
        let ureq::Error::Other(other) = failure else { return None };
        other.downcast_ref()
    }

    fn mark(failure: ureq::Error, proxy_variable: Option<&str>) -> ureq::Error {
        let (mut why, mut is_refused) = (failure.to_string(), false);
        // The connection to a proxy is made by the same connector, so its failure is marked already.
        if let Some(marked) = Self::of(&failure) {
            why.clone_from(&marked.why);
        } else if let ureq::Error::Io(cause) = &failure {
            why = certificate_advice(cause).map_or_else(|| cause.to_string(), |advice| format!("{cause}; {advice}"));
            is_refused = cause.kind() == io::ErrorKind::ConnectionRefused;
        }
        if let Some(variable) = proxy_variable {
            why = format!("through the proxy in {variable}: {why}");
        }
        ureq::Error::Other(Box::new(Self { why, is_refused }))
    }
}

impl fmt::Display for NotConnected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.why)
    }
}

impl std::error::Error for NotConnected {}

#[derive(Debug)]
struct MarkingConnector {
    inner: DefaultConnector,
    proxy_variable: Option<String>,
}

impl Connector for MarkingConnector {
    type Out = Box<dyn Transport>;

    fn connect(&self, details: &ConnectionDetails, chained: Option<()>) -> Result<Option<Self::Out>, ureq::Error> {
        let variable = self.proxy_variable.as_deref().filter(|_| details.config.proxy().is_some());
        let connected =
            self.inner.connect(details, chained).map_err(|failure| NotConnected::mark(failure, variable))?;
        Ok(connected.map(|transport| Box::new(HeedingRefusals(transport)) as Self::Out))
    }
}

/// A connection that does not wait for more when it holds the head of an answer that has not been read.
///
/// When `Expect: 100-continue` is refused, ureq leaves the refusal in its buffer and waits for more bytes. None come, and
/// over TLS the hang-up that follows is an error, which would make a certain refusal an unknown outcome.
#[derive(Debug)]
struct HeedingRefusals(Box<dyn Transport>);

impl Transport for HeedingRefusals {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.0.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        self.0.transmit_output(amount, timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        let unread = self.0.buffers().input();
        let holds_a_head = unread.starts_with(b"HTTP/1.") && unread.windows(4).any(|bytes| bytes == b"\r\n\r\n");
        if holds_a_head { Ok(true) } else { self.0.await_input(timeout) }
    }

    fn is_open(&mut self) -> bool {
        self.0.is_open()
    }

    fn is_tls(&self) -> bool {
        self.0.is_tls()
    }
}

#[derive(Debug)]
struct MarkingResolver;

impl Resolver for MarkingResolver {
    fn resolve(&self, uri: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        DefaultResolver::default().resolve(uri, config, timeout).map_err(|failure| NotConnected::mark(failure, None))
    }
}
