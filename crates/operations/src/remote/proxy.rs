//! Which proxy the environment names for a server.
//!
//! ureq's own choice was turned down: it takes any of the variables for any scheme, passes over one that it cannot read,
//! and knows no networks in `no_proxy`.
//!
//! | Variable, also in capitals | Names the proxy for |
//! |---|---|
//! | `https_proxy`, `http_proxy` | A server whose URL has that scheme. The proxy must allow `CONNECT` to the server's port, also for `http://` |
//! | `all_proxy` | Any other server |
//! | `no_proxy` | None for these: names with all below them, addresses, networks such as `10.0.0.0/8`, or `*`. Loopback never takes a proxy |
//!
//! A proxy's URL starts with `http://`, `https://`, `socks5://`, `socks5h://`, `socks4://` or `socks4a://`, and may
//! hold a login. Any other is `invalid_config`. A database is always reached directly.

use std::net::IpAddr;

use soulfs_stores::is_loopback;
use soulfs_vfs::{Error, ErrorCode, Result};
use ureq::Proxy;

/// A proxy, and the variable that names it.
pub(super) struct NamedProxy {
    pub(super) proxy: Proxy,
    pub(super) variable: String,
}

/// The proxy for a server at `host`. `variable` gives the environment's values.
pub(super) fn proxy_for(
    scheme: &str,
    host: &str,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<NamedProxy>> {
    let in_either_case = |name: &str| {
        let with_value = |name: String| variable(&name).filter(|value| !value.is_empty()).map(|value| (name, value));
        [name.to_owned(), name.to_uppercase()].into_iter().find_map(with_value)
    };
    let (_, exemptions) = in_either_case("no_proxy").unwrap_or_default();
    let is_exempt = exemptions.split([',', ' ']).any(|entry| exempts(entry, host));
    if is_exempt || is_loopback(host) {
        return Ok(None);
    }
    let named = in_either_case(&format!("{scheme}_proxy")).or_else(|| in_either_case("all_proxy"));
    let Some((variable, url)) = named else { return Ok(None) };
    // The URL is not quoted, since it may hold a password.
    let proxy = Proxy::new(url.trim()).map_err(|_| {
        let hint = "give one such as http://HOST:3128 or socks5h://HOST:1080, or list the server in no_proxy";
        Error::new(ErrorCode::InvalidConfig, format!("{variable} is not the URL of a proxy"), hint)
    })?;
    Ok(Some(NamedProxy { proxy, variable }))
}

/// Whether one entry of `no_proxy` covers `host`. A name covers the names below it too.
fn exempts(entry: &str, host: &str) -> bool {
    if entry == "*" {
        return true;
    }
    if let Some(address) = address_in(host) {
        return is_in_network(address, entry).unwrap_or(false);
    }
    let domain = entry.trim_start_matches('*').trim_matches('.').to_ascii_lowercase();
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    host == domain || host.ends_with(&format!(".{domain}"))
}

fn address_in(text: &str) -> Option<IpAddr> {
    text.trim_matches(['[', ']']).parse().ok()
}

/// `network` is one address, or such as `10.0.0.0/8`. `None` if it is neither, or of the other IP version.
fn is_in_network(address: IpAddr, network: &str) -> Option<bool> {
    let Some((base, length)) = network.split_once('/') else { return Some(address == address_in(network)?) };
    let shared_bits = match (address, address_in(base)?) {
        (IpAddr::V4(address), IpAddr::V4(base)) => (address.to_bits() ^ base.to_bits()).leading_zeros(),
        (IpAddr::V6(address), IpAddr::V6(base)) => (address.to_bits() ^ base.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(shared_bits >= length.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The variable that is chosen, among `NAME=VALUE` words.
    fn chosen(scheme: &str, host: &str, environment: &str) -> Result<Option<String>> {
        let value = |name: &str| {
            environment.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('=')).map(str::to_owned)
        };
        Ok(proxy_for(scheme, host, value)?.map(|named| named.variable))
    }

    #[test]
    fn each_scheme_has_its_own_variable_and_this_machine_has_none() {
        for (scheme, host, environment, variable) in [
            ("http", "desk", "https_proxy=p", None),
            ("https", "desk", "http_proxy=p", None),
            ("https", "desk", "ALL_PROXY=p HTTPS_PROXY=p https_proxy=p", Some("https_proxy")),
            ("https", "desk", "https_proxy= HTTPS_PROXY=p", Some("HTTPS_PROXY")),
            ("http", "desk", "https_proxy=p all_proxy=socks5h://p", Some("all_proxy")),
            ("http", "desk", "http_proxy=p NO_PROXY=other,desk", None),
            ("http", "localhost", "http_proxy=p", None),
        ] {
            assert_eq!(chosen(scheme, host, environment).unwrap().as_deref(), variable, "{environment}");
        }
        let error = chosen("http", "desk", "http_proxy=gopher://kim:hunter2@p").unwrap_err();
        assert_eq!(error.message(), "http_proxy is not the URL of a proxy");
    }

    #[test]
    fn no_proxy_takes_names_addresses_and_networks() {
        for (entry, covered, not_covered) in [
            ("example.com", "Desk.Example.com", "badexample.com"),
            (".example.com", "example.com", "example.org"),
            ("*.example.com", "a.b.example.com.", "com"),
            ("10.1.2.3", "10.1.2.3", "110.1.2.3"),
            ("100.64.0.0/10", "100.127.0.1", "100.128.0.1"),
            ("0.0.0.0/0", "10.1.2.3", "[fd00::1]"),
            ("fd00::/8", "[fd7a::1]", "[fe80::1]"),
        ] {
            assert!(exempts(entry, covered) && !exempts(entry, not_covered), "{entry}");
        }
        assert!(exempts("*", "10.1.2.3") && !exempts("", "desk") && !exempts("10.0.0.0/x", "10.0.0.0"));
    }
}
