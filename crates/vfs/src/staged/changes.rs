//! What applying a view would change, gathered from its layers and its ledger.

use std::collections::HashSet;

use super::StagedView;
use super::attributes::Modified;
use super::layer::StagedLayer;
use crate::commit::{AttributeChange, OWNER_MAY_WRITE};
use crate::{ChangeSet, FileChange, VfsPath, locked, path};

impl StagedView {
    /// The folders that would be made, and those that would be removed.
    pub fn folder_changes(&self) -> (Vec<VfsPath>, Vec<VfsPath>) {
        let (mut made, mut removed) = (Vec::new(), Vec::new());
        for (mount, set) in self.layers.iter().map(StagedLayer::changes).enumerate() {
            let outer = |folder: &VfsPath| self.outer(mount, folder);
            made.extend(set.new_folders.iter().map(outer));
            removed.extend(set.removed_folders.iter().map(outer));
        }
        (made, removed)
    }

    /// The diff: each file that would change, with its bytes before and after, sorted by path.
    pub fn changes(&self) -> Vec<FileChange> {
        let mut files = Vec::new();
        for (mount, set) in self.sets() {
            files.extend(set.files.into_iter().map(|file| FileChange {
                path: self.outer(mount, &file.path),
                moved_from: file.moved_from.as_ref().map(|from| self.outer(mount, from)),
                ..file
            }));
        }
        files.sort_by(|a, b| path::tree_order(a.path.as_str(), b.path.as_str()));
        files
    }

    /// Whether applying would change nothing.
    #[doc(hidden)]
    pub fn is_unchanged(&self) -> bool {
        self.sets().iter().all(|(_, set)| set.is_empty())
    }

    /// Each mount's changes, with their modes and times.
    pub(super) fn sets(&self) -> Vec<(usize, ChangeSet)> {
        let mut sets: Vec<_> = self.layers.iter().map(StagedLayer::changes).enumerate().collect();
        let ledger = locked(&self.ledger);
        for (mount, set) in &mut sets {
            let entry = |path: &VfsPath| ledger.entries.get(&self.outer(*mount, path));
            let has_new_mode = |(path, _): &mut (VfsPath, _)| {
                entry(path).is_some_and(|it| it.mode.zip(it.replaced_mode).is_some_and(|(new, old)| new != old & 0o777))
            };
            for (path, bytes) in set.read.extract_if(.., has_new_mode) {
                set.files.push(FileChange { path, before: bytes.clone(), after: bytes, moved_from: None, mode: None });
            }
            set.files.sort_by(|a, b| a.path.as_str().cmp(b.path.as_str()));
            for file in set.files.iter_mut().filter(|file| file.after.is_some()) {
                file.mode = entry(&file.path).and_then(|entry| entry.mode);
            }
        }
        for (path, entry) in ledger.entries.iter().filter(|(path, entry)| entry.is_folder && !ledger.is_scratch(path)) {
            if let Some(((mount, folder), mode)) = self.base.0.mounts.route(path).zip(entry.mode) {
                sets[mount].1.folder_modes.push((folder, mode));
            }
        }
        drop(ledger);
        for (mount, set) in &mut sets {
            set.folder_modes.sort_by(|(a, _), (b, _)| a.as_str().cmp(b.as_str()));
            self.add_attributes(*mount, set);
        }
        sets
    }

    /// The entries of which only the mode or the time would change, sorted by path.
    pub fn attribute_changes(&self) -> Vec<VfsPath> {
        let mut paths = Vec::new();
        for (mount, set) in self.sets() {
            let retouched = set.attributes.iter().filter(|change| !change.is_of_new_entry);
            paths.extend(retouched.map(|change| self.outer(mount, &change.path)));
        }
        paths.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        paths
    }

    /// Adds to the changes of `mount` the modes and times that are to be set after them.
    fn add_attributes(&self, mount: usize, set: &mut ChangeSet) {
        let ledger = locked(&self.ledger);
        let written = set.files.iter().filter(|file| file.after.is_some()).map(|file| &file.path);
        let new: HashSet<VfsPath> = written.chain(&set.new_folders).cloned().collect();
        for (path, own) in ledger.attributes.iter().filter(|(path, _)| !ledger.is_scratch(path)) {
            let Some((_, path)) = self.base.0.mounts.route(path).filter(|(other, _)| *other == mount) else { continue };
            let is_of_new_entry = new.contains(&path);
            let modified = match own.modified {
                Some(Modified::Chosen(time)) => Some(time),
                Some(Modified::Carried(time)) if is_of_new_entry => Some(time),
                _ => None,
            };
            if own.mode.is_some() || modified.is_some() {
                set.attributes.push(AttributeChange { path, mode: own.mode, modified, is_of_new_entry });
            }
        }
        // A folder comes after what it holds, since its new mode may shut its owner out.
        set.attributes.sort_by(|a, b| b.path.as_str().cmp(a.path.as_str()));

        // A file that is to be private must be so from its first byte.
        for file in set.files.iter_mut().filter(|file| file.after.is_some()) {
            let own = ledger.attributes.get(&self.outer(mount, &file.path));
            if let Some(mode) = own.and_then(|own| own.mode) {
                file.mode = Some(mode & 0o777 | OWNER_MAY_WRITE);
            }
        }
    }
}
