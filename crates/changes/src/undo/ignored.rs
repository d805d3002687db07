//! Taking ignored files along when a folder's move is undone. No walk has seen them arrive under their new names.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::Plan;
use crate::entry::Entry;
use crate::fault::Fallible;
use crate::look::{Coverage, Looking, Room};
use crate::steps::FileChange;

impl Plan {
    /// Moves what is ignored in `folder` back to `origin`, if the plan leaves no such folder there.
    pub(super) fn take_along(
        &mut self,
        look: &mut Looking<'_>,
        room: &mut Room,
        origin: &Path,
        folder: &Path,
    ) -> Fallible<()> {
        let now = look.current(folder)?;
        let stays = self.changes.get(folder).map_or(now.is_some(), |change| change.after.is_some());
        if stays {
            return Ok(());
        }
        let mut inside = Vec::new();
        if now.is_some_and(|entry| entry.is_folder()) {
            for entry in fs::read_dir(look.root().join(folder))? {
                inside.push(folder.join(entry?.file_name()));
            }
        }
        let mut ignored = BTreeMap::new();
        for path in inside {
            if !matches!(look.look_at(&path)?, Coverage::Ignored(_)) {
                continue;
            }
            match look.capture_all(room, &path)? {
                Some(entries) => ignored.extend(entries.into_iter().map(|(path, now)| (path, Some(now)))),
                // A tool makes it again. That it stays is told with its folder.
                None if look.is_by_product(&path, true) => {}
                None => {
                    let why = format!("it is ignored, and too large to be taken back to {}; move it", origin.display());
                    self.clashes.insert(path, why);
                }
            }
        }
        // What a later step has removed or moved on from there is brought back under its old name too.
        let planned = self.changes.range(folder.to_owned()..).take_while(|(path, _)| path.starts_with(folder));
        for (path, change) in planned.filter(|(_, change)| change.before.is_none()) {
            let outermost = look.ignoring.first_ignored(path, change.after.is_some_and(|after| after.is_folder()));
            if outermost.is_some_and(|outermost| outermost.parent() == Some(folder)) {
                ignored.insert(path.clone(), None);
            }
        }
        for (path, now) in ignored {
            let Ok(inside) = path.strip_prefix(folder) else { continue };
            self.move_back(look, origin.join(inside), path, now)?;
        }
        Ok(())
    }

    /// Plans that what is `now` at `path` goes to `origin`, less what the chosen steps have done to it at `path`.
    fn move_back(
        &mut self,
        look: &mut Looking<'_>,
        origin: PathBuf,
        path: PathBuf,
        now: Option<Entry>,
    ) -> Fallible<()> {
        let wanted = self.changes.get(&path).map_or(now, |change| change.after);
        if wanted.is_none() || self.clashes.contains_key(&path) {
            return Ok(());
        }
        match look.current(&origin)? {
            None => {
                _ = self
                    .changes
                    .insert(origin.clone(), FileChange { path: origin.clone(), before: None, after: wanted })
            }
            // It is back already, as when the undo is repeated.
            there if there == wanted => _ = self.changes.remove(&origin),
            Some(_) => {
                self.changes.remove(&origin);
                self.clashes.insert(origin.clone(), "something else has taken its place since".to_owned());
            }
        }
        self.changes.remove(&path);
        if now.is_some() {
            self.changes.insert(path.clone(), FileChange { path: path.clone(), before: now, after: None });
        } else {
            // A file that was to come back to `path` now goes further.
            for (earlier_origin, _) in self.moves.iter_mut().filter(|(from, _)| *from == path) {
                earlier_origin.clone_from(&origin);
            }
        }
        self.moves.push((origin, path));
        Ok(())
    }
}
