//! Work in a file that one agent has not seen, and that someone else did.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use soulfs_gate::{Objection, Verdict};
use soulfs_vault::diff;

use crate::clock::Nanos;
use crate::conversation::{Conversation, Recollection};
use crate::entry::{self, Content, Entry, changed_at};
use crate::fault::Fallible;
use crate::journal::Journal;
use crate::steps::{OUTSIDE, Recorded};

/// The name of the rule against destroying it.
pub const UNSEEN_WORK: &str = "unseen work";
const DIFF_BYTES: usize = 3000;
const NAMED_FILES: usize = 3;
const SOMEONE: &str = "the user or another program";

/// Someone else's change to a file.
pub(crate) struct UnseenWork {
    pub(crate) path: PathBuf,
    who: String,
    /// Whether the agent had seen the file before.
    was_seen: bool,
    /// The file without that work, if that is known, and with it.
    sides: Option<(Option<Entry>, Option<Entry>)>,
}

/// Finds unseen work for one agent.
pub(crate) struct Guard<'a> {
    journal: &'a Journal,
    reader: &'a str,
    conversation: &'a Conversation,
    /// It is read only once a file is known to have changed.
    recollection: OnceCell<Recollection>,
}

impl<'a> Guard<'a> {
    pub(crate) fn new(journal: &'a Journal, reader: &'a str, conversation: &'a Conversation) -> Self {
        Self { journal, reader, conversation, recollection: OnceCell::new() }
    }

    pub(crate) fn recollection(&self) -> Fallible<&Recollection> {
        if let Some(known) = self.recollection.get() {
            return Ok(known);
        }
        let read = self.conversation.recollect()?;
        Ok(self.recollection.get_or_init(|| read))
    }

    /// By the history, in `path` and in the files below it.
    pub(crate) fn recorded_in(&self, path: &Path) -> Fallible<Vec<UnseenWork>> {
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for recorded in [self.journal.changes_at(path)?, self.journal.changes_below(path)?].concat() {
            by_path.entry(recorded.change.path.clone()).or_default().push(recorded);
        }
        by_path.into_iter().filter_map(|(path, changes)| self.among(path, &changes).transpose()).collect()
    }

    /// `changes` are all those at `path`, oldest first.
    fn among(&self, path: PathBuf, changes: &[Recorded]) -> Fallible<Option<UnseenWork>> {
        let content = |entry: Option<Entry>| entry.filter(|entry| !entry.is_folder()).map(|entry| entry.content);
        let is_own = |recorded: &Recorded| recorded.author.as_deref() == Some(self.reader);
        let is_foreign = |it: &&Recorded| !is_own(it) && content(it.change.before) != content(it.change.after);
        let now = changes.last().and_then(|last| content(last.change.after));
        if now.is_none() || !changes.iter().any(|recorded| is_foreign(&recorded)) {
            return Ok(None);
        }

        let (recollection, absolute) = (self.recollection()?, self.journal.project.root.join(&path));
        let glimpse = recollection.glimpse(&absolute);
        let seen = glimpse.and_then(|glimpse| glimpse.revision);
        // Nothing is unseen from before the version that it saw, or from before it made the file anew.
        let is_fresh_start = |recorded: &Recorded| {
            let leaves_seen = seen.is_some() && recorded.change.after.and_then(|after| after.revision()) == seen;
            leaves_seen || (is_own(recorded) && recorded.change.before.is_none())
        };
        let later = &changes[changes.iter().rposition(is_fresh_start).map_or(0, |place| place + 1)..];
        let since = glimpse.map_or(recollection.began, |glimpse| glimpse.time);
        let foreign: Vec<_> = later.iter().filter(is_foreign).filter(|recorded| recorded.time >= since).collect();
        let Some((first, last)) = foreign.first().zip(foreign.last()) else { return Ok(None) };
        let is_taken_back = [content(last.change.after), now].contains(&content(first.change.before));
        if is_taken_back || !entry::metadata(&absolute)?.is_some_and(|meta| !meta.is_dir()) {
            return Ok(None);
        }
        let sides = Some((first.change.before, last.change.after));
        Ok(Some(UnseenWork { path, who: self.who(&foreign)?, was_seen: glimpse.is_some(), sides }))
    }

    fn who(&self, foreign: &[&Recorded]) -> Fallible<String> {
        let mut names: Vec<String> = Vec::new();
        for recorded in foreign {
            let Some(step) = self.journal.step(recorded.step)? else { continue };
            let name = match step.doubt {
                _ if step.actor == OUTSIDE => SOMEONE.to_owned(),
                None => step.actor,
                Some(_) => format!("{} or someone else", [&[step.actor][..], &step.others].concat().join(" or ")),
            };
            if !names.contains(&name) && names.len() < NAMED_FILES {
                names.push(name);
            }
        }
        Ok(names.join(" and "))
    }

    /// By their times alone, in `path` and the files below it, as they were when they came into view.
    pub(crate) fn arrived_in(&self, path: &Path) -> Fallible<Vec<UnseenWork>> {
        let own = self.journal.known(path)?.map(|known| (path.to_owned(), known));
        let mut work = Vec::new();
        for (file, known) in own.into_iter().chain(self.journal.known_below(path)?) {
            if let Some((state, arrived)) = known.state.zip(known.arrived)
                && self.is_foreign_time(&file, state, arrived)?
            {
                let first = self.journal.changes_at(&file)?.first().map_or(Some(state), |first| first.change.before);
                work.extend(first.map(|first| self.unrecorded(file, first)).transpose()?.flatten());
            }
        }
        Ok(work)
    }

    /// By its time alone, in a file that no walk covers and that is `now` as given.
    pub(crate) fn unwatched_in(&self, path: &Path, now: Entry) -> Fallible<Option<UnseenWork>> {
        let Some(meta) = entry::metadata(&self.journal.project.root.join(path))? else { return Ok(None) };
        let recorded = self.journal.changes_at(path)?.pop().and_then(|last| last.change.after);
        let is_recorded = recorded.is_some_and(|recorded| recorded.content == now.content);
        if is_recorded || !self.is_foreign_time(path, now, changed_at(&meta))? {
            return Ok(None);
        }
        self.unrecorded(path.to_owned(), now)
    }

    /// Whether a file that was changed at `time` was so after the agent last saw it, and not while its own command ran.
    fn is_foreign_time(&self, path: &Path, state: Entry, time: Nanos) -> Fallible<bool> {
        let recollection = self.recollection()?;
        let glimpse = recollection.glimpse(&self.journal.project.root.join(path));
        let is_later = glimpse.map_or(time > recollection.began, |glimpse| time >= glimpse.time);
        Ok(is_later && !state.is_folder() && !recollection.was_running_at(time))
    }

    /// A change to `state` of which there is no step, unless that is the very version that the agent saw.
    fn unrecorded(&self, path: PathBuf, state: Entry) -> Fallible<Option<UnseenWork>> {
        let glimpse = self.recollection()?.glimpse(&self.journal.project.root.join(&path));
        let seen = glimpse.and_then(|glimpse| glimpse.revision);
        if seen.is_some() && seen == state.revision() {
            return Ok(None);
        }
        let saved = seen.filter(|seen| self.journal.bytes(*seen).is_ok());
        let sides = saved.map(|seen| (Some(state.with_content(Content::Saved(seen))), Some(state)));
        Ok(Some(UnseenWork { path, who: SOMEONE.to_owned(), was_seen: glimpse.is_some(), sides }))
    }

    /// The refusal to replace or remove that file whole.
    pub(crate) fn denial(&self, work: &UnseenWork) -> Fallible<Objection> {
        let when =
            if work.was_seen { "since you last saw it" } else { "during this conversation, and you have not read it" };
        let why = format!("{} has changed it {when}. Read it, and then make your change on top of theirs", work.who);
        let mut shown = String::new();
        let is_saved =
            |(before, after): &(Option<Entry>, Option<Entry>)| !before.iter().chain(after).any(Entry::is_unsaved);
        if let Some((before, after)) = work.sides.filter(is_saved) {
            let (before, after) = (self.journal.bytes_of(before)?, self.journal.bytes_of(after)?);
            shown = diff::unified_or_named(&work.path.to_string_lossy(), before.as_deref(), after.as_deref());
        }
        if shown.len() > DIFF_BYTES {
            shown.truncate(shown.floor_char_boundary(DIFF_BYTES));
            shown.push_str("\n[...]");
        }
        let path = self.journal.project.root.join(&work.path);
        Ok(Objection { verdict: Verdict::Deny, rule: UNSEEN_WORK, path, why, diff: shown })
    }

    /// The question before all of `work` is discarded. There is none for no work.
    pub(crate) fn question(&self, work: &[UnseenWork]) -> Option<Objection> {
        let path = self.journal.project.root.join(&work.first()?.path);
        let named = work.iter().map(|it| format!("{} (changed by {})", it.path.display(), it.who));
        let why = format!("it would discard work that this agent has not seen, in {}", some_of(named));
        Some(Objection { verdict: Verdict::Ask, rule: UNSEEN_WORK, path, why, diff: String::new() })
    }
}

/// The first few of `items`, and the number of the rest.
pub(crate) fn some_of(mut items: impl Iterator<Item = String>) -> String {
    let first = Vec::from_iter(items.by_ref().take(NAMED_FILES)).join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
