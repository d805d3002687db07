//! What it takes to reach a store over a network, and is kept out of the record.

use std::net::IpAddr;

use rustls::pki_types::CertificateDer;
use serde::{Deserialize, Serialize};
use soulfs_vfs::Result;

use crate::trust::{private_authorities, system_authorities};

/// It has no `Debug`, so that it cannot be logged by accident.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Login {
    /// A server's token, or a database's password.
    pub secret: Option<String>,
    /// The certificates of a private authority as PEM, trusted in place of the public ones.
    pub ca: Option<String>,
}

impl Login {
    /// The authorities to trust: the private one, or else the system's. With neither, the built-in public ones serve.
    pub fn authorities(&self) -> Result<Option<Vec<CertificateDer<'static>>>> {
        match &self.ca {
            Some(pem) => private_authorities(pem).map(Some),
            None => system_authorities(),
        }
    }
}

/// Whether `host` is this machine, so that nothing sent to it crosses a network.
pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// A failure and its causes, on one line.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
