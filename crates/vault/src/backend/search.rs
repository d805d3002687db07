//! Globbing and grepping a vault, whose notes come as a flat list.

use std::collections::HashMap;

use soulfs_vfs::backend::{Matcher, Select};
use soulfs_vfs::{FileType, Found, GrepQuery, GrepResult, Result, VfsPath};

use super::{Mounted, below, glob_below};
use crate::storage::Scope;

/// Puts each folder to a search's `select` once, as a walk would.
struct FolderFilter<'a> {
    select: Select<'a>,
    entered: HashMap<String, bool>,
}

impl FolderFilter<'_> {
    /// Whether a walk would get as far as `path`.
    fn reaches(&mut self, path: &str) -> bool {
        let Some((folder, _)) = path.rsplit_once('/') else { return true };
        self.entered.get(folder).copied().unwrap_or_else(|| {
            let entered = self.reaches(folder) && (self.select)(folder, FileType::Directory).enters();
            self.entered.insert(folder.to_owned(), entered);
            entered
        })
    }
}

impl Mounted {
    pub(super) fn glob(&self, root: &VfsPath, select: Select<'_>) -> Result<Found> {
        let (mut reach, mut found) = (FolderFilter { select, entered: HashMap::new() }, Found::default());
        for (path, stat) in self.tree(root)? {
            let Some(step) = reach.reaches(&path).then(|| select(&path, stat.kind)) else { continue };
            if stat.kind == FileType::Directory {
                reach.entered.insert(path.clone(), step.enters());
            }
            if step.takes() {
                found.entries.push((path, stat.kind));
            }
        }
        Ok(found)
    }

    pub(super) fn grep(
        &self,
        root: &VfsPath,
        query: &GrepQuery,
        matcher: &dyn Matcher,
        select: Select<'_>,
    ) -> Result<GrepResult> {
        let (glob, mut reach) = (glob_below(root), FolderFilter { select, entered: HashMap::new() });
        // Remembered, since `select` counts what it refuses and the second way would ask again.
        let mut refused = std::collections::HashSet::new();
        let mut wanted = |path: &str| {
            let Some(rest) = below(path, root).filter(|rest| !refused.contains(*rest) && reach.reaches(rest)) else {
                return false;
            };
            let is_taken = select(rest, FileType::File).takes();
            if !is_taken {
                refused.insert(rest.to_owned());
            }
            is_taken
        };
        let search = |result: &mut GrepResult, path: &str, bytes: &[u8]| {
            result.search(below(path, root).unwrap_or(path), bytes, matcher, query);
        };
        self.vault.look_at_attached(&self.name);
        if let Some(result) = self.vault.storage.grep_files(&self.name, &glob, &mut wanted, &search)? {
            return Ok(result);
        }
        let snapshot =
            self.vault.fresh_snapshot(&self.name, &Scope { paths: Vec::new(), globs: vec![glob.clone()] })?;
        let mut result = GrepResult::default();
        for entry in snapshot.list(&self.name, &glob)?.iter().filter(|entry| wanted(&entry.path)) {
            if let Some(content) = snapshot.read(&self.name, &entry.path)? {
                search(&mut result, &entry.path, &content.bytes);
            }
        }
        Ok(result)
    }
}
