//! Filling in what a typed URL leaves out from the variables that psql reads.
//!
//! This is done once, when the URL is given. A hook or a server that later runs with other variables reaches the same
//! database.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use soulfs_vault::Warnings;
use soulfs_vfs::Result;
use tokio_postgres::config::Host;

use super::password_file;
use super::url::{PostgresUrl, UrlParts, parse_config};

/// Gives the value of a variable that is set and not empty.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const DEFAULT_PORT: u16 = 5432;

impl PostgresUrl {
    /// [`parse`](Self::parse), with what the URL leaves out taken from `PGHOST` and its like, and from the password file.
    pub fn completed(url: &str, variable: Variables<'_>, warnings: &Warnings) -> Result<Self> {
        let mut parts = UrlParts::split(url)?;
        fill_in(&mut parts, variable);
        move_port_to_hosts(&mut parts);
        let mut completed = parts.into_url()?;
        if completed.password.is_none() {
            completed.password = variable("PGPASSWORD");
        }
        if completed.password.is_none() {
            completed.password = filed_password(&completed.public, variable, warnings)?;
        }
        Ok(completed)
    }
}

fn fill_in(parts: &mut UrlParts, variable: Variables<'_>) {
    let has_user = parts.user.as_ref().is_some_and(|user| !user.is_empty());
    let has_database = parts.path.len() > "/".len();
    for (name, option, is_given) in [
        ("PGHOST", "host", !parts.hosts.is_empty()),
        ("PGPORT", "port", false),
        ("PGUSER", "user", has_user),
        ("PGDATABASE", "dbname", has_database),
        ("PGSSLMODE", "sslmode", false),
        ("PGSSLROOTCERT", "sslrootcert", false),
    ] {
        let is_missing = !is_given && parts.options.iter().all(|(key, _)| key != option);
        if is_missing && let Some(value) = variable(name) {
            parts.options.push((option.to_owned(), utf8_percent_encode(&value, ESCAPED).to_string()));
        }
    }
}

/// The driver gives each host before the path the default port, and takes the option `port` for that of one more host.
fn move_port_to_hosts(parts: &mut UrlParts) {
    if parts.hosts.is_empty() {
        return;
    }
    let Some(position) = parts.options.iter().position(|(key, _)| key == "port") else { return };
    let (_, port) = parts.options.remove(position);
    let with_port = |host: &str| {
        // An IPv6 address has colons of its own, and ends in a bracket.
        let has_port = host.contains(':') && !host.ends_with(']');
        if has_port { host.to_owned() } else { format!("{host}:{port}") }
    };
    parts.hosts = parts.hosts.split(',').map(with_port).collect::<Vec<_>>().join(",");
}

/// The password that psql's password file has for the first host of `url`.
fn filed_password(url: &str, variable: Variables<'_>, warnings: &Warnings) -> Result<Option<String>> {
    let in_home = || variable("HOME").map(|home| Path::new(&home).join(".pgpass"));
    let Some(file) = variable("PGPASSFILE").map(PathBuf::from).or_else(in_home) else { return Ok(None) };
    let config = parse_config(url)?;
    let host = match config.get_hosts().first() {
        Some(Host::Tcp(name)) => name,
        _ => "localhost",
    };
    let port = config.get_ports().first().unwrap_or(&DEFAULT_PORT).to_string();
    let own_user = variable("USER").unwrap_or_default();
    let user = config.get_user().unwrap_or(&own_user);
    let database = config.get_dbname().unwrap_or(user);
    Ok(password_file::look_up(&file, [host, &port, database, user], warnings))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_gives_only_what_the_url_leaves_out() {
        let all = [("PGHOST", "/run/pg"), ("PGPORT", "6432"), ("PGUSER", "ada"), ("PGDATABASE", "my souls")];
        let variable = |name: &str| all.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned());
        for (typed, recorded) in [
            ("kim@db:1/s", "kim@db:1/s"),
            ("kim@db/s", "kim@db:6432/s"),
            ("kim@db/s?port=2", "kim@db:2/s"),
            ("kim@[::1],[::2]:1,db/s", "kim@[::1]:6432,[::2]:1,db:6432/s"),
            ("db:1/?user=kim", "db:1/?user=kim&dbname=my%20souls"),
            ("", "?host=%2Frun%2Fpg&port=6432&user=ada&dbname=my%20souls"),
        ] {
            let url = PostgresUrl::completed(&format!("postgres://{typed}"), &variable, &Warnings::default()).unwrap();
            assert_eq!(url.public, format!("postgres://{recorded}"));
            assert_eq!(PostgresUrl::parse(&url.public).unwrap().public, url.public);
        }
    }
}
