//! The memory backend: deterministic, since it has no times and no modes, and capped in size.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, PoisonError, RwLock};

use crate::backend::{self, Modify, Select, Vfs, VfsAccess, if_found};
use crate::{Caller, DirEntry, Error, ErrorCode, FileType, Found, Result, Stat, Update, VfsPath, Written};

const DEFAULT_CAP: usize = 256 << 20;
/// What an entry costs besides its bytes and its path, so that empty files count too.
const ENTRY_BYTES: usize = 128;
const SLOTS: usize = 8;

/// Files in memory. Clones share them.
#[derive(Clone)]
pub struct Memory(Arc<[Slot; SLOTS]>);

/// Each caller reads through one slot, so that readers share no lock. A writer takes every slot.
#[repr(align(128))]
struct Slot(RwLock<Arc<MemoryTree>>);

#[derive(Clone, Default)]
struct MemoryTree {
    nodes: HashMap<VfsPath, MemoryNode>,
    used: usize,
    cap: usize,
}

#[derive(Clone)]
enum MemoryNode {
    File(Vec<u8>),
    Folder(BTreeSet<String>),
}

impl Memory {
    /// Empty, and capped at 256 MiB.
    pub fn new() -> Self {
        Self::with_cap(DEFAULT_CAP)
    }

    /// Empty. A write that would take it past `cap` bytes is `limit_exceeded`; each entry counts its path and 128 more.
    pub fn with_cap(cap: usize) -> Self {
        let nodes = HashMap::from([(VfsPath::intern("/"), MemoryNode::Folder(BTreeSet::new()))]);
        let tree = Arc::new(MemoryTree { nodes, used: 0, cap });
        Self(Arc::new(std::array::from_fn(|_| Slot(RwLock::new(Arc::clone(&tree))))))
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self::new()
    }
}

impl Vfs for Memory {
    fn acquire(&self, caller: &Caller) -> Result<Box<dyn VfsAccess>> {
        Ok(Box::new(MemoryAccess { memory: self.clone(), slot: caller.id().0 as usize % SLOTS }))
    }
}

struct MemoryAccess {
    memory: Memory,
    slot: usize,
}

impl MemoryAccess {
    fn look<T>(&self, read: impl FnOnce(&MemoryTree) -> Result<T>) -> Result<T> {
        read(&self.memory.0[self.slot].0.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Changes the tree under every slot's lock. `change` is this file's own code, which checks first and then
    /// cannot fail halfway.
    fn change<T>(&self, change: impl FnOnce(&mut MemoryTree) -> Result<T>) -> Result<T> {
        let mut slots = self.memory.0.each_ref().map(|slot| slot.0.write().unwrap_or_else(PoisonError::into_inner));
        let mut tree = Arc::clone(&slots[0]);
        // With the slots emptied the tree has one owner, so it is changed in place and not copied.
        let nothing = Arc::<MemoryTree>::default();
        for slot in &mut slots {
            **slot = Arc::clone(&nothing);
        }
        let result = change(Arc::make_mut(&mut tree));
        for slot in &mut slots {
            **slot = Arc::clone(&tree);
        }
        result
    }
}

impl MemoryNode {
    fn stat(&self) -> Stat {
        match self {
            Self::File(bytes) => Stat::new(FileType::File, bytes.len() as u64),
            Self::Folder(_) => Stat::new(FileType::Directory, 0),
        }
    }
}

fn cost(path: &VfsPath, size: u64) -> usize {
    ENTRY_BYTES + path.as_str().len() + size as usize
}

impl MemoryTree {
    fn node(&self, path: &VfsPath) -> Result<&MemoryNode> {
        self.nodes.get(path).ok_or_else(|| self.missing_parents(path).err().unwrap_or_else(backend::not_found))
    }

    fn file(&self, path: &VfsPath) -> Result<&[u8]> {
        match self.node(path)? {
            MemoryNode::File(bytes) => Ok(bytes),
            MemoryNode::Folder(_) => Err(backend::is_a_directory()),
        }
    }

    /// The folders to make for `path`, innermost first.
    fn missing_parents(&self, path: &VfsPath) -> Result<Vec<VfsPath>> {
        let mut missing = Vec::new();
        for parent in std::iter::successors(path.parent(), VfsPath::parent) {
            match self.nodes.get(&parent) {
                Some(MemoryNode::Folder(_)) => break,
                Some(MemoryNode::File(_)) => return Err(backend::not_a_directory()),
                None => missing.push(parent),
            }
        }
        Ok(missing)
    }

    /// Makes the parents of `path`, if they and `more` bytes fit.
    fn make_room(&mut self, path: &VfsPath, more: usize) -> Result<()> {
        let parents = self.missing_parents(path)?;
        if self.used + more + parents.iter().map(|parent| cost(parent, 0)).sum::<usize>() > self.cap {
            let message = format!("this would take the memory mount past its {} bytes", self.cap);
            return Err(Error::new(ErrorCode::LimitExceeded, message, "remove files that are no longer needed"));
        }
        for parent in parents.into_iter().rev() {
            self.insert(parent, MemoryNode::Folder(BTreeSet::new()));
        }
        Ok(())
    }

    fn insert(&mut self, path: VfsPath, node: MemoryNode) {
        if let Some(MemoryNode::Folder(names)) = path.parent().and_then(|parent| self.nodes.get_mut(&parent)) {
            names.insert(path.name().to_owned());
        }
        self.used += cost(&path, node.stat().size);
        self.used -= self.nodes.insert(path.clone(), node).map_or(0, |old| cost(&path, old.stat().size));
    }

    fn write(&mut self, path: &VfsPath, bytes: Vec<u8>) -> Result<Written> {
        let old = if_found(self.file(path))?.map_or(0, |old| cost(path, old.len() as u64));
        self.make_room(path, cost(path, bytes.len() as u64).saturating_sub(old))?;
        self.insert(path.clone(), MemoryNode::File(bytes));
        Ok(Written::default())
    }

    /// `path` and everything below it, parents first.
    fn subtree(&self, path: &VfsPath) -> Result<Vec<VfsPath>> {
        let (mut paths, mut next) = (vec![path.clone()], 0);
        while let Some(path) = paths.get(next).cloned() {
            if let MemoryNode::Folder(names) = self.node(&path)? {
                paths.extend(names.iter().map(|name| path.join(name)).collect::<Result<Vec<_>>>()?);
            }
            next += 1;
        }
        Ok(paths)
    }

    fn take(&mut self, path: &VfsPath) -> Option<MemoryNode> {
        if let Some(MemoryNode::Folder(names)) = path.parent().and_then(|parent| self.nodes.get_mut(&parent)) {
            names.remove(path.name());
        }
        self.nodes.remove(path).inspect(|node| self.used -= cost(path, node.stat().size))
    }
}

impl VfsAccess for MemoryAccess {
    fn read(&mut self, path: &VfsPath) -> Result<Vec<u8>> {
        self.look(|tree| tree.file(path).map(<[u8]>::to_vec))
    }

    fn write(&mut self, path: &VfsPath, bytes: &[u8]) -> Result<Written> {
        self.change(|tree| tree.write(path, bytes.to_vec()))
    }

    fn append(&mut self, path: &VfsPath, bytes: &[u8]) -> Result<Written> {
        self.change(|tree| {
            if if_found(tree.file(path))?.is_none() {
                return tree.write(path, bytes.to_vec());
            }
            tree.make_room(path, bytes.len())?;
            if let Some(MemoryNode::File(file)) = tree.nodes.get_mut(path) {
                file.extend_from_slice(bytes);
                tree.used += bytes.len();
            }
            Ok(Written::default())
        })
    }

    /// `modify` is the caller's code and may panic, so it runs without the locks, and again if the file has moved on.
    fn update(&mut self, path: &VfsPath, modify: Modify<'_>) -> Result<Written> {
        loop {
            let before = backend::read_for_update(self, path)?;
            let update = modify(before.as_deref())?;
            let applied = self.change(|tree| match update {
                _ if if_found(tree.file(path))? != before.as_deref() => Ok(false),
                Update::Write(bytes) => tree.write(path, bytes).map(|_| true),
                Update::Remove => Ok(tree.take(path).is_some() || before.is_none()),
                Update::Keep => Ok(true),
            })?;
            if applied {
                return Ok(Written::default());
            }
        }
    }

    fn remove(&mut self, path: &VfsPath, recursive: bool) -> Result<()> {
        self.change(|tree| {
            let paths = tree.subtree(path)?;
            if paths.len() > 1 && !recursive {
                return Err(backend::directory_not_empty());
            }
            for path in &paths {
                tree.take(path);
            }
            Ok(())
        })
    }

    fn exists(&mut self, path: &VfsPath) -> Result<bool> {
        self.look(|tree| Ok(tree.nodes.contains_key(path)))
    }

    fn glob(&mut self, root: &VfsPath, select: Select<'_>) -> Result<Found> {
        backend::walk(self, root, select)
    }

    fn list(&mut self, path: &VfsPath) -> Result<Vec<DirEntry>> {
        self.look(|tree| match tree.node(path)? {
            MemoryNode::Folder(names) => {
                names.iter().map(|it| Ok(DirEntry::new(it, tree.node(&path.join(it)?)?.stat()))).collect()
            }
            MemoryNode::File(_) => Err(backend::not_a_directory()),
        })
    }

    fn stat(&mut self, path: &VfsPath) -> Result<Stat> {
        self.look(|tree| tree.node(path).map(MemoryNode::stat))
    }

    fn mkdir(&mut self, path: &VfsPath, recursive: bool) -> Result<()> {
        self.change(|tree| {
            if tree.nodes.contains_key(path) {
                return Err(backend::already_exists());
            } else if !recursive && !tree.missing_parents(path)?.is_empty() {
                return Err(backend::not_found());
            }
            tree.make_room(path, cost(path, 0)).map(|()| tree.insert(path.clone(), MemoryNode::Folder(BTreeSet::new())))
        })
    }

    fn rename(&mut self, from: &VfsPath, to: &VfsPath, replace: bool) -> Result<()> {
        self.change(|tree| {
            backend::expect_free(tree.node(from)?.stat().kind, tree.nodes.get(to).map(|it| it.stat().kind), replace)?;
            let moves = tree
                .subtree(from)?
                .into_iter()
                .map(|old| Ok((to.join(old.below(from).unwrap_or_default())?, old)))
                .collect::<Result<Vec<_>>>()?;
            tree.make_room(to, moves.len() * to.as_str().len().saturating_sub(from.as_str().len()))?;
            for (new, old) in moves {
                if let Some(node) = tree.take(&old) {
                    tree.insert(new, node);
                }
            }
            Ok(())
        })
    }

    fn copy(&mut self, from: &VfsPath, to: &VfsPath) -> Result<Written> {
        self.change(|tree| tree.write(to, tree.file(from)?.to_vec()))
    }

    fn commits_in_phases(&self) -> bool {
        true
    }
}
