//! What a view did with the base's files, for a caller that decides whether to apply it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::StagedView;
use crate::backend::Vfs;
use crate::{Caller, Error, ErrorCode, FileType, Result, Step, VfsPath, locked};

type Bytes = Option<Arc<[u8]>>;

/// One file of the base that a view has looked at or changed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileUse {
    /// Its path, as replies show it.
    pub path: String,
    /// Its bytes in the base; `None` if it is absent.
    pub before: Option<Arc<[u8]>>,
    /// Its bytes in the view, likewise.
    pub after: Option<Arc<[u8]>>,
    /// Whether the caller has read it. Moving, copying, appending and anchor edits are no reads.
    pub is_read: bool,
    /// Whether it is replaced or removed without having been read.
    pub is_discarded: bool,
    /// Where it is now, if it has moved to another of the base's paths.
    pub moved_to: Option<String>,
}

impl StagedView {
    /// Each file of the base that has been looked at or changed.
    #[doc(hidden)]
    pub fn uses(&self) -> Vec<FileUse> {
        let (files, ledger) = (self.files(), locked(&self.ledger));
        let moved = ledger.entries.iter().filter(|(path, entry)| !entry.is_copy && !ledger.is_scratch(path));
        let places: HashMap<_, _> = moved.filter_map(|(path, entry)| Some((entry.origin.as_ref()?, path))).collect();
        let shown = |path: &VfsPath| self.base.0.mounts.display(path.to_string());
        let used = files.into_iter().map(|(path, before, after)| FileUse {
            is_read: ledger.read.contains(&path),
            is_discarded: before != after && ledger.discarded.contains(&path) && !ledger.read.contains(&path),
            moved_to: places.get(&path).filter(|to| before.is_some() && ***to != path).map(|to| shown(to)),
            path: shown(&path),
            before,
            after,
        });
        used.collect()
    }

    /// Fails if applying would leave a file of the base only in scratch space, which is then dropped.
    #[doc(hidden)]
    pub fn check_nothing_stranded(&self) -> Result<()> {
        let (files, ledger) = (self.files(), locked(&self.ledger));
        let origins = |in_scratch: bool| {
            let entries = ledger.entries.iter().map(|(path, entry)| (path, entry, ledger.is_scratch(path)));
            entries
                .filter(move |it| it.2 == in_scratch)
                .filter_map(|(path, it, _)| Some((it.origin.as_ref()?, path, it)))
        };
        let still_mounted: HashSet<_> = origins(false).map(|(origin, ..)| origin).collect();
        let mut lost: Vec<_> = files
            .iter()
            .filter(|(path, before, after)| before != after && !still_mounted.contains(path))
            .filter_map(|(path, before, after)| Some((path, before.as_deref()?, after.is_none())))
            .filter(|(path, ..)| ledger.entries.contains_key(path))
            .collect();
        if lost.is_empty() {
            return Ok(());
        }
        let mut in_scratch: Vec<_> = origins(true).collect();
        in_scratch.sort_by_key(|(_, path, entry)| std::cmp::Reverse((entry.is_copy, path.as_str())));
        let in_scratch: HashMap<_, _> = in_scratch.into_iter().map(|(from, at, it)| (from, (at, it.is_copy))).collect();
        let by_bytes = self.scratch_files()?;
        let place = |(path, bytes, is_removed): &(&VfsPath, &[u8], bool)| match in_scratch.get(path) {
            // A copy of a file that stays, however changed, is only a working copy.
            Some((at, is_copy)) => (*is_removed || !is_copy).then_some(*at),
            None => by_bytes.get(*bytes).filter(|_| *is_removed && !bytes.is_empty() && ledger.read.contains(path)),
        };
        lost.retain(|file| place(file).is_some());
        let is_kept = |bytes: &[u8]| files.iter().any(|(_, _, after)| after.as_deref() == Some(bytes));
        let Some((path, at)) = lost.iter().find(|file| !is_kept(file.1)).and_then(|it| Some((it.0, place(it)?))) else {
            return Ok(());
        };
        let path = self.base.0.mounts.display(path.to_string());
        let message = format!("its only copy would be {at}, in scratch space, which is dropped when the run ends");
        let hint = "nothing was changed; keep it in a mounted folder, or remove that copy too if it is meant to go";
        Err(Error::new(ErrorCode::Unsupported, message, hint).about(&path).with("path", path))
    }

    /// Each file that has been seen, with its bytes before and after.
    fn files(&self) -> Vec<(VfsPath, Bytes, Bytes)> {
        let mut files = Vec::new();
        for (mount, set) in self.layers.iter().map(super::Layer::changes).enumerate() {
            let outer = |path: &VfsPath| VfsPath::intern(&self.outer(mount, path.as_str()));
            files.extend(set.read.into_iter().map(|(path, bytes)| (outer(&path), bytes.clone(), bytes)));
            files.extend(set.files.into_iter().map(|file| (outer(&file.path), file.before, file.after)));
        }
        files
    }

    fn scratch_files(&self) -> Result<HashMap<Vec<u8>, VfsPath>> {
        let (root, mut files) = (VfsPath::intern("/"), HashMap::new());
        for (prefix, memory) in &self.scratch {
            let mut session = memory.acquire(&Caller::new("view".into(), [].into()))?;
            for (path, kind) in session.glob(&root, &|_, _| Step::Take)?.entries {
                if kind == FileType::File {
                    files.insert(session.read(&root.join(&path)?)?, prefix.join(&path)?);
                }
            }
        }
        Ok(files)
    }
}
