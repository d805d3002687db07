//! A look: comparing the disk with what the history last saw there, and saving what is new.
//!
//! A path is **watched** if a walk covers it. One that comes into view, as in the first look or when a rule no longer
//! ignores it, is no change: otherwise an undo would remove a file that was always there.

mod by_products;
mod head;
mod held;
mod ignoring;
mod listing;
mod named;
mod rows;
mod scan;
mod settle;
mod walk;

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

pub(crate) use self::held::{Hold, Room};
pub(crate) use self::ignoring::Ignoring;
pub(crate) use self::named::Coverage;
use self::rows::Known;
pub(crate) use self::scan::Scan;
pub(crate) use self::settle::STAGED;
use crate::clock::{self, Nanos};
use crate::entry::{self, Entry, Identity, changed_at, is_ordinary, settled_stamp, stamp};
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
    /// The number of the [`Identity`] of what was removed, or else of what is there now.
    pub(crate) identity: Option<i64>,
    /// If another file has come to the path, and has no other name, when that file was made.
    pub(crate) newcomer_born: Option<Nanos>,
}

/// What is at a path, with what tells whether it has moved there.
#[derive(Clone, Copy)]
struct Present {
    state: Entry,
    identity: Identity,
    changed_at: Nanos,
    has_other_names: bool,
}

/// One look, under the journal's lock.
pub(crate) struct Looking<'a> {
    pub(crate) journal: &'a Journal,
    pub(crate) ignoring: &'a Ignoring,
    pub(crate) deadline: Option<Instant>,
    started: Nanos,
    compared: usize,
    pub(crate) found: Vec<Difference>,
    /// The ignored entries that it has found gone, of which no bytes were saved.
    vanished: Vec<PathBuf>,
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
            vanished: Vec::new(),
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
        let present = self.capture(path, meta, before.as_ref())?;
        let after = present.state;
        let was_folder = before.is_some_and(|before| before.is_folder());
        if was_folder && !after.is_folder() {
            self.remove_below(path, changed_at(meta))?;
        } else if !was_folder && after.is_folder() {
            self.journal.put_folder(path, None, comes_into_view)?;
        }
        let settled = settled_stamp(meta, self.started);
        let arrived = if comes_into_view { Some(changed_at(meta)) } else { known.and_then(|known| known.arrived) };
        let identity = Some(present.identity.number);
        self.journal.put_known(path, Known { state: Some(after), stamp: settled, arrived, identity })?;
        if !comes_into_view {
            self.note_present(path.to_owned(), before, known.and_then(|known| known.identity), present);
        }
        Ok(settled.is_some())
    }

    /// Reads and saves what is at `path`. `earlier` was there before.
    fn capture(&self, path: &Path, meta: &Metadata, earlier: Option<&Entry>) -> Fallible<Present> {
        let absolute = self.root().join(path);
        Ok(Present {
            state: self.journal.capture(&absolute, meta, earlier)?,
            identity: Identity::of(&absolute, meta),
            changed_at: changed_at(meta),
            has_other_names: meta.nlink() > 1,
        })
    }

    /// Notes that the watched `path` is gone, with all below it.
    fn remove(&mut self, path: &Path, known: Known) -> Fallible<()> {
        let time = self.removed_at(path);
        self.remove_below(path, time)?;
        self.note_absent(path.to_owned(), known.state, known.identity, time);
        let was_ignored = known.state.is_none() && self.ignoring.first_ignored(path, true).is_some();
        if was_ignored && !self.is_by_product(path, true) {
            self.vanished.push(path.to_owned());
        }
        self.journal.remove_known(path)
    }

    fn remove_below(&mut self, folder: &Path, time: Nanos) -> Fallible<()> {
        for (path, known) in self.journal.known_below(folder)? {
            self.note_absent(path, known.state, known.identity, time);
        }
        self.journal.forget_below(folder)
    }

    /// A removal changes the nearest folder that is left.
    fn removed_at(&self, path: &Path) -> Nanos {
        let absolute = self.root().join(path);
        let folder = absolute.ancestors().skip(1).find_map(|folder| entry::metadata(folder).ok()?);
        folder.as_ref().map_or(self.started, changed_at)
    }

    /// Stops watching `path` and all below it. What has happened there since the last look still counts.
    fn ignore(&mut self, path: &Path) -> Fallible<()> {
        let below = self.journal.known_below(path)?.into_iter().map(|(below, _)| below);
        let mut parents_first: Vec<_> = below.chain([path.to_owned()]).collect();
        parents_first.sort_unstable();
        for watched in parents_first {
            // It may have gone with its folder just now.
            let Some(known) = self.journal.known(&watched)?.filter(|known| known.state.is_some()) else { continue };
            // What cannot be looked at is taken to be unchanged.
            let Ok(meta) = entry::metadata(&self.root().join(&watched)) else { continue };
            match meta.filter(is_ordinary) {
                Some(meta) => _ = self.compare(&watched, &meta, Some(known), false)?,
                None => self.remove(&watched, known)?,
            }
        }
        self.journal.forget_below(path)?;
        self.journal.put_known(path, Known::IGNORED)
    }

    /// Notes what is at `path` in place of `before`, which had the identity `earlier`.
    fn note_present(&mut self, path: PathBuf, before: Option<Entry>, earlier: Option<i64>, present: Present) {
        let Present { state, identity, changed_at, has_other_names } = present;
        if before == Some(state) {
            return;
        }
        let is_newcomer = earlier != Some(identity.number) && !state.is_folder() && !has_other_names;
        self.found.push(Difference {
            change: FileChange { path, before, after: Some(state) },
            time: changed_at,
            identity: Some(identity.number),
            newcomer_born: is_newcomer.then_some(identity.born),
        });
    }

    /// Notes that `before`, which had this `identity`, is no longer at `path`.
    fn note_absent(&mut self, path: PathBuf, before: Option<Entry>, identity: Option<i64>, time: Nanos) {
        if before.is_some() {
            let change = FileChange { path, before, after: None };
            self.found.push(Difference { change, time, identity, newcomer_born: None });
        }
    }
}
