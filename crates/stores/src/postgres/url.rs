//! A database's URL, taken apart so that its password can be kept elsewhere. No error here quotes the URL.

use percent_encoding::percent_decode_str;
use soulfs_vfs::{Error, ErrorCode, Result};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, Proof};
use crate::login::{Login, is_loopback};

const SHAPE: &str =
    "it looks like postgres://USER:PASSWORD@HOST:5432/DATABASE; percent-encode @, /, ? and # in a password";

/// The driver does not know this mode, so it is taken out of a URL before the driver reads that.
const VERIFY_CA: &str = "sslmode=verify-ca";
/// A longer name of an option, which none has, is not quoted.
const OPTION_BYTES: usize = 32;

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
        UrlParts::split(url)?.into_url()
    }
}

/// A URL's pieces, each still percent-encoded.
pub(super) struct UrlParts {
    scheme: String,
    pub(super) user: Option<String>,
    password: Option<String>,
    /// With their ports, and commas between them.
    pub(super) hosts: String,
    /// Empty, or a slash and the database.
    pub(super) path: String,
    pub(super) options: Vec<(String, String)>,
}

impl UrlParts {
    pub(super) fn split(url: &str) -> Result<Self> {
        let (scheme, rest) = url.trim().split_once("://").ok_or_else(|| invalid("cannot be read"))?;
        let (who, place) = rest.split_once('@').map_or((None, rest), |(who, place)| (Some(who), place));
        if place.contains(['@', '#']) || who.is_some_and(|who| who.contains(['/', '?'])) || url.contains('\0') {
            return Err(invalid("has a character that must be percent-encoded"));
        }
        let (user, password) = match who.and_then(|who| who.split_once(':')) {
            Some((user, password)) => (Some(user), Some(password)),
            None => (who, None),
        };
        let (place, query) = place.split_once('?').unwrap_or((place, ""));
        let (hosts, path) = place.split_at(place.find('/').unwrap_or(place.len()));
        let mut options = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').ok_or_else(|| invalid("has an option without a value"))?;
            options.push((key.to_owned(), value.to_owned()));
        }
        Ok(Self {
            scheme: scheme.to_owned(),
            user: user.map(str::to_owned),
            password: password.map(str::to_owned),
            hosts: hosts.to_owned(),
            path: path.to_owned(),
            options,
        })
    }

    pub(super) fn into_url(self) -> Result<PostgresUrl> {
        let Self { scheme, user, mut password, hosts, path, options } = self;
        let (mut kept, mut ca_file) = (Vec::new(), None);
        for (key, value) in options {
            match (decode(&key)?.as_str(), value.as_str()) {
                ("password", _) => password = Some(value),
                ("sslrootcert", _) => ca_file = Some(decode(&value)?),
                // A certificate is always verified, so these two mean the same.
                ("sslmode", "verify-full") => kept.push("sslmode=require".to_owned()),
                ("sslmode", "verify-ca") => kept.push(VERIFY_CA.to_owned()),
                // Each of these allows what soulfs does anyway.
                ("sslmode", "allow") | ("gssencmode", "disable" | "prefer") => {}
                ("client_encoding", name) if is_utf8(name) => {}
                _ => kept.push(checked_option(&key, &value)?),
            }
        }
        // As in libpq. Otherwise a database on this machine would be reached without TLS.
        if ca_file.as_deref() == Some("system") && !kept.iter().any(|option| option.starts_with("sslmode=")) {
            kept.push("sslmode=require".to_owned());
        }
        let user = user.map(|user| format!("{user}@")).unwrap_or_default();
        let query = if kept.is_empty() { String::new() } else { format!("?{}", kept.join("&")) };
        let public = format!("{scheme}://{user}{hosts}{path}{query}");
        parse_config(&public)?;
        Ok(PostgresUrl { public, password: password.as_deref().map(decode).transpose()?, ca_file })
    }
}

fn is_utf8(encoding: &str) -> bool {
    ["utf8", "utf-8", "unicode", "auto"].iter().any(|name| encoding.eq_ignore_ascii_case(name))
}

/// `KEY=VALUE`, if the driver takes it. A refusal names only the key, since the value may be a misplaced password.
fn checked_option(key: &str, value: &str) -> Result<String> {
    let pair = format!("{key}={value}");
    if format!("postgres://?{pair}").parse::<Config>().is_ok() {
        return Ok(pair);
    }
    let looks_like_a_name = key.len() <= OPTION_BYTES && key.chars().all(|it| it.is_ascii_alphabetic() || it == '_');
    if !looks_like_a_name {
        return Err(invalid("has an option that cannot be read"));
    }
    let hint = match key {
        "sslcert" | "sslkey" | "sslpassword" => "soulfs has no client certificates; log in with a password",
        "gssencmode" => "soulfs has no GSSAPI; use sslmode=require",
        "client_encoding" => "soulfs speaks only UTF8; leave the option out",
        "passfile" => "name the file in PGPASSFILE",
        "sslmode" => "give disable, allow, prefer, require, verify-ca or verify-full",
        _ => "correct it, or leave it out",
    };
    let message = format!("the database's option {key} is not supported, or not with that value");
    Err(Error::new(ErrorCode::InvalidConfig, message, hint))
}

fn decode(text: &str) -> Result<String> {
    percent_decode_str(text).decode_utf8().map(Into::into).map_err(|_| invalid("has an escape that is not UTF-8"))
}

pub(super) fn parse_config(url: &str) -> Result<Config> {
    let for_driver = url.replace(VERIFY_CA, "sslmode=require");
    let config: Config = for_driver.parse().map_err(|_| invalid("has a host or a port that cannot be used"))?;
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
    let tls = tls::connector(proof_wanted(url, &config, login), login)?;
    Ok((config, tls))
}

/// A public authority signs for anyone, so only a private one's signature is enough without the host's name.
fn proof_wanted(url: &str, config: &Config, login: &Login) -> Proof {
    let last_mode = url.split(['?', '&']).rfind(|option| option.starts_with("sslmode="));
    match config.get_ssl_mode() {
        SslMode::Disable => Proof::Nothing,
        _ if last_mode == Some(VERIFY_CA) && login.ca.is_some() => Proof::Authority,
        _ => Proof::AuthorityAndName,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_taken_out_or_the_url_is_refused_without_quoting_it() {
        for (url, public) in [
            ("postgres://kim:s%40cret@db/souls", "postgres://kim@db/souls"),
            ("postgres://u:s%40cret@localhost/s?sslrootcert=system", "postgres://u@localhost/s?sslmode=require"),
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
    fn an_option_of_psql_is_taken_or_refused_by_its_name() {
        let parse = |options: &str| PostgresUrl::parse(&format!("postgres://db/s?{options}"));
        let harmless = parse("sslmode=allow&gssencmode=disable&client_encoding=UTF8&connect_timeout=3").unwrap();
        assert_eq!(harmless.public, "postgres://db/s?connect_timeout=3");
        for option in ["sslcert=a.pem", "gssencmode=require", "client_encoding=LATIN1", "sslmode=on", "pgbouncer=true"]
        {
            let error = parse(option).err().expect(option);
            let (key, _) = option.split_once('=').unwrap();
            assert!(error.message().contains(&format!("option {key} ")), "{error}");
        }
    }

    #[test]
    fn only_verify_ca_with_a_private_authority_does_without_the_hosts_name() {
        let private = Login { secret: None, ca: Some(String::new()) };
        for (mode, login, proof) in [
            ("verify-ca", &private, Proof::Authority),
            ("verify-ca", &Login::default(), Proof::AuthorityAndName),
            ("verify-ca&sslmode=require", &private, Proof::AuthorityAndName),
            ("require", &private, Proof::AuthorityAndName),
        ] {
            let url = format!("postgres://db/s?sslmode={mode}");
            assert_eq!(proof_wanted(&url, &parse_config(&url).unwrap(), login), proof, "{mode}");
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
