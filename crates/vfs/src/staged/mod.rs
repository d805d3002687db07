//! The staged view: reads fall through, and changes collect in memory until they are applied or dropped.

mod applying;
mod attributes;
mod changes;
mod layer;
mod ledger;
mod policy;
mod review;
mod room;
mod spelling;
mod state;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use self::layer::StagedLayer;
pub(crate) use self::ledger::Ledger;
use self::policy::Deferring;
pub use self::review::FileUse;
use self::room::Room;
use crate::access::Op;
use crate::claims::Region;
use crate::mounts::Mount;
use crate::namespace::SharedNamespace;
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
    /// One for each of the base's mounts.
    layers: Vec<StagedLayer>,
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
        let mut view = SharedNamespace { claims: Arc::default(), ..SharedNamespace::clone(&base.0) };
        let room = Arc::default();
        let mut layers = Vec::new();
        for mount in &mut view.mounts.table {
            let layer = StagedLayer::new(Arc::clone(&mount.backend), Arc::clone(&room));
            mount.backend = Arc::new(layer.clone());
            layers.push(layer);
        }
        Self {
            base: base.clone(),
            view: base.clone(),
            layers,
            room,
            own: Vec::new(),
            scratch: Vec::new(),
            ledger: Arc::default(),
            deferred: Arc::default(),
            request: (None, None),
        }
        .showing(view)
    }

    /// Makes `view` the namespace that callers get, under a policy that defers its questions.
    fn showing(self, view: SharedNamespace) -> Self {
        let policy = Deferring {
            base: Arc::clone(&self.base.0.policy),
            mounts: view.mounts.clone(),
            own: self.own.clone(),
            deferred: Arc::clone(&self.deferred),
        };
        let prefixes = view.mounts.table.iter().map(|mount| &mount.prefix);
        locked(&self.ledger).mounts = prefixes.map(|prefix| (prefix.clone(), self.own.contains(prefix))).collect();
        let ledger = Some(Arc::clone(&self.ledger));
        Self { view: VfsRef(Arc::new(SharedNamespace { policy: Arc::new(policy), ledger, ..view })), ..self }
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
        let (mut view, prefix) = (SharedNamespace::clone(&self.view.0), VfsPath::new(prefix)?);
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
        let (mut view, alias) = (SharedNamespace::clone(&self.view.0), VfsPath::new(alias)?);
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
            let retouched = set
                .attributes
                .iter()
                .filter(|change| !change.is_of_new_entry)
                .map(|change| (&change.path, Operation::Chmod));
            for (path, operation) in files.chain(made).chain(removed).chain(retouched) {
                match op.target(self.outer(*mount, path).as_str(), operation, false) {
                    Ok(target) => targets.push(target),
                    Err(error) => carry_on(error)?,
                }
            }
        }
        // These include the spellings, through links and aliases, that the changes themselves no longer show.
        let mut deferred: Vec<_> = locked(&self.deferred).drain().collect();
        deferred.sort_by_key(|(path, operation)| (path.clone(), *operation as u8));
        for (path, operation) in deferred {
            access.judge_spellings(&path, &path, operation).or_else(&mut carry_on)?;
        }
        if let Some(question) = question {
            return Err(question);
        }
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
            spelling::join_respelled(set, backend)
                .and_then(|()| backend.check_commit(set))
                .map_err(|error| self.locate(*mount, error, &[]))?;
        }
        Ok(())
    }

    /// The base's path for the one that the backend of `mount` calls `inner`.
    fn outer(&self, mount: usize, inner: &VfsPath) -> VfsPath {
        VfsPath::intern(&path::join(self.base.0.mounts.table[mount].prefix.as_str(), inner.relative()))
    }

    /// That path as replies show it, for an `inner` that a backend has given as text.
    fn shown(&self, mount: usize, inner: &str) -> String {
        let mounts = &self.base.0.mounts;
        mounts.display(path::join(mounts.table[mount].prefix.as_str(), inner.trim_start_matches('/')))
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
