//! The staged view: reads fall through, and changes collect in memory until they are applied or dropped.

mod applying;
mod attributes;
mod layer;
mod ledger;
mod policy;
mod review;
mod room;
mod spelling;
mod state;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use self::layer::Layer;
pub(crate) use self::ledger::Ledger;
use self::policy::Deferring;
pub use self::review::FileUse;
use self::room::Room;
use crate::access::Op;
use crate::claims::Region;
use crate::handle::Namespace;
use crate::mounts::Mount;
use crate::{
    ChangeSet, Detail, Error, ErrorCode, FileChange, Memory, Operation, Result, VfsPath, VfsRef, locked, path,
};

/// A copy-on-write view of a namespace. Dropping it drops its changes.
///
/// A file reads as it did when the view first saw it. Links cannot be changed in a view. A change that the policy
/// would ask about is let through, and asked about by [`apply`](Self::apply).
pub struct StagedView {
    base: VfsRef,
    view: VfsRef,
    /// By the base's mounts.
    layers: Vec<Layer>,
    room: Arc<Room>,
    /// The mounts and aliases that only the view has.
    own: Vec<VfsPath>,
    scratch: Vec<(VfsPath, Memory)>,
    ledger: Arc<Mutex<Ledger>>,
    deferred: Arc<Mutex<HashSet<(String, Operation)>>>,
    request: (Option<String>, Option<String>),
}

impl StagedView {
    pub(crate) fn new(base: &VfsRef) -> Self {
        let (mut view, room) = (Namespace { claims: Arc::default(), ..Namespace::clone(&base.0) }, Arc::default());
        let layer = |mount: &Mount| Layer::new(Arc::clone(&mount.backend), Arc::clone(&room));
        let layers: Vec<_> = view.mounts.table.iter().map(layer).collect();
        view.mounts.table.iter_mut().zip(&layers).for_each(|(mount, layer)| mount.backend = Arc::new(layer.clone()));
        let (own, scratch, ledger, deferred, request) = Default::default();
        Self { base: base.clone(), view: base.clone(), layers, room, own, scratch, ledger, deferred, request }
            .showing(view)
    }

    fn showing(self, view: Namespace) -> Self {
        let policy = Deferring {
            base: Arc::clone(&self.base.0.policy),
            mounts: view.mounts.clone(),
            own: self.own.clone(),
            deferred: Arc::clone(&self.deferred),
        };
        let prefixes = view.mounts.table.iter().map(|mount| &mount.prefix);
        locked(&self.ledger).mounts = prefixes.map(|prefix| (prefix.clone(), self.own.contains(prefix))).collect();
        let ledger = Some(Arc::clone(&self.ledger));
        Self { view: VfsRef(Arc::new(Namespace { policy: Arc::new(policy), ledger, ..view })), ..self }
    }

    /// Holds at most `bytes` of the files that it has read and written. More is `limit_exceeded`.
    #[must_use]
    pub fn with_cap(self, bytes: usize) -> Self {
        self.room.set_cap(bytes as u64);
        self
    }

    /// Mounts `memory` at `prefix`, unless a mount has that very name. What is mounted below it stays visible.
    ///
    /// Its files are never applied, and the policy is not asked about them.
    pub fn with_scratch(mut self, prefix: &str, memory: Memory) -> Result<Self> {
        let (mut view, prefix) = (Namespace::clone(&self.view.0), VfsPath::new(prefix)?);
        let mount =
            Mount { prefix: prefix.clone(), backend: Arc::new(memory.clone()), read_only: false, is_scratch: true };
        if view.mounts.unalias(&prefix)? == prefix && view.mounts.add(mount).is_ok() {
            self.own.push(prefix.clone());
            self.scratch.push((prefix, memory));
        }
        Ok(self.showing(view))
    }

    /// Makes `alias` another spelling of the folder `real`. The policy is asked only about the real one.
    pub fn with_alias(mut self, alias: &str, real: &str) -> Result<Self> {
        let (mut view, alias) = (Namespace::clone(&self.view.0), VfsPath::new(alias)?);
        let real = view.mounts.unalias(&VfsPath::intern(&view.mounts.parse(real)?))?;
        if self.base.0.mounts.route(&real).is_none() {
            return Err(self.base.0.mounts.outside("it is").about(&real));
        }
        view.mounts.aliases.insert(0, (alias.clone(), real));
        self.own.push(alias);
        Ok(self.showing(view))
    }

    /// Gives the changes a request id and a message, for the backends that keep history.
    #[must_use]
    pub fn with_request(self, id: &str, message: Option<&str>) -> Self {
        Self { request: (Some(id.to_owned()), message.map(str::to_owned)), ..self }
    }

    /// The view as a namespace, with the base's mounts, and claims of its own.
    pub fn vfs(&self) -> &VfsRef {
        &self.view
    }

    /// The folders that would be made, and those that would be removed.
    pub fn folder_changes(&self) -> (Vec<VfsPath>, Vec<VfsPath>) {
        let (mut made, mut removed) = (Vec::new(), Vec::new());
        for (mount, set) in self.layers.iter().map(Layer::changes).enumerate() {
            let outer = |folder: &VfsPath| VfsPath::intern(&self.outer(mount, folder.as_str()));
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
                path: VfsPath::intern(&self.outer(mount, file.path.as_str())),
                moved_from: file.moved_from.as_ref().map(|from| VfsPath::intern(&self.outer(mount, from.as_str()))),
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
    fn sets(&self) -> Vec<(usize, ChangeSet)> {
        let mut sets: Vec<_> = self.layers.iter().map(Layer::changes).enumerate().collect();
        let ledger = locked(&self.ledger);
        for (mount, set) in &mut sets {
            let entry = |path: &VfsPath| ledger.entries.get(&VfsPath::intern(&self.outer(*mount, path.as_str())));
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
        sets.iter_mut().for_each(|(_, set)| set.folder_modes.sort_by(|a, b| a.0.as_str().cmp(b.0.as_str())));
        drop(ledger);
        for (mount, set) in &mut sets {
            self.add_attributes(*mount, set);
        }
        sets
    }

    /// Applies the changes to the base as the caller `name`. A backend with a commit of its own gets one commit.
    ///
    /// Nothing is applied if the policy or a claim refuses a change, or, with `stale_write`, if a file that the view
    /// read or replaced has changed underneath it. Should applying then fail, the error's `applied` detail lists
    /// exactly what was applied. The policy is asked about every change, and a denial outweighs a question.
    pub fn apply(self, name: &str) -> Result<()> {
        let mut sets = self.sets();
        // Mounts that lose files go last, so that a move across mounts removes its source only after the copy.
        sets.sort_by_key(|(_, set)| {
            let removes = |file: &FileChange| file.after.is_none();
            (set.files.iter().any(removes), set.files.iter().all(removes))
        });
        let access = self.base.acquire(name);
        let mut op = access.begin()?;
        let (mut targets, mut question) = (Vec::new(), None);
        let mut carry_on = |error: Error| match error.code() {
            ErrorCode::ApprovalNeeded => {
                question.get_or_insert(error);
                Ok(())
            }
            _ => Err(error),
        };
        for (mount, set) in &sets {
            let files = set
                .files
                .iter()
                .map(|it| (&it.path, if it.after.is_some() { Operation::Write } else { Operation::Remove }));
            let made = set.new_folders.iter().map(|folder| (folder, Operation::Mkdir));
            let removed = set.removed_folders.iter().map(|folder| (folder, Operation::Remove));
            let retouched = set.attributes.iter().filter(|change| !change.is_of_new_entry);
            let retouched = retouched.map(|change| (&change.path, Operation::Chmod));
            for (path, operation) in files.chain(made).chain(removed).chain(retouched) {
                let target = op.target(&self.outer(*mount, path.as_str()), operation, false);
                target.map(|target| targets.push(target)).or_else(&mut carry_on)?;
            }
        }
        // These include the spellings, through links and aliases, that the changes themselves no longer show.
        let mut deferred: Vec<_> = locked(&self.deferred).drain().collect();
        deferred.sort_by_key(|(path, operation)| (path.clone(), *operation as u8));
        for (path, operation) in deferred {
            access.judge_spellings(&path, &path, operation).or_else(&mut carry_on)?;
        }
        question.map_or(Ok(()), Err)?;
        for (_, set) in sets.iter_mut().filter(|(_, set)| set.paths().next().is_some()) {
            (set.request_id, set.message) = self.request.clone();
        }
        op.claim(&targets.iter().map(|target| (&**target, Region::Path, true)).collect::<Vec<_>>())?;
        self.prepare_commits(&mut op, &mut sets)?;
        self.keep_duplicates_private(&mut op, &mut sets)?;
        self.commit(&mut op, &sets)
    }

    /// Fails as [`apply`](Self::apply) would if a backend refuses the changes. The policy is not asked.
    pub fn rehearse(&self, name: &str) -> Result<()> {
        self.prepare_commits(&mut self.base.acquire(name).begin()?, &mut self.sets())
    }

    /// Puts each mount's changes in the terms of its volume, and has its backend check them.
    fn prepare_commits(&self, op: &mut Op<'_>, sets: &mut [(usize, ChangeSet)]) -> Result<()> {
        for (mount, set) in sets.iter_mut().filter(|(_, set)| *set != ChangeSet::default()) {
            let backend = op.session(*mount)?;
            let checked = spelling::join_respelled(set, backend).and_then(|()| backend.check_commit(set));
            checked.map_err(|error| self.locate(*mount, error, &[]))?;
        }
        Ok(())
    }

    fn outer(&self, mount: usize, inner: &str) -> String {
        path::join(self.base.0.mounts.table[mount].prefix.as_str(), inner.trim_start_matches('/'))
    }

    fn shown(&self, mount: usize, inner: &str) -> String {
        self.base.0.mounts.display(self.outer(mount, inner))
    }

    /// Turns the paths in a backend's error into the caller's.
    fn locate(&self, mount: usize, mut error: Error, applied_before: &[String]) -> Error {
        let shown =
            |detail: &Detail| if let Detail::Text(inner) = detail { Some(self.shown(mount, inner)) } else { None };
        let mut applied = applied_before.to_vec();
        if let Some(Detail::List(paths)) = error.detail("applied") {
            applied.extend(paths.iter().filter_map(shown));
        }
        if let Some(path) = error.detail("path").and_then(shown) {
            error = error.about(&path).with("path", path);
        }
        if !applied.is_empty() {
            error = error.about(format!("after applying {}", applied.join(", ")));
        }
        error.with("applied", applied)
    }
}
