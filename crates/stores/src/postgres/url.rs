//! A database's URL, taken apart so that its password can be kept elsewhere. No error here quotes the URL.

use percent_encoding::percent_decode_str;
use rustls::{ClientConfig, RootCertStore};
use soulfs_vfs::{Error, ErrorCode, Result};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::login::{Login, cryptography, is_loopback};

const SHAPE: &str =
    "it looks like postgres://USER:PASSWORD@HOST:5432/DATABASE; percent-encode @, /, ? and # in a password";

/// The parts of a `postgres://` URL.
pub struct PostgresUrl {
    /// The URL without the other two.
    pub public: String,
    /// Its password.
    pub password: Option<String>,
    /// Its `sslrootcert`.
    pub ca_file: Option<String>,
}

impl PostgresUrl {
    /// Refuses a URL in which the end of the password is in doubt.
    pub fn parse(url: &str) -> Result<Self> {
        let (scheme, rest) = url.trim().split_once("://").ok_or_else(|| invalid("cannot be read"))?;
        let (who, place) = rest.split_once('@').map_or((None, rest), |(who, place)| (Some(who), place));
        if place.contains(['@', '#']) || who.is_some_and(|who| who.contains(['/', '?'])) || url.contains('\0') {
            return Err(invalid("has a character that must be percent-encoded"));
        }
        let (user, mut password) = who.map_or((None, None), |who| match who.split_once(':') {
            Some((user, password)) => (Some(user), Some(password)),
            None => (Some(who), None),
        });
        let (place, query) = place.split_once('?').unwrap_or((place, ""));
        let (mut kept, mut ca_file) = (Vec::new(), None);
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').ok_or_else(|| invalid("has an option without a value"))?;
            match decode(key)?.as_str() {
                "password" => password = Some(value),
                "sslrootcert" => ca_file = Some(decode(value)?),
                // Certificates are always verified, so these three mean the same.
                "sslmode" if ["verify-ca", "verify-full"].contains(&value) => kept.push("sslmode=require"),
                _ => kept.push(pair),
            }
        }
        let user = user.map(|user| format!("{user}@")).unwrap_or_default();
        let query = if kept.is_empty() { String::new() } else { format!("?{}", kept.join("&")) };
        let public = format!("{scheme}://{user}{place}{query}");
        parse_config(&public)?;
        Ok(Self { public, password: password.map(decode).transpose()?, ca_file })
    }
}

fn decode(text: &str) -> Result<String> {
    percent_decode_str(text).decode_utf8().map(Into::into).map_err(|_| invalid("has an escape that is not UTF-8"))
}

fn parse_config(url: &str) -> Result<Config> {
    let config: Config = url.parse().map_err(|_| invalid("has a port or an option that cannot be used"))?;
    if config.get_hosts().is_empty() { Err(invalid("names no host")) } else { Ok(config) }
}

fn invalid(why: &str) -> Error {
    Error::new(ErrorCode::InvalidConfig, format!("the database's URL {why}"), SHAPE)
}

/// Off this machine, verified TLS is needed unless the URL says `sslmode=disable`.
pub(super) fn connection_settings(url: &str, login: &Login) -> Result<(Config, MakeRustlsConnect)> {
    let mut config = parse_config(url)?;
    if let Some(password) = &login.secret {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name("soulfs");
    }
    if config.get_ssl_mode() == SslMode::Prefer {
        let is_local = config.get_hosts().iter().all(|host| !matches!(host, Host::Tcp(name) if !is_loopback(name)))
            && config.get_hostaddrs().iter().all(|address| address.is_loopback());
        config.ssl_mode(if is_local && login.ca.is_none() { SslMode::Disable } else { SslMode::Require });
    }
    let mut roots = RootCertStore::empty();
    match login.authorities()? {
        Some(private) => drop(roots.add_parsable_certificates(private)),
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
    }
    let tls = ClientConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()
        .expect("ring has the default versions");
    Ok((config, MakeRustlsConnect::new(tls.with_root_certificates(roots).with_no_client_auth())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_taken_out_or_the_url_is_refused_without_quoting_it() {
        for (url, public) in [
            ("postgres://kim:s%40cret@db/souls", "postgres://kim@db/souls"),
            ("postgresql://db:6/s?pass%77ord=s%40cret&sslmode=verify-full", "postgresql://db:6/s?sslmode=require"),
        ] {
            let parsed = PostgresUrl::parse(url).unwrap();
            assert_eq!((&*parsed.public, parsed.password.as_deref()), (public, Some("s@cret")));
        }
        for url in ["kim:s@cret@db/s", "kim:s/cret@db/s", "db/s?password=s@cret", "kim:cret/s", "db/s?pasword=cret"] {
            let error = PostgresUrl::parse(&format!("postgres://{url}")).err().expect(url);
            assert!(!format!("{error:?}").contains("cret"), "{error:?}");
        }
    }

    #[test]
    fn only_this_machine_is_reached_without_tls_unless_the_url_says_so() {
        let mode = |url: &str| connection_settings(url, &Login::default()).unwrap().0.get_ssl_mode();
        assert_eq!(mode("postgres://db.example/s"), SslMode::Require);
        assert_eq!(mode("postgres://db.example/s?sslmode=prefer"), SslMode::Require);
        assert_eq!(mode("postgres://db.example/s?sslmode=disable"), SslMode::Disable);
        assert_eq!(mode("postgres://127.0.0.1/s"), SslMode::Disable);
    }
}
