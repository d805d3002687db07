//! A remote's URL, without all that can differ between two spellings of it.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::ssh;

/// Hosts that only give another way into the one after them.
const SECOND_HOSTS: [(&str, &str); 5] = [
    ("vs-ssh.visualstudio.com", AZURE),
    ("ssh.github.com", "github.com"),
    ("altssh.gitlab.com", "gitlab.com"),
    ("altssh.bitbucket.org", "bitbucket.org"),
    ("ssh.dev.azure.com", AZURE),
];
const AZURE: &str = "dev.azure.com";

#[derive(Debug, PartialEq)]
pub(super) enum Remote {
    /// The host, and then each name of the path, all in lower case. It has no user, password or port.
    Hosted(Vec<String>),
    /// A repository on this machine, perhaps by a relative path.
    Folder(PathBuf),
}

impl Remote {
    pub(super) fn parse(url: &str, user_home: Option<&Path>) -> Self {
        let (scheme, authority, path) = match url.split_once("://") {
            Some(("file", path)) => return Self::Folder(decoded(path.trim_start_matches("localhost")).into()),
            Some((scheme, rest)) => {
                let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
                (scheme, without_port(authority), decoded(path.split(['?', '#']).next().unwrap_or_default()))
            }
            // As for git, it is `HOST:PATH` if no slash comes before the colon.
            None => match url.split_once(':').filter(|(host, _)| !host.contains('/')) {
                Some((authority, path)) => ("ssh", authority, path.to_owned()),
                None => return Self::Folder(with_home(url, user_home)),
            },
        };
        let typed_host = authority.rsplit('@').next().unwrap_or_default().to_lowercase();
        let is_over_ssh = scheme.contains("ssh");
        // A host's own name stays, wherever the config sends it.
        let may_be_alias = is_over_ssh && !(typed_host.contains('.') && usual_host(&typed_host) == typed_host);
        let real_host = user_home.filter(|_| may_be_alias).and_then(|home| ssh::host_behind(&typed_host, home));
        let mut host = usual_host(real_host.as_deref().unwrap_or(&typed_host));
        let mut path = path.to_lowercase();
        if let Some(organisation) = host.strip_suffix(".visualstudio.com") {
            path = format!("{organisation}/{}", path.trim_start_matches("defaultcollection/"));
            host = AZURE.to_owned();
        }
        let names = names_in(&path, &host, is_over_ssh);
        Self::Hosted([vec![host], names].concat())
    }
}

fn decoded(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}

fn with_home(path: &str, user_home: Option<&Path>) -> PathBuf {
    path.strip_prefix("~/").zip(user_home).map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}

fn without_port(authority: &str) -> &str {
    let with_port = authority.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
    with_port.map_or(authority, |(before, _)| before)
}

fn usual_host(host: &str) -> String {
    let host = host.trim_start_matches("www.").trim_end_matches('.');
    // An alias for a second account, such as `github.com-work`. The ssh config that explains it may be on another machine.
    let is_alias_of =
        |usual: &str| host.strip_prefix(usual).is_some_and(|rest| rest.starts_with(['-', '_']) && !rest.contains('.'));
    let known = SECOND_HOSTS.iter().find(|(second, usual)| host == *second || is_alias_of(usual));
    known.map_or(host, |(_, usual)| usual).to_owned()
}

/// The names in a remote's path, without those that only one way in has.
fn names_in(path: &str, host: &str, is_over_ssh: bool) -> Vec<String> {
    let path = path.trim_end_matches('/');
    let mut names: Vec<&str> = path.strip_suffix(".git").unwrap_or(path).split('/').collect();
    names.retain(|name| !["", ".", "~"].contains(name));
    match (&names[..], is_over_ssh) {
        (["v3", ..], true) if host == AZURE => drop(names.remove(0)),
        // The project is left out where it is named like its repository.
        (&[_, "_git", repository], false) if host == AZURE => names[1] = repository,
        (_, false) if host == AZURE => names.retain(|name| *name != "_git"),
        // Bitbucket Server.
        (["scm", _, _], false) => drop(names.remove(0)),
        _ => {}
    }
    names.into_iter().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_remote_agree() {
        let github = "github.com/acme/shop";
        for (expected, url) in [
            (github, "https://github.com/acme/shop"),
            (github, "https://kim:s3cr%40t@www.GitHub.com:443/Acme/Shop.git/"),
            (github, "git@github.com:acme/shop.git"),
            (github, "github.com:/acme/shop"),
            (github, "git@github.com-work:acme/shop.git"),
            (github, "ssh://git@ssh.github.com:443/acme/shop.git"),
            (github, "git+ssh://git@github.com/acme/shop"),
            (github, "git://github.com/acme/shop.git"),
            ("dev.azure.com/acme/my shop/api", "https://acme@dev.azure.com/acme/My%20Shop/_git/api"),
            ("dev.azure.com/acme/shop/api", "git@ssh.dev.azure.com:v3/acme/shop/api"),
            ("dev.azure.com/acme/api/api", "https://dev.azure.com/acme/_git/api"),
            ("dev.azure.com/acme/shop/api", "https://acme.visualstudio.com/DefaultCollection/shop/_git/api"),
            ("dev.azure.com/acme/shop/api", "acme@vs-ssh.visualstudio.com:v3/acme/shop/api"),
            ("git.acme.test/pay/api", "https://git.acme.test/scm/pay/api.git"),
            ("git.acme.test/pay/api", "ssh://git@git.acme.test:7999/pay/api.git"),
            ("box/repos/api", "ssh://box/~/repos/api.git"),
            ("box/repos/api", "box:repos/api/.git"),
            ("github.com-mirror.test/acme/shop", "https://github.com-mirror.test/acme/shop"),
        ] {
            assert_eq!(
                Remote::parse(url, None),
                Remote::Hosted(expected.split('/').map(str::to_owned).collect()),
                "{url}"
            );
        }
    }

    #[test]
    fn a_path_is_a_folder() {
        for (expected, url) in [("/srv/a b", "file:///srv/a%20b"), ("../a:b", "../a:b"), ("/home/kim/a", "~/a")] {
            assert_eq!(Remote::parse(url, Some(Path::new("/home/kim"))), Remote::Folder(expected.into()));
        }
    }
}
