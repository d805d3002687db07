//! How a database's certificate is checked.
//!
//! | `sslmode` | TLS | The certificate must |
//! |---|---|---|
//! | `disable` | No | |
//! | `allow`, `prefer` or none | Yes, but on loopback only with a private authority | Be from a trusted authority, and name the host |
//! | `require`, `verify-full` | Yes | The same |
//! | `verify-ca` | Yes | Be from the private authority, under any name. Without one, as for `verify-full` |

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use soulfs_vfs::Result;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::login::Login;
use crate::trust::cryptography;

/// What a database's certificate must prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Proof {
    /// No TLS is used, so no authority is loaded.
    Nothing,
    /// A trusted authority has signed it.
    Authority,
    /// That, and it names the host.
    AuthorityAndName,
}

/// What opens a connection's TLS, and asks its certificate for `proof`.
pub(super) fn connector(proof: Proof, login: &Login) -> Result<MakeRustlsConnect> {
    let provider = cryptography();
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("ring has the default versions");
    let builder = match proof {
        Proof::Nothing => builder.with_root_certificates(RootCertStore::empty()),
        Proof::AuthorityAndName => builder.with_root_certificates(roots(login)?),
        Proof::Authority => {
            let verifier = AnyHostName { roots: roots(login)?, algorithms };
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        }
    };
    Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
}

fn roots(login: &Login) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    match login.authorities()? {
        Some(authorities) => drop(roots.add_parsable_certificates(authorities)),
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
    }
    Ok(roots)
}

/// Makes every check of rustls but that of the host's name.
#[derive(Debug)]
struct AnyHostName {
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyHostName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let certificate = ParsedCertificate::try_from(certificate)?;
        verify_server_cert_signed_by_trust_anchor(&certificate, &self.roots, intermediates, now, self.algorithms.all)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
