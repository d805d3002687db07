//! What each path would hold had the chosen steps never been.
//!
//! The history is played again from the first of them. Their changes are left out, and each other change is merged in,
//! one at a time: two texts far apart cannot show that a line was removed and a like one written later.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use soulfs_vault::{Revision, diff};
use soulfs_vfs::ErrorCode;

use super::Plan;
use super::only_copies::PutBack;
use crate::entry::{Content, Entry, EntryKind};
use crate::fault::Fallible;
use crate::journal::Journal;
use crate::look::{Looking, Room};
use crate::moves::{Move, folder_moves_among, moves_among};
use crate::steps::{FileChange, Recorded};
use crate::unseen::some_of;

/// What is at a path, if anything.
type State = Option<Entry>;
/// A merge's result, or why there is none.
type Merged = Result<State, String>;

/// One path that a chosen step has changed.
#[derive(Default)]
struct Trail {
    /// What really was there, at the last point for which `wanted` is known.
    actual: State,
    wanted: State,
    /// The earlier pairs of those two. A file that comes back to a version, as after `git stash pop`, is as it was then.
    earlier: Vec<(State, State)>,
    /// Why `wanted` is not known for what came after `actual`.
    clash: Option<String>,
    /// Someone has removed the file since `actual`.
    is_gone: bool,
    /// The last pair before someone else took the chosen changes out.
    taken_out: Option<(State, State)>,
    /// Where a chosen step has moved this file from. Other people's changes to it belong there.
    origin: Option<PathBuf>,
    /// A file that a chosen step has removed, and that this one may or may not be.
    possible_origin: Option<PathBuf>,
    /// A chosen step has brought this file in from a place to which the undo does not put it back.
    is_only_copy: bool,
}

impl Trail {
    fn starting_at(state: State) -> Self {
        Self { actual: state, wanted: state, earlier: vec![(state, state)], ..Self::default() }
    }

    fn reach(&mut self, actual: State, wanted: State) {
        (self.actual, self.wanted, self.clash, self.is_gone) = (actual, wanted, None, false);
        self.earlier.push((actual, wanted));
    }
}

pub(super) struct Replay<'a> {
    journal: &'a Journal,
    trails: BTreeMap<PathBuf, Trail>,
    /// Each move of a folder by the chosen steps, oldest first.
    folder_moves: Vec<(PathBuf, PathBuf)>,
}

impl<'a> Replay<'a> {
    pub(super) fn of(journal: &'a Journal, chosen: &BTreeSet<i64>) -> Fallible<Self> {
        let mut replay = Self { journal, trails: BTreeMap::new(), folder_moves: Vec::new() };
        let changes = chosen.first().map(|first| journal.changes_from(*first)).transpose()?.unwrap_or_default();
        let put_back = PutBack::by_undoing(changes.iter().filter(|recorded| chosen.contains(&recorded.step)));
        for together in changes.chunk_by(|one, other| one.step == other.step) {
            if chosen.contains(&together[0].step) {
                replay.leave_out(together, &put_back)?;
            } else {
                replay.keep(together)?;
            }
        }
        Ok(replay)
    }

    fn leave_out(&mut self, changes: &[Recorded], put_back: &PutBack) -> Fallible<()> {
        let moves = moves_among(self.journal, changes, |_| true)?;
        let is_only_copy = |moved: &&Move<'_>| self.trails.get(&moved.from.path).is_some_and(|it| it.is_only_copy);
        let moved_on: BTreeSet<_> = moves.iter().filter(is_only_copy).map(|moved| &moved.to.path).collect();
        for recorded @ Recorded { change, .. } in changes {
            self.trails.entry(change.path.clone()).or_insert_with(|| Trail::starting_at(change.before));
            self.follow(&change.path, change.before)?;
            let Some(trail) = self.trails.get_mut(&change.path) else { continue };
            if trail.clash.is_none() {
                trail.reach(change.after, trail.wanted.filter(|_| !trail.is_gone));
            }
            trail.is_only_copy |= put_back.misses(recorded) || moved_on.contains(&change.path);
            trail.is_only_copy &= change.after.is_some();
        }
        moves.iter().for_each(|moved| self.note_origin(moved));
        for Move { from, to, .. } in folder_moves_among(changes) {
            self.folder_moves.push((from.path.clone(), to.path.clone()));
        }
        Ok(())
    }

    /// Notes where the file of a chosen step's move was before all of them.
    fn note_origin(&mut self, Move { from, to, is_sure }: &Move<'_>) {
        let Some(left) = self.trails.get_mut(&from.path) else { return };
        let possible_origin = left.possible_origin.take();
        let origin = left.origin.take().unwrap_or_else(|| from.path.clone());
        let Some(trail) = self.trails.get_mut(&to.path).filter(|trail| trail.wanted.is_none()) else { return };
        if *is_sure && possible_origin.is_none() {
            trail.origin = Some(origin).filter(|origin| *origin != to.path);
        } else {
            trail.possible_origin = possible_origin.or(Some(origin));
        }
    }

    fn keep(&mut self, changes: &[Recorded]) -> Fallible<()> {
        let mut carried = BTreeSet::new();
        for Move { from, to, is_sure } in moves_among(self.journal, changes, |from| self.trails.contains_key(from))? {
            if is_sure && !self.trails.contains_key(&to.path) {
                self.follow(&from.path, from.before)?;
                self.carry(&from.path, &to.path);
                self.follow(&to.path, to.after)?;
                carried.extend([&from.path, &to.path]);
            }
        }
        for Recorded { change, .. } in changes.iter().filter(|it| !carried.contains(&it.change.path)) {
            // What is ignored also changes between steps.
            self.follow(&change.path, change.before)?;
            self.follow(&change.path, change.after)?;
        }
        Ok(())
    }

    /// Someone else has moved a file, and with it what the chosen steps did to it.
    fn carry(&mut self, from: &Path, to: &Path) {
        let Some(mut trail) = self.trails.remove(from) else { return };
        if trail.origin.is_some() {
            trail.clash = Some("it has been moved again since".to_owned());
            trail.earlier.clear();
        }
        self.trails.insert(to.to_owned(), trail);
    }

    /// Takes in that someone else has made `path` hold `next`.
    fn follow(&mut self, path: &Path, next: State) -> Fallible<()> {
        let Some(trail) = self.trails.get_mut(path) else { return Ok(()) };
        if trail.actual == next && (trail.clash.is_none() || !trail.earlier.is_empty()) {
            (trail.clash, trail.is_gone) = (None, false);
            return Ok(());
        }
        if trail.origin.is_some() {
            return self.follow_moved(path, next);
        }
        if let Some(origin) = trail.possible_origin.as_ref().filter(|_| next.is_some() && trail.actual.is_some()) {
            trail.clash = Some(format!("it may be {} under a new name, and has been changed since", origin.display()));
            return Ok(());
        }
        let (actual, wanted) = (trail.actual, trail.wanted);
        let as_before = trail.earlier.iter().rfind(|(earlier, _)| *earlier == next).map(|(_, wanted)| *wanted);
        let merged = match as_before {
            Some(wanted) => Ok(wanted),
            None if trail.clash.is_some() => return Ok(()),
            None if next.is_none() => {
                trail.is_gone = true;
                return Ok(());
            }
            None => self.merge(actual, next, wanted)?,
        };
        let Some(trail) = self.trails.get_mut(path) else { return Ok(()) };
        match merged {
            Ok(merged) => {
                if merged == next && wanted != actual {
                    trail.taken_out = Some((actual, wanted));
                }
                trail.reach(next, merged);
            }
            Err(why) => trail.clash = Some(why),
        }
        Ok(())
    }

    /// The same for a file that a chosen step has moved to `path`: the change goes to where the file came from.
    fn follow_moved(&mut self, path: &Path, next: State) -> Fallible<()> {
        let Some(Trail { actual, origin: Some(origin), clash: None, .. }) = self.trails.get(path) else {
            return Ok(());
        };
        let (actual, origin) = (*actual, origin.clone());
        let at_origin = self.trails.get(&origin).and_then(|trail| trail.wanted);
        let merged = if next.is_none() { Ok(None) } else { self.merge(actual, next, at_origin)? };
        if let (Ok(merged), Some(trail)) = (&merged, self.trails.get_mut(&origin)) {
            trail.reach(trail.actual, *merged);
        }
        let Some(trail) = self.trails.get_mut(path) else { return Ok(()) };
        match merged {
            Ok(_) => trail.reach(next, None),
            Err(why) => trail.clash = Some(why),
        }
        Ok(())
    }

    /// Makes in `wanted` the change that led from `base` to `next`.
    fn merge(&self, base: State, next: State, wanted: State) -> Fallible<Merged> {
        if wanted == base || wanted == next {
            return Ok(Ok(next));
        }
        let (Some(base), Some(next)) = (base, next) else {
            let are_folders = [next, wanted].iter().all(|state| state.is_some_and(|entry| entry.is_folder()));
            return Ok(if are_folders { Ok(next) } else { Err("something else has taken its place since".to_owned()) });
        };
        if base.kind() != next.kind() || (wanted.is_some_and(|it| it.kind() != base.kind()) && base != next) {
            return Ok(Err("it has become another kind of entry since".to_owned()));
        }
        let with_mode = if next.permissions() == base.permissions() { wanted.unwrap_or(next) } else { next };
        let content = match wanted.map(|wanted| wanted.content) {
            unchanged if next.content == base.content => unchanged,
            Some(content) if content == base.content || content == next.content => Some(next.content),
            _ => match self.merge_texts(base, next, wanted)? {
                Ok(revision) => revision.map(Content::Saved),
                Err(why) => return Ok(Err(why)),
            },
        };
        Ok(Ok(content.map(|content| with_mode.with_content(content))))
    }

    /// A file that the chosen steps made lives on only for the lines that others have added.
    fn merge_texts(&self, base: Entry, next: Entry, wanted: State) -> Fallible<Result<Option<Revision>, String>> {
        let sides = [Some(base), Some(next), wanted];
        if sides.iter().flatten().any(|entry| entry.is_unsaved() || entry.kind() != EntryKind::File) {
            return Ok(Err("someone else has changed it since, and it cannot be merged".to_owned()));
        }
        let [base_bytes, next_bytes, wanted_bytes] =
            sides.map(|side| self.journal.bytes_of(side).map(Option::unwrap_or_default));
        match diff::take_back(&base_bytes?, &next_bytes?, &wanted_bytes?) {
            Ok(merged) if merged.is_empty() && wanted.is_none() => Ok(Ok(None)),
            Ok(merged) => Ok(Ok(Some(self.journal.save(&merged, next.revision())?))),
            Err(error) if error.code() == ErrorCode::MergeConflict => {
                Ok(Err(format!("someone else has changed it since{}", error.message())))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// From what is on the disk now to what is wanted.
    pub(super) fn plan(mut self, look: &mut Looking<'_>) -> Fallible<Plan> {
        let mut now = BTreeMap::new();
        for path in Vec::from_iter(self.trails.keys().cloned()) {
            let current = look.current(&path)?;
            self.follow(&path, current)?;
            now.insert(path, current);
        }
        let (mut plan, mut gone) = (Plan::default(), Vec::new());
        for ((path, trail), before) in self.trails.iter().zip(now.into_values()) {
            plan.moves.extend(trail.origin.clone().map(|origin| (origin, path.clone())));
            if let Some(why) = trail.clash.clone().or(self.written_again(trail)?) {
                plan.clashes.insert(path.clone(), why);
            } else if trail.is_gone {
                gone.extend((trail.wanted != trail.actual).then(|| path.to_string_lossy().into_owned()));
            } else if trail.is_only_copy && loses_bytes(before, trail.wanted) {
                let why = "it came from where the history does not reach, and may be the only copy; move or remove it";
                plan.clashes.insert(path.clone(), why.to_owned());
            } else if before != trail.wanted {
                plan.changes.insert(path.clone(), FileChange { path: path.clone(), before, after: trail.wanted });
            }
        }
        if !gone.is_empty() {
            plan.warnings
                .push(format!("nothing is undone in what has been removed since: {}", some_of(gone.into_iter())));
        }
        let mut room = Room::WHOLE;
        for (origin, folder) in self.folder_moves.iter().rev() {
            plan.take_along(look, &mut room, origin, folder)?;
        }
        Ok(plan)
    }

    /// A clash, if lines that someone took out are there again. They may be the chosen steps', or look-alikes.
    fn written_again(&self, trail: &Trail) -> Fallible<Option<String>> {
        let Some((with, without)) = trail.taken_out.filter(|_| trail.wanted.is_some()) else { return Ok(None) };
        let is_there_again =
            with.is_some() && self.merge(with, trail.wanted, without)?.is_ok_and(|it| it != trail.wanted);
        let why = "the change was taken out and written again since, so it may be someone else's";
        Ok(is_there_again.then(|| why.to_owned()))
    }
}

fn loses_bytes(now: State, wanted: State) -> bool {
    now.is_some_and(|now| Some(now.content) != wanted.map(|wanted| wanted.content))
}
