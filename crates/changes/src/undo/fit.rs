//! Fitting a plan to the disk: its folders, what was not saved, and what is in the way.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::Plan;
use crate::entry::{self, Entry};
use crate::fault::Fallible;
use crate::look::Looking;
use crate::steps::FileChange;
use crate::unseen::some_of;

impl Plan {
    /// Drops what lies outside `folder`, but for the other end of a move.
    pub(super) fn keep_within(&mut self, folder: &Path) {
        let crossing = self.moves.iter().filter(|(from, to)| from.starts_with(folder) || to.starts_with(folder));
        let ends: BTreeSet<_> = crossing.flat_map(|(from, to)| [from, to]).collect();
        let is_kept = |path: &PathBuf| path.starts_with(folder) || ends.contains(path);
        let count = self.changes.len() + self.clashes.len();
        self.changes.retain(|path, _| is_kept(path));
        self.clashes.retain(|path, _| is_kept(path));
        let left = count - self.changes.len() - self.clashes.len();
        if left > 0 {
            self.warnings
                .push(format!("these steps also changed paths outside this folder, which stay as they are: {left}"));
        }
    }

    /// Turns each change that cannot be made into a clash, and makes or keeps the folders that the others need.
    pub(super) fn fit(&mut self, look: &Looking<'_>) -> Fallible<()> {
        // One clash can lead to another, as when a file stays where a folder should come.
        loop {
            let mut found = Vec::new();
            for change in self.changes.values() {
                found.extend(self.obstacle(change, look)?.map(|why| (change.path.clone(), why)));
            }
            for (from, to) in &self.moves {
                let ends = [(from, to), (to, from)];
                let stranded = ends
                    .into_iter()
                    .filter(|(end, other)| self.changes.contains_key(*end) && self.clashes.contains_key(*other));
                found.extend(
                    stranded.map(|(end, other)| (end.clone(), format!("it is the same file as {}", other.display()))),
                );
            }
            if found.is_empty() {
                break;
            }
            for (path, why) in found {
                self.changes.remove(&path);
                self.clashes.insert(path, why);
            }
        }
        self.fit_folders(look)
    }

    fn obstacle(
        &self,
        FileChange { path, before, after }: &FileChange,
        look: &Looking<'_>,
    ) -> Fallible<Option<String>> {
        let changes_bytes = before.map(|it| it.content) != after.map(|it| it.content);
        if changes_bytes && after.is_some_and(|after| after.is_unsaved()) {
            return Ok(Some("its earlier version was too large to be saved, or could not be read".to_owned()));
        }
        if changes_bytes && before.is_some_and(|before| before.is_unsaved()) {
            return Ok(Some("it cannot be saved, so this could not be undone".to_owned()));
        }
        for folder in path.ancestors().skip(1).filter(|folder| *folder != Path::new("")) {
            // Nothing is ever written through a link.
            let is_in_the_way = match self.changes.get(folder) {
                Some(planned) => after.is_some() && planned.after.is_some_and(|planned| !planned.is_folder()),
                None => entry::metadata(&look.root().join(folder))?.is_some_and(|meta| !meta.is_dir()),
            };
            if is_in_the_way {
                return Ok(Some(format!("{} is no longer a folder", folder.display())));
            }
            if self.changes.get(folder).is_some_and(|planned| planned.before.is_none_or(|it| !it.is_folder())) {
                return Ok(None);
            }
        }
        let Some(after) = after else { return Ok(None) };
        if before.is_some_and(|before| before.is_folder()) && !after.is_folder() && !self.empties(path, look)? {
            return Ok(Some("it is a folder now, and holds other files".to_owned()));
        }
        // Something is there that the history does not hold: a pipe, or on some volumes a file with another spelling.
        let is_occupied = before.is_none() && entry::metadata(&look.root().join(path))?.is_some();
        let makes_way = || {
            Ok::<_, crate::fault::Fault>(self.changes.get(&look.spelled(path)?).is_some_and(|it| it.after.is_none()))
        };
        Ok((is_occupied && !makes_way()?).then(|| "something else has taken its place since".to_owned()))
    }

    /// Whether all that `folder` holds is to be removed.
    fn empties(&self, folder: &Path, look: &Looking<'_>) -> Fallible<bool> {
        for entry in fs::read_dir(look.root().join(folder))? {
            let path = folder.join(entry?.file_name());
            let is_removed = match self.changes.get(&path) {
                Some(FileChange { before: Some(before), after: None, .. }) => {
                    !before.is_folder() || self.empties(&path, look)?
                }
                _ => false,
            };
            if !is_removed {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A folder stays while anything is in it, and is made if something is to be.
    fn fit_folders(&mut self, look: &Looking<'_>) -> Fallible<()> {
        let filled = self.changes.values().filter(|change| change.after.is_some());
        let needed: BTreeSet<PathBuf> =
            filled.flat_map(|change| change.path.ancestors().skip(1)).map(Path::to_owned).collect();
        for path in needed.into_iter().filter(|folder| folder != Path::new("")) {
            match self.changes.get_mut(&path) {
                Some(FileChange { before: Some(before), after: None, .. }) if before.is_folder() => {
                    _ = self.changes.remove(&path)
                }
                Some(change) => change.after = change.after.or(Some(Entry::NEW_FOLDER)),
                None if look.root().join(&path).is_dir() => {}
                None => {
                    _ = self
                        .changes
                        .insert(path.clone(), FileChange { path, before: None, after: Some(Entry::NEW_FOLDER) })
                }
            }
        }
        let is_folder_removal =
            |change: &&FileChange| change.after.is_none() && change.before.is_some_and(|it| it.is_folder());
        let removed: Vec<_> =
            self.changes.values().filter(is_folder_removal).map(|change| change.path.clone()).collect();
        for folder in removed {
            if !self.empties(&folder, look)? {
                self.changes.remove(&folder);
                self.warn_of_ignored_in(&folder, look)?;
            }
        }
        Ok(())
    }

    /// Names what is ignored in a folder that was to be removed. No step tells whose it is.
    fn warn_of_ignored_in(&mut self, folder: &Path, look: &Looking<'_>) -> Fallible<()> {
        let mut ignored = BTreeSet::new();
        for entry in fs::read_dir(look.root().join(folder))? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            let is_ignored = look.ignoring.first_ignored(&path, entry.file_type()?.is_dir()).is_some();
            if is_ignored && !self.changes.contains_key(&path) && !self.clashes.contains_key(&path) {
                ignored.insert(path.to_string_lossy().into_owned());
            }
        }
        if !ignored.is_empty() {
            let names = some_of(ignored.into_iter());
            self.warnings.push(format!("{} stays, with what is ignored in it: {names}", folder.display()));
        }
        Ok(())
    }
}
