//! The fence: whether a path reaches a store's bytes. It lets a caller keep its file tools out, and offers no way in.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use soulfs_vault::storage::fold;
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::migrate::Attempt;
use crate::record::Record;

/// More than any system follows.
const MAX_LINKS: usize = 64;

/// How a path stands to a [`Footprint`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PathRelation {
    /// It is in the footprint.
    Inside,
    /// A search from there would reach the footprint.
    Contains,
}

/// Every local folder that holds bytes of a home's stores, retired ones included.
#[derive(Clone, Debug)]
pub struct Footprint {
    /// Each folder under each of its spellings, as folded segments.
    folders: Vec<Vec<String>>,
}

impl Footprint {
    /// Works this out from the record, without opening a store. With no record it is where the first store would be.
    pub fn of(home: &Path) -> Result<Self> {
        let home = absolute(home)?;
        let mut folders = match Record::read(&home)? {
            Some(record) => record.stores().flat_map(|store| store.footprint(&home)).collect(),
            None => vec![home.join("store")],
        };
        folders.extend(Attempt::read(&home)?.iter().flat_map(Attempt::dirs).map(|dir| home.join(dir)));
        Self::of_folders(&folders)
    }

    pub(crate) fn of_folders(folders: &[PathBuf]) -> Result<Self> {
        Ok(Self { folders: folders.iter().map(|folder| spellings(folder)).collect::<Result<Vec<_>>>()?.concat() })
    }

    pub(crate) fn union<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        Self { folders: parts.into_iter().flat_map(|part| part.folders.iter().cloned()).collect() }
    }

    /// [`path_relation`](Self::path_relation) for a canonical path, without looking at the disk.
    pub(crate) fn relation_by_name(&self, path: &str) -> Option<PathRelation> {
        let is_same = |(name, folded): (&str, &String)| {
            if name.is_ascii() { name.eq_ignore_ascii_case(folded) } else { fold(name) == *folded }
        };
        let names = || path[1..].split_terminator('/');
        let related = self.folders.iter().filter(|folder| names().zip(&folder[1..]).all(is_same));
        let depth = related.map(|folder| folder.len() - 1).min()?;
        Some(if names().count() >= depth { PathRelation::Inside } else { PathRelation::Contains })
    }

    /// Compares whole segments after resolving links, NFC and case folding. The path need not exist.
    pub fn path_relation(&self, path: &Path) -> Result<Option<PathRelation>> {
        let spellings = spellings(path)?;
        let any = |holds: fn(&[String], &[String]) -> bool| {
            spellings.iter().any(|path| self.folders.iter().any(|folder| holds(path, folder)))
        };
        Ok(if any(|path, folder| path.starts_with(folder)) {
            Some(PathRelation::Inside)
        } else {
            any(|path, folder| folder.starts_with(path)).then_some(PathRelation::Contains)
        })
    }
}

/// The path where it leads, and also as written, unless a `..` makes that meaningless.
fn spellings(path: &Path) -> Result<Vec<Vec<String>>> {
    let written = absolute(path)?;
    let plain = !written.components().any(|part| part == Component::ParentDir);
    let both = [Some(resolve(&written)?), plain.then_some(written)].into_iter().flatten();
    Ok(both.map(|path| path.iter().map(|name| fold(&name.to_string_lossy())).collect()).collect())
}

/// The path from the root. A leading `~` that no shell expanded is the user's home, never a folder of that name.
pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    let expanded = path.strip_prefix("~").ok().zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
    std::path::absolute(expanded.as_deref().unwrap_or(path)).map(|path| path.components().collect()).map_err(|cause| {
        Error::new(ErrorCode::InvalidPath, format!("{path:?} is not a usable path: {cause}"), "give an absolute path")
    })
}

/// Follows links as the system would, dangling ones too, and takes the rest as written.
pub(crate) fn resolve(path: &Path) -> Result<PathBuf> {
    let mut pending: VecDeque<OsString> = absolute(path)?.iter().map(Into::into).collect();
    let (mut resolved, mut links) = (PathBuf::new(), 0);
    while let Some(name) = pending.pop_front() {
        if name == ".." {
            resolved.pop();
        } else if name != "." {
            resolved.push(name);
            // In a loop of links nothing can be opened, so it does not matter where following stops.
            if let Some(target) = fs::read_link(&resolved).ok().filter(|_| links < MAX_LINKS) {
                links += 1;
                resolved.pop();
                target.iter().rev().for_each(|name| pending.push_front(name.into()));
            }
        }
    }
    Ok(resolved)
}
