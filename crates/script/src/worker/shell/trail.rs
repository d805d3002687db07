//! Before it writes or copies, Bashkit follows links itself and passes on only where they lead. The policy must also
//! judge the path as the script gave it, which this works out again from the links that were just read.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// Each link that one operation has followed, with the path that its text names.
#[derive(Clone, Default)]
pub(super) struct Trail(Arc<Mutex<Vec<(PathBuf, PathBuf)>>>);

impl Trail {
    pub(super) fn add(&self, link: &Path, text: &Path) {
        let next = bashkit::normalize_path(&link.parent().unwrap_or(link).join(text));
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push((link.to_owned(), next));
    }

    /// Starts anew, and gives what leads from a path to the spellings that it had on the way.
    pub(super) fn take(&self) -> impl Fn(&Path) -> Vec<PathBuf> + use<> {
        let links = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        move |path| {
            let mut spellings: Vec<PathBuf> = Vec::new();
            for (link, next) in links.iter().rev() {
                let rest = spellings.last().map_or(path, PathBuf::as_path).strip_prefix(next);
                let earlier = rest.ok().map(|rest| link.components().chain(rest.components()).collect());
                spellings.extend(earlier);
            }
            spellings
        }
    }
}
