//! The calls that may still change files.

use std::cell::OnceCell;
use std::collections::HashMap;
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
use crate::steps::{Doubt, Step};

/// A call that is this old and has no process is taken to have been refused, or to have lost its harness.
const OVERDUE: Nanos = 15 * 60 * SECOND;
/// How soon after its hook a call that needs no answer has started its command.
const STARTING: Nanos = 5 * SECOND;
/// A named path is stored as its kind's place here, its bytes, and a NUL.
const KINDS: [EffectKind; 4] = [EffectKind::Edits, EffectKind::Moves, EffectKind::Replaces, EffectKind::Discards];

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
}

impl Author {
    /// An agent in a conversation whose id is known.
    pub fn agent(actor: String) -> Self {
        Self { reader: actor.clone(), actor, began: None, is_agent: true }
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
    GoingOn(Vec<i32>),
    /// It changes nothing more, but no walk has seen all that it did.
    Over(Doubt),
}

#[derive(Default, Serialize, Deserialize)]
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
    /// It may never have run, so what it is credited with could be a person's.
    pub(crate) is_disowned: bool,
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
    pub(crate) fn first_processes(&self, root: &Path) -> Vec<i32> {
        processes::started_in(self.began..=self.began + STARTING, root)
    }

    /// Whether a process of its command still lives. The answer is kept, so ask before looking at the files.
    pub(crate) fn has_process(&self, root: &Path) -> bool {
        *self.has_process.get_or_init(|| match &self.phase {
            Phase::Running => self.walks && !self.first_processes(root).is_empty(),
            Phase::GoingOn(pids) => pids.iter().copied().any(processes::is_alive),
            Phase::Over(_) => false,
        })
    }

    /// Whether it can have been at work at `time`, for all that is known before its end.
    pub(crate) fn may_last_until(&self, time: Nanos, root: &Path) -> bool {
        let has_known_processes = matches!(&self.phase, Phase::GoingOn(pids) if !pids.is_empty());
        time < self.began + OVERDUE || has_known_processes || self.has_process(root)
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
