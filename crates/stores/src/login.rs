//! What it takes to reach a store over a network, and is kept out of the record.

use std::net::IpAddr;
use std::sync::Arc;

use rustls::RootCertStore;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};
use soulfs_vfs::{Error, ErrorCode, Result};

/// It has no `Debug`, so that it cannot be logged by accident.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Login {
    /// A server's token, or a database's password.
    pub secret: Option<String>,
    /// The certificates of a private authority as PEM, trusted in place of the public ones.
    pub ca: Option<String>,
}

impl Login {
    /// The private authority's certificates, if there is one.
    pub fn authorities(&self) -> Result<Option<Vec<CertificateDer<'static>>>> {
        let Some(pem) = &self.ca else { return Ok(None) };
        let is_usable = |all: &Vec<CertificateDer<'static>>| {
            !all.is_empty() && RootCertStore::empty().add_parsable_certificates(all.iter().cloned()).1 == 0
        };
        let parsed = CertificateDer::pem_slice_iter(pem.trim_start_matches('\u{feff}').as_bytes());
        parsed.collect::<Result<Vec<_>, _>>().ok().filter(is_usable).map(Some).ok_or_else(|| {
            let hint = "give a PEM file, which starts with -----BEGIN CERTIFICATE-----";
            Error::new(ErrorCode::InvalidConfig, "the authority's file holds no usable certificate", hint)
        })
    }
}

/// The cryptography of every TLS connection that soulfs opens.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but is a fraction of the size of aws-lc")]
pub fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Whether `host` is this machine, so that nothing sent to it crosses a network.
pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// A failure and its causes, on one line.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
