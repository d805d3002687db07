//! Which authorities a TLS connection trusts, and what to do about a certificate that they do not vouch for.

use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs, io};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{CertificateError, RootCertStore};
use soulfs_vfs::{Error, ErrorCode, Result};

/// The cryptography of every TLS connection that soulfs opens.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but is a fraction of the size of aws-lc")]
pub fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The certificates of a private authority, all of which must be usable.
pub(crate) fn private_authorities(pem: &str) -> Result<Vec<CertificateDer<'static>>> {
    let all = certificates_in(pem);
    let (usable, unusable) = RootCertStore::empty().add_parsable_certificates(all.iter().cloned());
    if usable == 0 || unusable > 0 {
        let hint = "give a PEM file, which starts with -----BEGIN CERTIFICATE-----";
        return Err(Error::new(ErrorCode::InvalidConfig, "the authority's file holds no usable certificate", hint));
    }
    Ok(all)
}

/// The certificates in `SSL_CERT_FILE`, or else in the system's own file. `None` if the system has no such file.
pub(crate) fn system_authorities() -> Result<Option<Vec<CertificateDer<'static>>>> {
    // The probe would pass over a named file that is missing.
    let named = env::var_os("SSL_CERT_FILE").filter(|name| !name.is_empty()).map(PathBuf::from);
    let Some(file) = named.or_else(|| openssl_probe::probe().cert_file) else { return Ok(None) };
    let unusable = |why: String| {
        let message = format!("the trusted authorities in {} cannot be used: {why}", file.display());
        Error::new(ErrorCode::InvalidConfig, message, "set SSL_CERT_FILE to a PEM file of certificates")
    };
    let bytes = fs::read(&file).map_err(|cause| unusable(cause.to_string()))?;
    let all = certificates_in(&String::from_utf8_lossy(&bytes));
    if all.is_empty() {
        return Err(unusable("it holds no certificate, or is damaged".to_owned()));
    }
    Ok(Some(all))
}

/// A damaged text has none.
fn certificates_in(pem: &str) -> Vec<CertificateDer<'static>> {
    let parsed = CertificateDer::pem_slice_iter(pem.trim_start_matches('\u{feff}').as_bytes());
    parsed.collect::<Result<_, _>>().unwrap_or_default()
}

/// The next step, if a connection has failed over the other side's certificate.
pub fn certificate_advice(failure: &io::Error) -> Option<&'static str> {
    let Some(rustls::Error::InvalidCertificate(fault)) = failure.get_ref()?.downcast_ref() else { return None };
    Some(match fault {
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            "connect by a host name that the certificate has"
        }
        CertificateError::Expired | CertificateError::ExpiredContext { .. } => {
            "renew the certificate, or check this machine's clock"
        }
        _ => "a private authority is given to `soulfs store connect` with --ca",
    })
}
