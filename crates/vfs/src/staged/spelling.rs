//! Spellings in a view of a volume that ignores case or Unicode form.
//!
//! A view holds each entry under one exact path, to which every other spelling is taken first. So a change of case is
//! a removal and an addition there, like any other move. On the volume those two are one name, and the removal would
//! take the addition along. [`join_respelled`] makes them one change before a commit.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::state::LayerState;
use crate::backend::{Spelling, VfsAccess};
use crate::path::{self, ancestors};
use crate::{ChangeSet, FileChange, Result, VfsPath};

impl LayerState {
    /// Turns the base's spelling of `typed` into the view's.
    pub(super) fn respell(&self, typed: &VfsPath, base: Spelling) -> Spelling {
        let (mut shown, mut identity) = (String::new(), String::new());
        let mut is_still_in_base = true;
        let names = typed.relative().split('/').zip(base.stored.split('/')).zip(base.identity.split('/'));
        for (position, ((typed, stored), folded)) in names.enumerate() {
            identity = path::join(&identity, folded);
            let at = |name: &str| format!("{shown}/{name}");
            is_still_in_base = is_still_in_base && position < base.found && self.shows_base_entry(&at(stored));
            let made = self.made_names.get(&identity).filter(|name| self.holds(&at(name)));
            shown = match made {
                _ if is_still_in_base => at(stored),
                Some(name) => at(name),
                None => at(typed),
            };
        }
        Spelling { stored: shown.trim_start_matches('/').to_owned(), ..base }
    }

    /// Whether the view has an entry at `path`, given that the base has one.
    pub(super) fn shows_base_entry(&self, path: &str) -> bool {
        self.node(path).is_ok_and(|node| node.is_none_or(|node| node.stat().is_some()))
    }

    /// Whether the view has put an entry at `path`.
    pub(super) fn holds(&self, path: &str) -> bool {
        self.nodes.get(path).is_some_and(|node| node.stat().is_some())
    }
}

/// Rewrites `set` so that each name of `base` occurs once, in its new spelling, which a rename gives it first.
pub(super) fn join_respelled(set: &mut ChangeSet, base: &mut dyn VfsAccess) -> Result<()> {
    let gone_files = set.files.iter().filter(|file| file.after.is_none()).map(|file| &file.path);
    let gone: HashSet<&VfsPath> = gone_files.chain(&set.removed_folders).collect();
    let new_files = set.files.iter().filter(|file| file.before.is_none()).map(|file| &file.path);
    let mut renamed = HashMap::new();
    for new in new_files.chain(&set.new_folders) {
        if !gone.is_empty()
            && let Some(old) = other_spelling(base, new)?
            && gone.contains(&old)
        {
            renamed.insert(old, new.clone());
        }
    }
    forget_vacated_names(set, base)?;
    if renamed.is_empty() {
        return Ok(());
    }
    let respell = |path: &VfsPath| {
        let mut places = ancestors(path.as_str()).chain([path.as_str()]).rev().map(VfsPath::intern);
        let nearest = places.find_map(|old| Some((renamed.get(&old)?, path.below(&old)?)));
        nearest.map_or_else(|| Ok(path.clone()), |(new, rest)| new.join(rest))
    };

    let mut files: BTreeMap<String, FileChange> = BTreeMap::new();
    for file in std::mem::take(&mut set.files) {
        let path = respell(&file.path)?;
        if path != file.path {
            set.respelled.push((file.path.clone(), path.clone()));
        }
        let moved_from = file.moved_from.as_ref().map(respell).transpose()?;
        let mut file = FileChange { path, moved_from, ..file };
        if let Some(other) = files.remove(file.path.as_str()) {
            file = join_files(file, other);
        }
        files.insert(file.path.to_string(), file);
    }
    for file in files.into_values() {
        if file.before == file.after && file.mode.is_none() {
            set.read.push((file.path, file.after));
        } else {
            set.files.push(file);
        }
    }

    let made: HashSet<VfsPath> = set.new_folders.iter().cloned().collect();
    let mut kept = HashSet::new();
    for old in std::mem::take(&mut set.removed_folders) {
        let folder = respell(&old)?;
        if folder != old {
            set.respelled.push((old, folder.clone()));
        }
        if made.contains(&folder) {
            kept.insert(folder);
        } else {
            set.removed_folders.push(folder);
        }
    }
    set.new_folders.retain(|folder| !kept.contains(folder));
    set.respelled.sort_by(|(_, a), (_, b)| path::tree_order(a.as_str(), b.as_str()));
    Ok(())
}

/// The path of the entry that `base` opens for `path`, if that is spelled in another way.
fn other_spelling(base: &mut dyn VfsAccess, path: &VfsPath) -> Result<Option<VfsPath>> {
    match base.spell(path)? {
        Some(spelling) if spelling.stored != path.relative() && base.exists(path)? => {
            VfsPath::intern("/").join(&spelling.stored).map(Some)
        }
        _ => Ok(None),
    }
}

/// Drops the names that were seen to be free only because the view had moved or removed what has them in `base`.
fn forget_vacated_names(set: &mut ChangeSet, base: &mut dyn VfsAccess) -> Result<()> {
    let changed = set.files.iter().filter(|file| file.before.is_some()).map(|file| &file.path);
    let read = set.read.iter().filter(|(_, bytes)| bytes.is_some()).map(|(path, _)| path);
    let known: HashSet<&VfsPath> = changed.chain(read).chain(&set.removed_folders).collect();
    let mut vacated = HashSet::new();
    for (path, _) in set.read.iter().filter(|(_, bytes)| bytes.is_none()) {
        if other_spelling(base, path)?.is_some_and(|old| known.contains(&old)) {
            vacated.insert(path.clone());
        }
    }
    set.read.retain(|(path, _)| !vacated.contains(path));
    Ok(())
}

/// The one change that the removal of a file and the addition of another under its name come to, in either order.
fn join_files(a: FileChange, b: FileChange) -> FileChange {
    let (removed, added) = if a.after.is_none() { (a, b) } else { (b, a) };
    // The rename itself brings the mode along.
    let is_same_file = added.moved_from.as_ref() == Some(&removed.path);
    let mode = if is_same_file { None } else { added.mode };
    FileChange { before: removed.before, moved_from: None, mode, ..added }
}
