//! Work in a file that one agent has not seen, and that someone else did.
//!
//! Work is **unseen** if another agent or a person has changed a file since this conversation last read it, or during
//! the conversation if it never did. It stays so when the agent edits the file, renames it, or stashes and pops it. An
//! agent's own work, what its formatter or build did, and a file that was only touched never count.
//!
//! Reading the file, or a part of it, clears that: by a tool, or by a command such as `cat` or `sed -n` whose output
//! reaches the agent. A count, a diff, a call that was refused and a subagent's read do not.
//!
//! | Where | What counts |
//! |---|---|
//! | Ignored files | They are guarded by their times. A sweep such as `rm -r` passes over logs and what a build makes |
//! | A command in the background | What changes after its call may be yours, and is unseen. Its output file, as in `> dev.log`, is the agent's own. Outside Linux that file's name must end in `.log` |
//! | A call whose end is never reported | Its changes are unseen. Codex reports no end for a command that it leaves running, so there the first 3 seconds are the agent's own |
//! | `soulfs mcp` | Each server is an agent of its own, and one that restarts keeps what it has seen. If several servers of one client have stopped, the next has seen nothing. After 12 hours with no call, a new server starts a new conversation |

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use soulfs_gate::{Objection, StagedVersions, Verdict};
use soulfs_vault::{Revision, diff};

use crate::calls::{OpenCall, Phase};
use crate::clock::Nanos;
use crate::conversation::{Conversation, Recollection};
use crate::entry::{self, Content, Entry, changed_at};
use crate::fault::Fallible;
use crate::journal::Journal;
use crate::steps::{Carried, FileChange, OUTSIDE, Recorded};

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
    /// The versions of the file that have all of it.
    versions: Vec<Revision>,
}

impl UnseenWork {
    /// What to keep of it when its file moves or loses its time.
    pub(crate) fn carried(&self) -> Carried {
        Carried { who: self.who.clone(), without: self.sides.and_then(|(without, _)| without?.revision()) }
    }
}

/// Finds unseen work for one agent.
pub(crate) struct Guard<'a> {
    journal: &'a Journal,
    reader: &'a str,
    conversation: &'a Conversation,
    /// It is read only once a file is known to have changed.
    recollection: OnceCell<Recollection>,
    /// The agent's calls that may still change files.
    open_calls: Vec<OpenCall>,
    staged: OnceCell<StagedVersions>,
}

/// A file's bytes, or where a link leads. A folder has none.
fn content(entry: Option<Entry>) -> Option<Content> {
    entry.filter(|entry| !entry.is_folder()).map(|entry| entry.content)
}

fn lines_of(bytes: &[u8]) -> HashSet<&[u8]> {
    bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect()
}

impl<'a> Guard<'a> {
    pub(crate) fn new(
        journal: &'a Journal,
        reader: &'a str,
        conversation: &'a Conversation,
        calls: &[OpenCall],
    ) -> Self {
        let open_calls = calls.iter().filter(|call| call.reader == reader).cloned().collect();
        Self { journal, reader, conversation, recollection: OnceCell::new(), open_calls, staged: OnceCell::new() }
    }

    fn recollection(&self) -> Fallible<&Recollection> {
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
        let mut unseen = Vec::new();
        for (path, changes) in by_path {
            let Some(work) = self.among(path, &changes)? else { continue };
            // An ignored file also goes without a step.
            if entry::metadata(&self.journal.project.root.join(&work.path))?.is_some_and(|meta| !meta.is_dir()) {
                unseen.push(work);
            }
        }
        Ok(unseen)
    }

    /// By the history, in the file that was at `path` before `step` changed it.
    pub(crate) fn recorded_before(&self, path: &Path, step: i64) -> Fallible<Option<UnseenWork>> {
        let earlier: Vec<_> = self.journal.changes_at(path)?.into_iter().take_while(|it| it.step != step).collect();
        self.among(path.to_owned(), &earlier)
    }

    fn is_own(&self, Recorded { step, time, author, change, .. }: &Recorded) -> bool {
        // A call whose end has not come may have been refused, or may be a server.
        let is_in_doubt = |call: &OpenCall| {
            let is_its_step = call.phase == Phase::Running && call.steps.contains(step);
            is_its_step && !call.owns(&change.path, *time, &self.journal.project.root)
        };
        author.as_deref() == Some(self.reader) && !self.open_calls.iter().any(is_in_doubt)
    }

    /// Whether it has brought someone else's work to its path.
    fn is_foreign(&self, recorded: &Recorded) -> bool {
        let changes_bytes = content(recorded.change.before) != content(recorded.change.after);
        recorded.carried.is_some() || (changes_bytes && !self.is_own(recorded))
    }

    /// `changes` are all those at `path`, oldest first.
    fn among(&self, path: PathBuf, changes: &[Recorded]) -> Fallible<Option<UnseenWork>> {
        let now = changes.last().and_then(|last| last.change.after);
        if content(now).is_none() || !changes.iter().any(|recorded| self.is_foreign(recorded)) {
            return Ok(None);
        }

        let (recollection, absolute) = (self.recollection()?, self.journal.project.root.join(&path));
        let glimpse = recollection.glimpse(&absolute);
        let seen = glimpse.and_then(|glimpse| glimpse.revision);
        let since = glimpse.map_or(recollection.began, |glimpse| glimpse.time);
        // Earlier work has left the file if that has had the version that the agent saw since, or was made anew by it.
        let is_fresh_start = |recorded: &Recorded| {
            let leaves_seen = seen.is_some() && recorded.change.after.and_then(|after| after.revision()) == seen;
            leaves_seen || (recorded.change.before.is_none() && self.is_own(recorded) && recorded.carried.is_none())
        };
        let (fresh_start, discarded_at) =
            (changes.iter().rposition(is_fresh_start), recollection.discarded_at(&absolute));
        let (mut foreign, mut last_place, mut was_away) = (Vec::new(), 0, false);
        for (place, recorded) in changes.iter().enumerate().filter(|(_, it)| it.time >= since && self.is_foreign(it)) {
            let has_left = Some(place) <= fresh_start || Some(recorded.time) < discarded_at;
            if !has_left || self.is_back(&recorded.change, now, seen)? {
                foreign.push(recorded);
                last_place = place;
                was_away |= has_left;
            }
        }
        let Some((first, last)) = foreign.first().zip(foreign.last()) else { return Ok(None) };
        let sides = self.without(first).map(|without| (without, last.change.after));
        let is_taken_back =
            sides.is_some_and(|(without, with)| [content(with), content(now)].contains(&content(without)));
        if is_taken_back {
            return Ok(None);
        }

        // The agent's later versions are built on it, until one goes back to an earlier version.
        let (earlier, later) = changes.split_at(last_place + 1);
        let is_new = |after: &Option<Entry>| earlier.iter().all(|it| content(it.change.before) != content(*after));
        let built_on_it = later.iter().map(|recorded| recorded.change.after).take_while(|it| !was_away && is_new(it));
        let versions = built_on_it.chain([last.change.after, now]).filter_map(|version| version?.revision()).collect();
        Ok(Some(UnseenWork { path, who: self.who(&foreign)?, was_seen: glimpse.is_some(), sides, versions }))
    }

    /// What was at its path without the work that `foreign` has brought there, if that is known.
    fn without(&self, foreign: &Recorded) -> Option<Option<Entry>> {
        let Some(carried) = &foreign.carried else { return Some(foreign.change.before) };
        let saved = carried.without.filter(|without| self.journal.bytes(*without).is_ok())?;
        Some(Some(foreign.change.after?.with_content(Content::Saved(saved))))
    }

    /// Whether the work of `change`, which had left the file, is in it again `now`, as after `git stash pop`.
    fn is_back(&self, change: &FileChange, now: Option<Entry>, seen: Option<Revision>) -> Fallible<bool> {
        if content(change.after) == content(now) {
            return Ok(seen.is_none() || seen != now.and_then(|now| now.revision()));
        }
        let [before, after, now] = [change.before, change.after, now].map(|entry| self.journal.bytes_of(entry));
        let [before, after, now] = [before?, after?, now?].map(Option::unwrap_or_default);
        let seen = seen.and_then(|seen| self.journal.bytes(seen).ok()).unwrap_or_default();
        let added = &(&lines_of(&after) - &lines_of(&before)) - &lines_of(&seen);
        Ok(!added.is_empty() && added.is_subset(&lines_of(&now)))
    }

    /// Whether git's index has all of `work`, so that putting its version back loses none.
    pub(crate) fn is_staged(&self, work: &UnseenWork) -> Fallible<bool> {
        let staged = self.staged.get_or_init(|| StagedVersions::of(&self.journal.project.root));
        for version in work.versions.iter().rev() {
            if staged.has(&work.path, &self.journal.bytes(*version)?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn who(&self, foreign: &[&Recorded]) -> Fallible<String> {
        let mut names: Vec<String> = Vec::new();
        for recorded in foreign {
            let Some(step) = self.journal.step(recorded.step)? else { continue };
            let name = match (&recorded.carried, step.doubt) {
                (Some(carried), _) if self.is_own(recorded) => carried.who.clone(),
                _ if step.actor == OUTSIDE => SOMEONE.to_owned(),
                (_, None) => step.actor,
                (_, Some(_)) => format!("{} or someone else", [&[step.actor][..], &step.others].concat().join(" or ")),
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
        Ok(is_later && !state.is_folder() && !self.is_own_time(path, time)?)
    }

    /// Whether a change to `path` at `time` is taken for the work of one of the agent's own commands.
    pub(crate) fn is_own_time(&self, path: &Path, time: Nanos) -> Fallible<bool> {
        let (recollection, root) = (self.recollection()?, &self.journal.project.root);
        let is_of_closed_call =
            recollection.was_running_at(time) || recollection.was_writing_at(&root.join(path), time);
        Ok(is_of_closed_call || self.open_calls.iter().any(|call| call.walks && call.owns(path, time, root)))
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
        let versions = state.revision().into_iter().collect();
        Ok(Some(UnseenWork { path, who: SOMEONE.to_owned(), was_seen: glimpse.is_some(), sides, versions }))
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
