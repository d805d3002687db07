//! A look: comparing the disk with what the history last saw there, and saving what is new.
//!
//! A path is **watched** if a walk covers it. One that comes into view, as in the first look or when a rule no longer
//! ignores it, is no change: otherwise an undo would remove a file that was always there.

mod head;
mod held;
mod ignoring;
mod named;
mod rows;
mod scan;
mod settle;
mod walk;

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::Instant;

pub(crate) use self::held::Hold;
pub(crate) use self::ignoring::Ignoring;
pub(crate) use self::named::Coverage;
use self::rows::Known;
pub(crate) use self::scan::Scan;
pub(crate) use self::settle::STAGED;
use crate::clock::{self, Nanos};
use crate::entry::{self, Entry, changed_at, settled_stamp, stamp};
use crate::fault::Fallible;
use crate::journal::Journal;
use crate::steps::FileChange;

/// With a deadline, a look also stops after this many new bytes, since writing them out takes time as well.
const HURRIED_BYTES: u64 = 48 << 20;
/// On a slow machine a small change is finished all the same.
const ALWAYS_COMPARED: usize = 200;

/// A difference that has not been credited to anyone yet.
pub(crate) struct Difference {
    pub(crate) change: FileChange,
    /// When it was made, or for a removal, at the latest.
    pub(crate) time: Nanos,
}

/// One look, under the journal's lock.
pub(crate) struct Looking<'a> {
    pub(crate) journal: &'a Journal,
    pub(crate) ignoring: &'a Ignoring,
    pub(crate) deadline: Option<Instant>,
    started: Nanos,
    compared: usize,
    pub(crate) found: Vec<Difference>,
    /// Whether the `HEAD` of any repository has moved since the last walk.
    pub(crate) head_moved: bool,
    /// When its walk began, if it has finished one.
    pub(crate) walked_at: Option<Nanos>,
}

impl<'a> Looking<'a> {
    pub(crate) fn new(journal: &'a Journal, ignoring: &'a Ignoring, deadline: Option<Instant>) -> Self {
        Self {
            journal,
            ignoring,
            deadline,
            started: clock::now(),
            compared: 0,
            found: Vec::new(),
            head_moved: false,
            walked_at: None,
        }
    }

    pub(crate) fn root(&self) -> &'a Path {
        &self.journal.project.root
    }

    fn is_out_of_time(&self) -> bool {
        let has_done_enough = self.journal.bytes_taken.get() > HURRIED_BYTES;
        self.deadline.is_some_and(|end| has_done_enough || (self.compared > ALWAYS_COMPARED && Instant::now() > end))
    }

    /// Brings the row of the watched `path` up to date with `meta`. Gives whether its stamp can be relied on.
    ///
    /// If it `comes_into_view`, its being there is no change.
    fn compare(&mut self, path: &Path, meta: &Metadata, known: Option<Known>, comes_into_view: bool) -> Fallible<bool> {
        if known.is_some_and(|known| known.stamp == Some(stamp(meta))) {
            return Ok(true);
        }
        self.compared += 1;
        let before = known.and_then(|known| known.state);
        let after = self.journal.capture(&self.root().join(path), meta, before.as_ref())?;
        let was_folder = before.is_some_and(|before| before.is_folder());
        if was_folder && !after.is_folder() {
            self.remove_below(path, changed_at(meta))?;
        } else if !was_folder && after.is_folder() {
            self.journal.put_folder(path, None, comes_into_view)?;
        }
        let settled = settled_stamp(meta, self.started);
        let arrived = if comes_into_view { Some(changed_at(meta)) } else { known.and_then(|known| known.arrived) };
        self.journal.put_known(path, Known { state: Some(after), stamp: settled, arrived })?;
        if !comes_into_view {
            self.note(path.to_owned(), before, Some(after), changed_at(meta));
        }
        Ok(settled.is_some())
    }

    /// Notes that the watched `path` is gone, with all below it.
    fn remove(&mut self, path: &Path, known: Known) -> Fallible<()> {
        let time = self.removed_at(path);
        self.remove_below(path, time)?;
        self.note(path.to_owned(), known.state, None, time);
        self.journal.remove_known(path)
    }

    fn remove_below(&mut self, folder: &Path, time: Nanos) -> Fallible<()> {
        for (path, known) in self.journal.known_below(folder)? {
            self.note(path, known.state, None, time);
        }
        self.journal.forget_below(folder)
    }

    /// A removal changes the nearest folder that is left.
    fn removed_at(&self, path: &Path) -> Nanos {
        let absolute = self.root().join(path);
        let folder = absolute.ancestors().skip(1).find_map(|folder| entry::metadata(folder).ok()?);
        folder.as_ref().map_or(self.started, changed_at)
    }

    /// Stops watching `path` and all below it.
    fn ignore(&mut self, path: &Path) -> Fallible<()> {
        self.journal.forget_below(path)?;
        self.journal.put_known(path, Known::IGNORED)
    }

    fn note(&mut self, path: PathBuf, before: Option<Entry>, after: Option<Entry>, time: Nanos) {
        if before != after {
            self.found.push(Difference { change: FileChange { path, before, after }, time });
        }
    }
}
