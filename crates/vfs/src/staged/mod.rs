//! The staged view: reads fall through, and changes collect in memory until they are applied or dropped.

mod layer;

use std::sync::Arc;

use self::layer::Layer;
use crate::claims::Region;
use crate::handle::Namespace;
use crate::{ChangeSet, Detail, Error, FileChange, Operation, Result, VfsPath, VfsRef, path};

/// A copy-on-write view of a namespace. Dropping it drops its changes.
///
/// A file reads as it did when the view first saw it. Links and modes cannot be changed in a view.
pub struct StagedView {
    base: VfsRef,
    view: VfsRef,
    /// By mount.
    layers: Vec<Layer>,
}

impl StagedView {
    pub(crate) fn new(base: &VfsRef) -> Self {
        let mut view = Namespace { claims: Arc::default(), ..Namespace::clone(&base.0) };
        let layers: Vec<_> = view.mounts.table.iter().map(|mount| Layer::new(Arc::clone(&mount.backend))).collect();
        view.mounts.table.iter_mut().zip(&layers).for_each(|(mount, layer)| mount.backend = Arc::new(layer.clone()));
        Self { base: base.clone(), view: VfsRef(Arc::new(view)), layers }
    }

    /// The view as a namespace, with the base's mounts and policy, and claims of its own.
    pub fn vfs(&self) -> &VfsRef {
        &self.view
    }

    /// The diff: each file that would change, with its bytes before and after, sorted by path.
    pub fn changes(&self) -> Vec<FileChange> {
        let mut files = Vec::new();
        for (mount, layer) in self.layers.iter().enumerate() {
            files.extend(layer.changes().files.into_iter().map(|file| FileChange {
                path: VfsPath::intern(&self.outer(mount, file.path.as_str())),
                moved_from: file.moved_from.as_ref().map(|from| VfsPath::intern(&self.outer(mount, from.as_str()))),
                ..file
            }));
        }
        files.sort_by(|a, b| path::tree_order(a.path.as_str(), b.path.as_str()));
        files
    }

    /// Applies the changes to the base as the caller `name`, in one commit for each mount.
    ///
    /// Nothing is applied if the policy or a claim refuses a change, or, with `stale_write`, if a file that the view
    /// read or replaced has changed underneath it. Should applying then fail, the error's `applied` detail lists
    /// exactly what was applied.
    pub fn apply(self, name: &str) -> Result<()> {
        let mut sets: Vec<(usize, ChangeSet)> = self.layers.iter().map(Layer::changes).enumerate().collect();
        // Mounts that lose files go last, so that a move across mounts removes its source only after the copy.
        sets.sort_by_key(|(_, set)| {
            let removes = |file: &FileChange| file.after.is_none();
            (set.files.iter().any(removes), set.files.iter().all(removes))
        });
        let access = self.base.acquire(name);
        let mut op = access.begin()?;
        let mut targets = Vec::new();
        for (mount, set) in &sets {
            let files = set
                .files
                .iter()
                .map(|it| (&it.path, if it.after.is_some() { Operation::Write } else { Operation::Remove }));
            let made = set.new_folders.iter().map(|folder| (folder, Operation::Mkdir));
            for (path, operation) in
                files.chain(made).chain(set.removed_folders.iter().map(|it| (it, Operation::Remove)))
            {
                targets.push(op.target(&self.outer(*mount, path.as_str()), operation, false)?);
            }
        }
        op.claim(&targets.iter().map(|target| (&**target, Region::Path, true)).collect::<Vec<_>>())?;
        for (mount, set) in sets.iter().filter(|(_, set)| *set != ChangeSet::default()) {
            op.session(*mount)?.check_commit(set).map_err(|error| self.locate(*mount, error, &[]))?;
        }
        let mut applied = Vec::new();
        for (mount, set) in sets.iter().filter(|(_, set)| set.paths().next().is_some()) {
            op.session(*mount)?.commit(set).map_err(|error| self.locate(*mount, error, &applied))?;
            applied.extend(set.paths().map(|path| self.shown(*mount, path.as_str())));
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
