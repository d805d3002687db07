//! Keeps `ssh` working in a user namespace.
//!
//! It stops at a settings file that belongs to neither root nor the user, and in there root's files seem to be nobody's. So
//! each of those is covered with a copy, which is the user's.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use rustix::mount::mount_bind;
use rustix::process::geteuid;

use super::mounts::make_read_only;

/// The settings files of root's whose owner `ssh` checks. Who owns them can be seen only outside the namespace.
pub(crate) fn roots_settings() -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    if geteuid().is_root() {
        return files;
    }
    // It does not check the system's main file, but all that this includes.
    add_included(&mut files, "/etc/ssh/ssh_config".as_ref(), "/etc/ssh".as_ref());
    if let Some(folder) = env::home_dir().map(|home| home.join(".ssh")) {
        add(&mut files, &folder.join("config"), &folder);
    }
    files.retain(|file| fs::metadata(file).is_ok_and(|meta| meta.uid() == 0));
    files
}

/// Adds `file` and what it includes. A relative name in it starts at `base`.
fn add(files: &mut BTreeSet<PathBuf>, file: &Path, base: &Path) {
    let Ok(real) = fs::canonicalize(file) else { return };
    if real.is_file() && files.insert(real) {
        add_included(files, file, base);
    }
}

fn add_included(files: &mut BTreeSet<PathBuf>, file: &Path, base: &Path) {
    let text = fs::read(file).unwrap_or_default();
    for line in String::from_utf8_lossy(&text).lines() {
        let mut words = line.split([' ', '\t', '=', '"']).filter(|word| !word.is_empty());
        if words.next().is_some_and(|keyword| keyword.eq_ignore_ascii_case("include")) {
            for included in words.flat_map(|pattern| candidates(pattern, base)) {
                add(files, &included, base);
            }
        }
    }
}

/// The paths that `pattern` may stand for. A name with a wildcard is taken for any name: a copy too many does no harm.
fn candidates(pattern: &str, base: &Path) -> Vec<PathBuf> {
    let (start, rest) = match pattern.strip_prefix("~/") {
        Some(rest) => (env::home_dir().unwrap_or_default(), rest),
        None => (base.to_owned(), pattern),
    };
    let mut paths = vec![start];
    for name in Path::new(rest) {
        if name.to_string_lossy().contains(['*', '?', '[']) {
            let entries = paths.iter().flat_map(fs::read_dir).flatten().flatten();
            paths = entries.map(|entry| entry.path()).collect();
        } else {
            paths.iter_mut().for_each(|path| path.push(name));
        }
    }
    paths
}

/// Covers each of `files` with a read-only copy in `/dev`, which must be a scratch mount.
pub(crate) fn cover_with_copies(files: &BTreeSet<PathBuf>) -> io::Result<()> {
    for (number, file) in files.iter().enumerate() {
        let copy = format!("/dev/ssh{number}");
        // A file that this user cannot read is of no use to `ssh` outside either.
        if fs::copy(file, &copy).is_ok() {
            mount_bind(&copy, file)?;
            make_read_only(file)?;
        }
    }
    Ok(())
}
