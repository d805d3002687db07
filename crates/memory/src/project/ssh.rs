//! The host behind an alias in the user's ssh config.

use std::fs;
use std::path::Path;

/// The `HostName` of the `Host` entry that lists `alias` as it is.
pub(super) fn host_behind(alias: &str, user_home: &Path) -> Option<String> {
    let config = fs::read(user_home.join(".ssh/config")).ok()?;
    let mut is_about_alias = false;
    for line in String::from_utf8_lossy(&config).to_lowercase().lines() {
        let mut words = line.split([' ', '\t', '=', '"', '\u{feff}']).filter(|word| !word.is_empty());
        match words.next() {
            Some("host") => is_about_alias = words.any(|word| word == alias),
            Some("match") => is_about_alias = false,
            Some("hostname") if is_about_alias => {
                let host = words.next()?;
                // An address says where the host is from this machine, and not which host it is.
                let is_address = host.parse::<std::net::IpAddr>().is_ok();
                return (!is_address).then(|| host.replace("%h", alias));
            }
            _ => {}
        }
    }
    None
}
