//! What a layer has seen and changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::room::Room;
use crate::path::ancestors;
use crate::{ChangeSet, FileChange, FileType, Result, Stat, VfsPath, backend};

#[derive(Default)]
pub(super) struct LayerState {
    /// What hides the base. Each entry in a removed folder is removed by itself, and every parent of a live node is a
    /// folder, here or in the base.
    pub(super) nodes: BTreeMap<String, StagedNode>,
    /// Each file of the base as it was first seen, which is what a commit expects to find.
    pub(super) seen: BTreeMap<String, Option<Arc<[u8]>>>,
    /// The base's folders that have been removed, even if something else has their name now.
    pub(super) removed_folders: BTreeSet<String>,
    /// Whether anything has been removed. Until then, no entry of the base is hidden under another spelling.
    pub(super) has_removals: bool,
    /// The name that the view last gave to each [identity](backend::Spelling::identity) that it made.
    pub(super) made_names: HashMap<String, String>,
    room: Arc<Room>,
}

impl LayerState {
    pub(super) fn new(room: Arc<Room>) -> Self {
        Self { room, ..Self::default() }
    }

    /// What hides the base at exactly `path`, if anything does.
    pub(super) fn node(&self, path: &str) -> Result<Option<StagedNode>> {
        let mut is_hidden = false;
        for above in ancestors(path).filter_map(|folder| self.nodes.get(folder)) {
            if matches!(above, StagedNode::File { .. }) {
                return Err(backend::not_a_directory());
            }
            // A staged folder is new or was emptied, so nothing of the base shows through it.
            is_hidden = true;
        }
        Ok(self.nodes.get(path).cloned().or(is_hidden.then_some(StagedNode::Removed)))
    }

    pub(super) fn changes(&self) -> ChangeSet {
        let mut changes = ChangeSet::default();
        let is_removed = |path: &&String| {
            self.seen.get(*path).is_some_and(Option::is_some)
                && !matches!(self.nodes.get(*path), None | Some(StagedNode::File { .. }))
        };
        // A name can be moved away, written anew and moved again, but the base's file moves only once.
        let mut moved = BTreeSet::new();
        for (path, before) in &self.seen {
            let (after, from) = match self.nodes.get(path) {
                None => (before.clone(), None),
                Some(StagedNode::File { bytes, moved_from }) => (Some(Arc::clone(bytes)), moved_from.as_ref()),
                Some(_) => (None, None),
            };
            let moved_from = from
                .filter(|from| before.is_none() && is_removed(from) && moved.insert(*from))
                .map(|from| VfsPath::intern(from));
            match VfsPath::intern(path) {
                path if after == *before => changes.read.push((path, after)),
                path => changes.files.push(FileChange { path, before: before.clone(), after, moved_from, mode: None }),
            }
        }
        let is_folder = |path: &String| matches!(self.nodes.get(path), Some(StagedNode::Folder));
        let made = self.nodes.keys().filter(|path| is_folder(path) && !self.removed_folders.contains(*path));
        changes.new_folders = made.map(|path| VfsPath::intern(path)).collect();
        let removed = self.removed_folders.iter().rev().filter(|path| !is_folder(path));
        changes.removed_folders = removed.map(|path| VfsPath::intern(path)).collect();
        changes
    }

    /// Remembers the base's file unless it has been seen before, and gives it as first seen.
    pub(super) fn see(&mut self, path: &VfsPath, now: Option<Arc<[u8]>>) -> Result<Option<Arc<[u8]>>> {
        if let Some(first) = self.seen.get(path.as_str()) {
            return Ok(first.clone());
        }
        self.room.resize(path, None, now.as_ref().map_or(0, |bytes| bytes.len() as u64))?;
        self.seen.insert(path.to_string(), now.clone());
        Ok(now)
    }

    pub(super) fn set(&mut self, path: &VfsPath, node: StagedNode) -> Result<Option<StagedNode>> {
        let size = |node: &StagedNode| node.stat().map_or(0, |stat| stat.size);
        self.room.resize(path, self.nodes.get(path.as_str()).map(size), size(&node))?;
        Ok(self.nodes.insert(path.to_string(), node))
    }
}

#[derive(Clone)]
pub(super) enum StagedNode {
    File { bytes: Arc<[u8]>, moved_from: Option<String> },
    Folder,
    Removed,
}

impl StagedNode {
    pub(super) fn stat(&self) -> Option<Stat> {
        match self {
            Self::File { bytes, .. } => Some(Stat::new(FileType::File, bytes.len() as u64)),
            Self::Folder => Some(Stat::new(FileType::Directory, 0)),
            Self::Removed => None,
        }
    }
}
