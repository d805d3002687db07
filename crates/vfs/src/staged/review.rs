//! What a view did with the base's files, for a caller that decides whether to apply it.

use std::collections::HashMap;
use std::sync::Arc;

use super::StagedView;
use crate::backend::Vfs;
use crate::{Caller, FileType, Result, Step, VfsPath, locked};

type FileBytes = Option<Arc<[u8]>>;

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

    /// Each file that has been seen, with its bytes before and after.
    fn files(&self) -> Vec<(VfsPath, FileBytes, FileBytes)> {
        let mut files = Vec::new();
        for (mount, set) in self.layers.iter().map(super::StagedLayer::changes).enumerate() {
            let outer = |path: &VfsPath| self.outer(mount, path);
            files.extend(set.read.into_iter().map(|(path, bytes)| (outer(&path), bytes.clone(), bytes)));
            files.extend(set.files.into_iter().map(|file| (outer(&file.path), file.before, file.after)));
        }
        files
    }

    /// Each file in scratch space, by its path, with its bytes.
    #[doc(hidden)]
    pub fn scratch_files(&self) -> Result<Vec<(String, Vec<u8>)>> {
        let root = VfsPath::intern("/");
        let mut files = Vec::new();
        for (prefix, memory) in &self.scratch {
            let mut session = memory.acquire(&Caller::new("view".into(), [].into()))?;
            for (path, kind) in session.glob(&root, &|_, _| Step::Take)?.entries {
                if kind == FileType::File {
                    files.push((prefix.join(&path)?.to_string(), session.read(&root.join(&path)?)?));
                }
            }
        }
        files.sort();
        Ok(files)
    }
}
