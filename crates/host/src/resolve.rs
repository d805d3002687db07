//! Where a path leads, by name. Nothing is opened here, so nothing here has to be safe against a race.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use soulfs_vfs::backend::Resolved;
use soulfs_vfs::{Error, ErrorCode, Result};
use unicode_normalization::UnicodeNormalization;

const MAX_LINKS: usize = 40;

pub(crate) fn resolve(root: &Path, path: &str, follow_last: bool) -> Result<Resolved> {
    let mut pending: VecDeque<OsString> = path.split_terminator('/').map(Into::into).collect();
    let (mut real, mut links) = (root.to_owned(), 0);
    while let Some(name) = pending.pop_front() {
        if name == ".." {
            real.pop();
            continue;
        } else if name == "." {
            continue;
        }
        real.push(&name);
        let mut meta = fs::symlink_metadata(&real);
        // The names before the first link have been spelled already.
        if meta.is_err()
            && links > 0
            && let Some(twin) = real.parent().zip(name.to_str()).and_then(|(dir, name)| only_other_form(dir, name))
        {
            real.set_file_name(twin);
            meta = fs::symlink_metadata(&real);
        }
        if meta.is_ok_and(|meta| meta.is_symlink())
            && (follow_last || !pending.is_empty())
            && let Ok(target) = fs::read_link(&real)
        {
            // Stopping at each link lets the namespace claim it. A `..` can only be followed from here.
            if links > 0 && real.starts_with(root) && pending.iter().all(|name| name != "..") {
                real.extend(pending.drain(..).filter(|name| name != "."));
                break;
            }
            links += 1;
            if links > MAX_LINKS {
                return Err(Error::new(ErrorCode::InvalidPath, "its links go in a loop", "remove one of the links"));
            }
            real.pop();
            for name in target.iter().rev() {
                pending.push_front(name.into());
            }
        }
    }
    match real.strip_prefix(root).map(Path::to_str) {
        _ if links == 0 => Ok(Resolved::Same),
        Ok(Some(inside)) => Ok(Resolved::Inside(inside.to_owned())),
        Ok(None) => {
            Err(Error::new(ErrorCode::InvalidPath, "it leads to a name that is not UTF-8", "rename that entry"))
        }
        Err(_) => Ok(Resolved::Host(real)),
    }
}

/// Whether Unicode has another way to write `name`.
pub(crate) fn has_other_forms(name: &str) -> bool {
    !name.is_ascii() && (!name.nfd().eq(name.chars()) || !name.nfc().eq(name.chars()))
}

/// The one name in `dir` that differs from the missing `name` only in Unicode normalisation.
pub(crate) fn only_other_form(dir: &Path, name: &str) -> Option<String> {
    if !has_other_forms(name) {
        return None;
    }
    let mut twins = names_in(dir).filter(|other| other != name && other.nfc().eq(name.nfc()));
    match (twins.next(), twins.next()) {
        (Some(only), None) => Some(only),
        _ => None,
    }
}

pub(crate) fn names_in(dir: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok())
}

/// The `names` that a person or a model could take for `wanted`: other case, other spaces, other quotes or dashes.
pub(crate) fn look_alikes(wanted: &str, names: impl Iterator<Item = String>) -> Vec<String> {
    let plain = |name: &str| -> String {
        let simplify = |c: char| match c {
            '\u{2018}' | '\u{2019}' => Some('\''),
            '\u{201c}' | '\u{201d}' => Some('"'),
            '\u{2010}'..='\u{2015}' => Some('-'),
            '\u{200b}'..='\u{200f}' | '\u{feff}' => None,
            _ => Some(c).filter(|c| !c.is_whitespace()),
        };
        if name.is_ascii() {
            name.to_ascii_lowercase().replace(' ', "")
        } else {
            name.nfkc().flat_map(char::to_lowercase).filter_map(simplify).collect()
        }
    };
    let wanted = plain(wanted);
    let mut found: Vec<String> = names.filter(|name| plain(name) == wanted).collect();
    found.sort();
    found.truncate(5);
    found
}
