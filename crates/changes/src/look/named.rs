//! A look at one path, whose cost does not grow with the project.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use soulfs_host::stored_path;

use super::Looking;
use crate::entry::{self, Entry, is_ordinary, stamp};
use crate::fault::Fallible;

/// Whether walks cover a path.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Coverage {
    /// They do, and this is there now.
    Watched(Option<Entry>),
    /// It is ignored, as part of this outermost path.
    Ignored(PathBuf),
    /// No walk has got there yet, so a file that is made there would only come into view.
    Unwalked,
}

impl Looking<'_> {
    /// `path` as its volume has stored it. The volume is asked only about a path that the history does not know.
    pub(crate) fn spelled(&self, path: &Path) -> Fallible<PathBuf> {
        Ok(if self.journal.known(path)?.is_some() { path.to_owned() } else { self.as_stored(path) })
    }

    pub(super) fn as_stored(&self, path: &Path) -> PathBuf {
        let stored = stored_path(&self.root().join(path));
        stored.strip_prefix(self.root()).unwrap_or(path).to_owned()
    }

    /// Looks at `path`, and at the folders on the way to it, as far as they are watched.
    pub(crate) fn look_at(&mut self, path: &Path) -> Fallible<Coverage> {
        let (mut folder, mut state) = (PathBuf::new(), None);
        for name in path {
            let here = folder.join(name);
            let known = self.journal.known(&here)?;
            if known.is_some_and(|known| known.state.is_none()) {
                return Ok(Coverage::Ignored(here));
            }
            let comes_into_view = known.is_none() && self.journal.is_new_folder(&folder)? == Some(true);
            // What is in a folder that cannot be entered is left to be tried for itself.
            let Ok(meta) = entry::metadata(&self.root().join(&here)) else { return Ok(Coverage::Unwalked) };
            // On a volume that ignores case, it may be another entry's second name. So is a known name after a rename.
            let is_as_known = |meta: &Metadata| known.is_some_and(|known| known.stamp == Some(stamp(meta)));
            let is_other_entry = meta.as_ref().is_some_and(|meta| !is_as_known(meta) && self.as_stored(&here) != here);
            let Some(meta) = meta.filter(|_| !is_other_entry) else {
                known.map_or(Ok(()), |known| self.remove(&here, known))?;
                return Ok(if comes_into_view { Coverage::Unwalked } else { Coverage::Watched(None) });
            };
            let is_ignored = known.is_none() && self.ignoring.first_ignored(&here, meta.is_dir()).is_some();
            if is_ignored || !is_ordinary(&meta) {
                self.ignore(&here)?;
                return Ok(Coverage::Ignored(here));
            }
            self.compare(&here, &meta, known, comes_into_view)?;
            if !meta.is_dir() && here != path {
                return Ok(Coverage::Watched(None));
            }
            if here == path {
                state = self.journal.known(&here)?.and_then(|known| known.state);
            }
            folder = here;
        }
        Ok(Coverage::Watched(state))
    }
}
