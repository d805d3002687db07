//! Settling an undo. Its step is stored before any file is touched, and afterwards keeps only what really happened.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use super::Looking;
use crate::fault::Fallible;
use crate::journal::key;
use crate::steps::FileChange;

/// How the name of a file starts that an undo has made and not yet put in place.
pub(crate) const STAGED: &str = ".soulfs-undo-";
/// The fact that holds the step of the undo that is under way.
const UNDOING: &str = "undoing";

impl Looking<'_> {
    /// Notes, durably, that the changes of `step` are about to be made.
    pub(crate) fn announce_undo(&self, step: i64) -> Fallible<()> {
        self.journal.set_fact(UNDOING, &step)?;
        self.journal.commit_durably()
    }

    /// Compares the disk with the undo that was announced last, if that has not been done.
    pub(crate) fn settle_undo(&mut self) -> Fallible<()> {
        let Some(step) = self.journal.fact::<Option<i64>>(UNDOING)? else { return Ok(()) };
        let planned = self.journal.net_changes(step)?;
        let mut made = HashSet::new();
        for change in &planned {
            if self.current(&change.path)? == change.after {
                made.insert(&change.path);
            } else {
                self.journal.run("DELETE FROM changes WHERE step = ? AND path = ?", (step, key(&change.path)))?;
            }
        }
        self.found.retain(|found| !made.contains(&found.change.path));
        if made.len() < planned.len() {
            self.remove_staged(&planned);
        }
        if made.is_empty() {
            self.journal.run("DELETE FROM steps WHERE id = ?", [step])?;
        }
        self.journal.run("DELETE FROM facts WHERE name = ?", [UNDOING])
    }

    /// One that cannot be removed is only clutter.
    fn remove_staged(&self, planned: &[FileChange]) {
        let folders: BTreeSet<&Path> = planned.iter().flat_map(|change| change.path.ancestors().skip(1)).collect();
        for entry in folders.into_iter().filter_map(|folder| fs::read_dir(self.root().join(folder)).ok()).flatten() {
            if let Some(staged) =
                entry.ok().filter(|it| it.file_name().as_encoded_bytes().starts_with(STAGED.as_bytes()))
            {
                let _ = fs::remove_file(staged.path());
            }
        }
    }
}
