//! A call that waited before it ran, as for a person's answer. What that person saved meanwhile is not its work.

use std::collections::HashSet;
use std::time::Duration;

use soulfs_vault::Revision;

use crate::calls::OpenCall;
use crate::clock::{self, Nanos, SECOND};
use crate::credit::{Ended, Sitting};
use crate::fault::Fallible;
use crate::steps::{Doubt, FileChange, OUTSIDE, Step};

/// How long a harness may take from its hook to a tool's start, and from the tool's end to its hook.
const HOOK_DELAY: Nanos = 2 * SECOND;

/// When a call ran, as far as its end tells.
#[derive(Clone, Copy)]
pub(super) struct Timing {
    ended: Nanos,
    /// `None` if the harness does not say how long it ran.
    pub(super) started: Option<Nanos>,
}

impl Timing {
    /// That of a call which has just ended after `duration`.
    pub(super) fn of(duration: Option<Duration>) -> Self {
        let ended = clock::now();
        Self { ended, started: duration.map(|duration| ended.saturating_sub(clock::span(duration)).max(0)) }
    }

    /// A time before which `call` had surely not started.
    pub(super) fn ran_from(self, call: &OpenCall) -> Nanos {
        self.started.map_or(call.began, |started| (started - HOOK_DELAY).max(call.began))
    }

    /// Whether `call` is known to have waited. An edit takes no time, but a command may have run all along.
    pub(super) fn has_waited(self, call: &OpenCall) -> bool {
        let started = self.started.or((!call.walks).then_some(self.ended));
        started.is_some_and(|started| started - HOOK_DELAY > call.began)
    }
}

impl Sitting<'_> {
    /// Gives to `outside` what other looks have credited to the call at `place` before it ran.
    pub(super) fn take_back_early_credit(&self, place: usize, ran_from: Nanos) -> Fallible<()> {
        for id in &self.calls[place].steps {
            let is_only_its_own = self.journal.step(*id)?.is_some_and(|step| step.doubt == Some(Doubt::Unfinished));
            let times = self.journal.changes_of(*id)?.into_iter().map(|recorded| recorded.time);
            let Some(time) = times.filter(|time| is_only_its_own && *time < ran_from).max() else { continue };
            let mut outside = Step { actor: OUTSIDE.into(), time, ..Step::default() };
            self.journal.put_step(&mut outside)?;
            let sql = "UPDATE changes SET step = ?, author = NULL WHERE step = ? AND time <= ?";
            self.journal.run(sql, (outside.id, id, time))?;
        }
        Ok(())
    }

    /// Marks each step of the call at `place` that may also hold what a person did while it waited.
    pub(super) fn doubt_after_wait(&self, place: usize, ended: Ended<'_>) -> Fallible<()> {
        let call = &self.calls[place];
        for id in &call.steps {
            let Some(mut step) = self.journal.step(*id)? else { continue };
            let changes = self.journal.net_changes(*id)?;
            let written: HashSet<_> = changes.iter().filter_map(|change| change.after?.revision()).collect();
            let mut is_doubtful = false;
            for change in changes.iter().filter(|change| may_hide_other_work(call, change, &written)) {
                let is_edit = !call.walks && change.after.is_some();
                if is_edit && self.is_explained(change, ended)? {
                    continue;
                }
                is_doubtful = true;
                // An edit's arguments show that someone else did change the file. Of a command that is only possible.
                if is_edit {
                    self.journal.disown(*id, &change.path)?;
                }
            }
            if is_doubtful && step.doubt.is_none() {
                step.doubt = Some(Doubt::Waited);
                self.journal.put_step(&mut step)?;
            }
        }
        Ok(())
    }
}

/// Whether undoing `change` could take back something that was done before `call` ran, and that the call kept.
///
/// A file has the time of its last change only, and a removal that of its folder's. `written` are the step's new versions.
fn may_hide_other_work(call: &OpenCall, change: &FileChange, written: &HashSet<Revision>) -> bool {
    let Some(before) = change.before else { return false };
    let effect = call.effect_on(&change.path);
    match change.after {
        _ if effect.is_some_and(|kind| kind.destroys()) => false,
        Some(after) => before.content != after.content,
        None if effect.is_none() => true,
        // It was moved, and has not arrived as it was.
        None => before.revision().is_some_and(|revision| !written.contains(&revision)),
    }
}
