//! The copy-on-write layer over one backend.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, Mutex};

use super::room::Room;
use super::state::{LayerState, StagedNode};
use crate::backend::{self, Resolved, Select, Spelling, Vfs, VfsAccess, if_found};
use crate::path::{self, ancestors};
use crate::{
    Caller, ChangeSet, DirEntry, Error, ErrorCode, ExecId, FileType, Found, Result, Stat, Step, VfsPath, Written,
    locked,
};

#[derive(Clone)]
pub(super) struct StagedLayer {
    base: Arc<dyn Vfs>,
    staged: Arc<Mutex<LayerState>>,
}

/// An entry, with its bytes if it is a file.
type Loaded = (VfsPath, Option<Arc<[u8]>>);

impl StagedLayer {
    pub(super) fn new(base: Arc<dyn Vfs>, room: Arc<Room>) -> Self {
        Self { base, staged: Arc::new(Mutex::new(LayerState::new(room))) }
    }

    pub(super) fn changes(&self) -> ChangeSet {
        locked(&self.staged).changes()
    }
}

impl Vfs for StagedLayer {
    fn acquire(&self, caller: &Caller) -> Result<Box<dyn VfsAccess>> {
        Ok(Box::new(LayerAccess { base: self.base.acquire(caller)?, staged: Arc::clone(&self.staged) }))
    }

    fn release(&self, id: ExecId) {
        self.base.release(id);
    }

    fn host_root(&self) -> Option<&std::path::Path> {
        self.base.host_root()
    }

    fn locate(&self, path: &std::path::Path, follow_last: bool) -> Option<String> {
        self.base.locate(path, follow_last)
    }
}

/// One caller's session with a layer. The lock is never held while the base is called; claims keep concurrent
/// callers apart.
struct LayerAccess {
    base: Box<dyn VfsAccess>,
    staged: Arc<Mutex<LayerState>>,
}

impl LayerAccess {
    /// What hides the base at `path`, if anything does.
    fn node(&mut self, path: &VfsPath) -> Result<Option<StagedNode>> {
        let staged = locked(&self.staged);
        let node = staged.node(path.as_str())?;
        if node.is_some() || !staged.has_removals {
            return Ok(node);
        }
        drop(staged);
        // An entry that has been removed must not show through under another spelling.
        let Some(spelling) = self.base.spell(path)? else { return Ok(None) };
        let is_shown = locked(&self.staged).shows_base_entry(&format!("/{}", spelling.stored));
        Ok((!is_shown).then_some(StagedNode::Removed))
    }

    fn set(&self, path: &VfsPath, node: StagedNode) -> Result<()> {
        locked(&self.staged).set(path, node).map(drop)
    }

    /// Refuses a new entry whose name the view has in another spelling.
    fn expect_no_twin(&mut self, path: &VfsPath) -> Result<()> {
        match self.spell(path)? {
            Some(spelling) if spelling.stored != path.relative() => Err(backend::already_exists()),
            _ => Ok(()),
        }
    }

    /// Puts `node` at `path`, and takes every other spelling of that name to it from now on.
    fn make(&mut self, path: &VfsPath, node: StagedNode) -> Result<()> {
        let spelling = self.base.spell(path)?;
        self.set(path, node)?;
        if let Some(spelling) = spelling {
            locked(&self.staged).made_names.insert(spelling.identity, path.name().to_owned());
        }
        Ok(())
    }

    /// The base's file that the file at `path` is a move of, or else that path itself.
    fn origin(&mut self, path: &VfsPath) -> Result<String> {
        match self.node(path)? {
            Some(StagedNode::File { moved_from: Some(first), .. }) => Ok(first),
            _ => Ok(path.to_string()),
        }
    }

    /// Moves `entries` to `places` that are other spellings of their own paths.
    fn respell(&mut self, entries: &[Loaded], places: &[VfsPath]) -> Result<()> {
        for (position, ((old, bytes), new)) in entries.iter().zip(places).enumerate() {
            if let Err(error) = self.respell_entry(old, bytes.clone(), new) {
                // No name may be left in two spellings.
                for (made, (old, _)) in places[..position].iter().zip(entries) {
                    self.set(made, StagedNode::Removed)?;
                    let spelling = self.base.spell(old)?;
                    let names = spelling.map(|spelling| (spelling.identity, old.name().to_owned()));
                    locked(&self.staged).made_names.extend(names);
                }
                return Err(error);
            }
        }
        self.take_away(entries)
    }

    fn respell_entry(&mut self, old: &VfsPath, bytes: Option<Arc<[u8]>>, new: &VfsPath) -> Result<()> {
        let Some(bytes) = bytes else { return self.make(new, StagedNode::Folder) };
        let moved_from = Some(self.origin(old)?);
        locked(&self.staged).see(new, None)?;
        self.make(new, StagedNode::File { bytes, moved_from })
    }

    fn bytes(&mut self, path: &VfsPath) -> Result<Arc<[u8]>> {
        match self.node(path)? {
            Some(StagedNode::File { bytes, .. }) => return Ok(bytes),
            Some(StagedNode::Folder) => return Err(backend::is_a_directory()),
            Some(StagedNode::Removed) => return Err(backend::not_found()),
            None => {}
        }
        if let Some(Some(seen)) = locked(&self.staged).seen.get(path.as_str()) {
            return Ok(Arc::clone(seen));
        }
        let read = self.base.read(path).map(Arc::<[u8]>::from);
        let now = if_found(read.clone())?;
        let first = locked(&self.staged).see(path, now)?;
        first.ok_or_else(|| read.err().unwrap_or_else(backend::not_found))
    }

    fn make_parents(&mut self, path: &VfsPath) -> Result<()> {
        for folder in ancestors(path.as_str()).map(VfsPath::intern) {
            match if_found(self.stat(&folder))? {
                Some(stat) => backend::expect_directory(stat.kind)?,
                None => self.make(&folder, StagedNode::Folder)?,
            }
        }
        Ok(())
    }

    fn put(&mut self, path: &VfsPath, bytes: Arc<[u8]>, moved_from: Option<String>) -> Result<Written> {
        if self.exists(path)? {
            self.bytes(path)?;
        } else {
            self.expect_no_twin(path)?;
        }
        self.base.check_name(path, FileType::File)?;
        self.make_parents(path)?;
        let kept = if let Some(StagedNode::File { moved_from, .. }) = self.node(path)? { moved_from } else { None };
        locked(&self.staged).see(path, None)?;
        self.make(path, StagedNode::File { bytes, moved_from: moved_from.or(kept) })?;
        Ok(Written::default())
    }

    /// `path` and everything below it, parents first, each file with its bytes.
    fn subtree(&mut self, path: &VfsPath) -> Result<Vec<Loaded>> {
        let mut entries = vec![(String::new(), self.stat(path)?.kind)];
        if entries[0].1 == FileType::Directory {
            entries.extend(self.glob(path, &|_, _| Step::Take)?.entries);
        }
        entries.sort();
        let load = |(rest, kind): (String, FileType)| match (path.join(&rest)?, kind) {
            (path, FileType::Directory) => Ok((path, None)),
            (path, FileType::File) => self.bytes(&path).map(|bytes| (path, Some(bytes))),
            _ => {
                let subject = if rest.is_empty() { "it".to_owned() } else { format!("its entry {rest}") };
                let message = format!("{subject} is a link or a special file, which a script cannot move or remove");
                Err(Error::new(ErrorCode::Unsupported, message, "move or remove it outside the script"))
            }
        };
        entries.into_iter().map(load).collect()
    }

    fn take_away(&mut self, entries: &[Loaded]) -> Result<()> {
        let mut staged = locked(&self.staged);
        staged.has_removals = true;
        for (path, bytes) in entries {
            if staged.set(path, StagedNode::Removed)?.is_none() && bytes.is_none() {
                staged.removed_folders.insert(path.to_string());
            }
        }
        Ok(())
    }
}

impl VfsAccess for LayerAccess {
    fn read(&mut self, path: &VfsPath) -> Result<Vec<u8>> {
        self.bytes(path).map(|bytes| bytes.to_vec())
    }

    fn write(&mut self, path: &VfsPath, bytes: &[u8]) -> Result<Written> {
        self.put(path, bytes.into(), None)
    }

    fn append(&mut self, path: &VfsPath, bytes: &[u8]) -> Result<Written> {
        let before = if_found(self.bytes(path))?.unwrap_or_default();
        self.put(path, [&before, bytes].concat().into(), None)
    }

    fn remove(&mut self, path: &VfsPath, recursive: bool) -> Result<()> {
        if !recursive && self.stat(path)?.kind == FileType::Directory && !self.list(path)?.is_empty() {
            return Err(backend::directory_not_empty());
        }
        self.subtree(path).and_then(|entries| self.take_away(&entries))
    }

    fn exists(&mut self, path: &VfsPath) -> Result<bool> {
        match if_found(self.node(path))? {
            Some(None) if self.base.exists(path)? => Ok(true),
            Some(None) => locked(&self.staged).see(path, None).map(|_| false),
            node => Ok(node.flatten().is_some_and(|node| node.stat().is_some())),
        }
    }

    fn glob(&mut self, root: &VfsPath, select: Select<'_>) -> Result<Found> {
        let is_untouched = locked(&self.staged).nodes.is_empty();
        if is_untouched { self.base.glob(root, select) } else { backend::walk(self, root, select) }
    }

    fn list(&mut self, path: &VfsPath) -> Result<Vec<DirEntry>> {
        let own = match self.node(path)? {
            None => self.base.list(path)?,
            Some(node) => {
                backend::expect_directory(node.stat().ok_or_else(backend::not_found)?.kind).map(|()| Vec::new())?
            }
        };
        let mut entries: BTreeMap<String, Option<Stat>> = own.into_iter().map(|it| (it.name, Some(it.stat))).collect();
        let staged = locked(&self.staged);
        let after = staged.nodes.range::<str, _>((Bound::Excluded(path.as_str()), Bound::Unbounded));
        for (other, node) in after.take_while(|(other, _)| other.starts_with(path.as_str())) {
            let name = path::below(other, path.as_str()).filter(|rest| !rest.contains('/'));
            entries.extend(name.map(|name| (name.to_owned(), node.stat())));
        }
        Ok(entries.into_iter().filter_map(|(name, stat)| Some(DirEntry::new(name, stat?))).collect())
    }

    fn stat(&mut self, path: &VfsPath) -> Result<Stat> {
        match self.node(path)? {
            Some(StagedNode::File { bytes, .. }) => {
                // A file that is replaced keeps its mode.
                let replaces = locked(&self.staged).seen.get(path.as_str()).is_some_and(Option::is_some);
                let old = replaces.then(|| self.base.stat(path).ok()).flatten();
                Ok(Stat { mode: old.and_then(|old| old.mode), ..Stat::new(FileType::File, bytes.len() as u64) })
            }
            Some(node) => node.stat().ok_or_else(backend::not_found),
            // A caller that has seen a name to be free must not replace what someone else then puts there.
            None => self.base.stat(path).or_else(|error| {
                if error.code() == ErrorCode::NotFound {
                    locked(&self.staged).see(path, None)?;
                }
                Err(error)
            }),
        }
    }

    fn mkdir(&mut self, path: &VfsPath, recursive: bool) -> Result<()> {
        if self.exists(path)? {
            return Err(backend::already_exists());
        } else if !recursive && let Some(parent) = path.parent() {
            self.stat(&parent)?;
        }
        self.expect_no_twin(path)?;
        self.base.check_name(path, FileType::Directory)?;
        self.make_parents(path).and_then(|()| self.make(path, StagedNode::Folder))
    }

    fn rename(&mut self, from: &VfsPath, to: &VfsPath, replace: bool) -> Result<()> {
        let is_respelling = self.spell(to)?.is_some_and(|spelling| spelling.stored == from.relative());
        if !is_respelling {
            backend::expect_free(self.stat(from)?.kind, if_found(self.stat(to))?.map(|stat| stat.kind), replace)?;
        }
        let entries = self.subtree(from)?;
        let places =
            entries.iter().map(|(old, _)| to.join(old.below(from).unwrap_or_default())).collect::<Result<Vec<_>>>()?;
        for ((_, bytes), new) in entries.iter().zip(&places) {
            self.base.check_name(new, if bytes.is_some() { FileType::File } else { FileType::Directory })?;
        }
        if is_respelling {
            return self.respell(&entries, &places);
        }
        for ((old, bytes), new) in entries.iter().zip(&places) {
            let origin = self.origin(old)?;
            match bytes {
                Some(bytes) => self.put(new, Arc::clone(bytes), Some(origin)).map(drop)?,
                None => self.mkdir(new, true)?,
            }
        }
        self.take_away(&entries)
    }

    fn copy(&mut self, from: &VfsPath, to: &VfsPath) -> Result<Written> {
        self.bytes(from).and_then(|bytes| self.put(to, bytes, None))
    }

    fn read_link(&mut self, path: &VfsPath) -> Result<String> {
        self.base.read_link(path)
    }

    /// Links cannot be staged, so the base's are the only ones.
    fn resolve(&mut self, path: &VfsPath, follow_last: bool) -> Result<Resolved> {
        self.base.resolve(path, follow_last)
    }

    fn spell(&mut self, path: &VfsPath) -> Result<Option<Spelling>> {
        let in_base = self.base.spell(path)?;
        Ok(in_base.map(|spelling| locked(&self.staged).respell(path, spelling)))
    }

    fn check_name(&mut self, path: &VfsPath, kind: FileType) -> Result<()> {
        self.base.check_name(path, kind)
    }
}
