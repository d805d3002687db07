//! The calls that may still change files.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use soulfs_gate::EffectKind;

use crate::clock::{self, Nanos, SECOND};
use crate::fault::Fallible;
use crate::journal::{Journal, key};
use crate::processes;
use crate::steps::{Carried, Doubt, Step};

/// A call that is this old and has no process is taken to have been refused, or to have lost its harness.
const OVERDUE: Nanos = 15 * 60 * SECOND;
/// How soon after its hook a call that needs no answer has started its command.
const STARTING: Nanos = 5 * SECOND;
/// A command of whose end nothing is told is taken to have run for this long.
const FIRST_MOMENTS: Nanos = 3 * SECOND;
/// A named path is stored as its kind's place here, its bytes, and a NUL.
const KINDS: [EffectKind; 5] =
    [EffectKind::Edits, EffectKind::Moves, EffectKind::Replaces, EffectKind::Discards, EffectKind::Reverts];

/// Who makes a call.
#[derive(Clone, Debug)]
pub struct Author {
    /// The name on its steps.
    pub actor: String,
    /// The name under which what it has seen is kept. That is the actor, unless it gets a new one with each restart.
    pub reader: String,
    /// When this actor began, if no hook may have seen that.
    pub began: Option<SystemTime>,
    /// Only an agent has turns, and is kept off work that it has not seen.
    pub is_agent: bool,
    /// The id of the subagent that acts. Its work is its conversation's, but nobody else has seen what it reads.
    pub subagent: Option<String>,
    /// Its harness may tell of no end for a command that has run. Otherwise such a command was refused.
    pub may_run_unreported: bool,
    /// Its harness tells when all the calls of one reply are over.
    pub ends_batches: bool,
}

impl Author {
    /// An agent in a conversation whose id is known.
    pub fn agent(actor: String) -> Self {
        Self {
            reader: actor.clone(),
            actor,
            began: None,
            is_agent: true,
            subagent: None,
            may_run_unreported: false,
            ends_batches: false,
        }
    }

    /// A person.
    pub fn owner(name: String) -> Self {
        Self { is_agent: false, ..Self::agent(name) }
    }
}

#[derive(Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
pub(crate) enum Phase {
    /// Its end has not been heard of.
    #[default]
    Running,
    /// It has returned, and left these processes. With none known, it lasts until its turn ends.
    GoingOn(Vec<u32>),
    /// It changes nothing more, but no walk has seen all that it did.
    Over(Doubt),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct OpenCall {
    #[serde(skip)]
    pub(crate) id: i64,
    /// What joins it to the word of its end.
    pub(crate) key: String,
    pub(crate) reader: String,
    /// What each of its steps starts from.
    pub(crate) template: Step,
    pub(crate) began: Nanos,
    pub(crate) phase: Phase,
    /// It may change any file, and not only those that it names.
    pub(crate) walks: bool,
    /// The look before it did not finish.
    pub(crate) is_blind: bool,
    /// Its script starts something that it does not wait for.
    pub(crate) goes_on: bool,
    /// It may never have run.
    pub(crate) is_disowned: bool,
    /// Its command may run and end with no word of that.
    pub(crate) may_run_unreported: bool,
    /// When its end was told, if that was in its own turn.
    pub(crate) returned_at: Option<Nanos>,
    /// The files that it names, and that its processes were found writing to.
    pub(crate) outputs: Vec<String>,
    /// Once its turn is over, the last time at which it may be taken to have written its outputs.
    pub(crate) writes_until: Option<Nanos>,
    /// The files that it names in which others have done work that no step shows, and that its agent has not seen.
    pub(crate) unseen: BTreeMap<String, Carried>,
    /// The steps that it has so far.
    pub(crate) steps: Vec<i64>,
    #[serde(skip)]
    pub(crate) named: HashMap<PathBuf, EffectKind>,
    #[serde(skip)]
    pub(crate) has_process: OnceCell<bool>,
}

impl OpenCall {
    pub(crate) fn actor(&self) -> &str {
        &self.template.actor
    }

    /// What it was seen to do to `path`, or to a folder around it.
    pub(crate) fn effect_on(&self, path: &Path) -> Option<EffectKind> {
        let on_folder = |folder| self.named.get(folder).copied().filter(|kind| kind.is_recursive());
        self.named.get(path).copied().or_else(|| path.ancestors().skip(1).find_map(on_folder))
    }

    /// Whether it names `path`, or a file for which that folder may have been made.
    pub(crate) fn names(&self, path: &Path) -> bool {
        self.effect_on(path).is_some() || (!self.walks && self.named.keys().any(|named| named.starts_with(path)))
    }

    /// The processes that its command may be, for a call that has not returned.
    pub(crate) fn first_processes(&self, root: &Path) -> Vec<u32> {
        processes::started_in(self.began..=self.began + STARTING, root)
    }

    /// Whether a process of its command still lives. The answer is kept, so ask before looking at the files.
    pub(crate) fn has_process(&self, root: &Path) -> bool {
        *self.has_process.get_or_init(|| match &self.phase {
            Phase::Running => self.walks && !self.first_processes(root).is_empty(),
            Phase::GoingOn(pids) => pids.iter().copied().any(soulfs_platform::is_alive),
            Phase::Over(_) => false,
        })
    }

    /// Whether it can have been at work at `time`, for all that is known before its end.
    pub(crate) fn may_last_until(&self, time: Nanos, root: &Path) -> bool {
        let has_known_processes = matches!(&self.phase, Phase::GoingOn(pids) if !pids.is_empty());
        time < self.began + OVERDUE || has_known_processes || self.has_process(root)
    }

    /// Notes that it has left the processes `pids` running.
    pub(crate) fn go_on_in(&mut self, pids: Vec<u32>, root: &Path) {
        let written = pids.iter().flat_map(|pid| soulfs_platform::files_written_by(*pid));
        let inside = written.filter_map(|file| Some(file.strip_prefix(root).ok()?.to_owned()));
        let named = inside.filter(|file| self.named.contains_key(file));
        self.outputs = named.map(|file| file.to_string_lossy().into_owned()).collect();
        self.phase = Phase::GoingOn(pids);
        self.has_process.take();
    }

    /// The time until which any change may be taken for its own, if it is taken to have run at all.
    pub(crate) fn ran_until(&self) -> Option<Nanos> {
        let is_presumed = self.may_run_unreported && self.walks;
        self.returned_at.or(is_presumed.then_some(self.began + FIRST_MOMENTS))
    }

    /// Whether its command sends its output to `path`. Not every system tells, so a log that it names counts too.
    pub(crate) fn has_output(&self, path: &Path) -> bool {
        let is_log = path.extension().is_some_and(|extension| extension == "log");
        let is_written = is_log || self.outputs.iter().any(|output| path == Path::new(output));
        is_written && self.walks && self.named.contains_key(path) && self.ran_until().is_some()
    }

    /// Whether a change to `path` at `time` is its agent's own work.
    ///
    /// Nothing tells when a command in the background has ended, so a change after its call may be a person's, even if
    /// it is found just then. Only its output is its own.
    pub(crate) fn owns(&self, path: &Path, time: Nanos, root: &Path) -> bool {
        let Some(ran_until) = self.ran_until().filter(|_| time >= self.began) else { return false };
        let is_still_writing = || self.writes_until.is_none_or(|until| time <= until) || self.has_process(root);
        time <= ran_until || (self.has_output(path) && is_still_writing())
    }

    /// Whether the next walk will see all that it ever changes.
    pub(crate) fn is_spent(&self, root: &Path) -> bool {
        match &self.phase {
            Phase::GoingOn(pids) if !pids.is_empty() => !self.has_process(root),
            Phase::Running | Phase::GoingOn(_) => clock::now() > self.began + clock::DAY,
            Phase::Over(_) => true,
        }
    }
}

impl Journal {
    /// Oldest first.
    pub(crate) fn open_calls(&self) -> Fallible<Vec<OpenCall>> {
        let sql = "SELECT id, record, named FROM calls ORDER BY id";
        let rows = self.all(sql, [], |row| Ok((row.get("id")?, row.get("record")?, row.get("named")?)))?;
        let one_named = |bytes: &[u8]| {
            let (place, path) = bytes.split_first()?;
            Some((OsStr::from_bytes(path).into(), *KINDS.get(usize::from(place.checked_sub(b'0')?))?))
        };
        let parse = |(id, record, named): (_, String, Vec<u8>)| {
            let named = named.split(|byte| *byte == 0).filter_map(one_named).collect();
            Ok(OpenCall { id, named, ..serde_json::from_str(&record)? })
        };
        rows.into_iter().map(parse).collect()
    }

    /// Stores `call`, and gives it its id if it has none.
    pub(crate) fn put_call(&self, call: &mut OpenCall) -> Fallible<()> {
        let mut named = Vec::new();
        for (path, kind) in &call.named {
            let place = KINDS.iter().position(|listed| listed == kind).unwrap_or(0) as u8;
            named.extend([&[b'0' + place], key(path), &[0]].concat());
        }
        let id = Some(call.id).filter(|id| *id != 0);
        call.id = self.insert("REPLACE INTO calls VALUES (?, ?, ?)", (id, serde_json::to_string(call)?, named))?;
        Ok(())
    }

    pub(crate) fn remove_call(&self, id: i64) -> Fallible<()> {
        self.run("DELETE FROM held WHERE call = ?", [id])?;
        self.run("DELETE FROM calls WHERE id = ?", [id])
    }

    /// Does `change` to each step that `call` has so far.
    pub(crate) fn update_steps(&self, call: &OpenCall, change: impl Fn(&mut Step)) -> Fallible<()> {
        for id in &call.steps {
            if let Some(mut step) = self.step(*id)? {
                change(&mut step);
                self.put_step(&mut step)?;
            }
        }
        Ok(())
    }
}
