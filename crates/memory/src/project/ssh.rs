//! The host behind an alias in the user's ssh config.

use std::fs;
use std::path::{Path, PathBuf};

use soulfs_vfs::Glob;

/// The `HostName` of the `Host` entry that lists `alias` as it is.
pub(super) fn host_behind(alias: &str, user_home: &Path) -> Option<String> {
    let config = with_includes(&user_home.join(".ssh/config"), user_home);
    let mut is_about_alias = false;
    for line in config.to_lowercase().lines() {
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

fn text_of(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

/// The text of `config`, with that of the files which it includes in the place of each such line.
fn with_includes(config: &Path, user_home: &Path) -> String {
    let mut whole = String::new();
    for line in text_of(config).lines() {
        let mut words = line.split([' ', '\t', '=', '"']).filter(|word| !word.is_empty());
        if words.next().is_some_and(|keyword| keyword.eq_ignore_ascii_case("include")) {
            whole.extend(words.flat_map(|pattern| included(pattern, user_home)).map(|file| text_of(&file) + "\n"));
        } else {
            whole.extend([line, "\n"]);
        }
    }
    whole
}

/// The files that an `Include` names. Only the last name may have a star.
fn included(pattern: &str, user_home: &Path) -> Vec<PathBuf> {
    let path =
        pattern.strip_prefix("~/").map_or_else(|| user_home.join(".ssh").join(pattern), |rest| user_home.join(rest));
    let names = path.file_name().and_then(|name| Glob::new(name.to_str()?).ok());
    let entries = path.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let is_named =
        |entry: &fs::DirEntry| names.as_ref().is_some_and(|it| it.matches(&entry.file_name().to_string_lossy()));
    let mut files: Vec<_> = entries.filter(is_named).map(|entry| entry.path()).filter(|file| file.is_file()).collect();
    files.sort();
    files
}
