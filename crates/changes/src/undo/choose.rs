//! Which steps an undo reverses.

use std::collections::BTreeSet;
use std::path::Path;

use soulfs_vfs::{Error, ErrorCode};

use crate::fault::Fallible;
use crate::history::{StepFilter, no_such_step};
use crate::journal::Journal;
use crate::steps::Step;
use crate::unseen::some_of;
use crate::viewer::Viewer;

/// Which steps to reverse. With no `step` and no actor in the filter, they are agents' steps, and never a person's.
#[derive(Clone, Debug, Default)]
pub struct UndoChoice {
    /// Just this one, even if it is uncertain.
    pub step: Option<i64>,
    /// Those of an actor, or from a time on.
    pub filter: StepFilter,
    /// Only the newest turn of the newest agent among those.
    pub is_last_turn: bool,
    /// Also those that are uncertain, or that moved git's `HEAD`.
    pub takes_uncertain: bool,
}

pub(super) struct Chosen {
    /// Oldest first, as the next.
    pub(super) steps: Vec<Step>,
    pub(super) passed_over: Vec<Step>,
    /// The ids of `steps`, and of each undo that reversed nothing but those, or such an undo.
    pub(super) with_their_undoing: BTreeSet<i64>,
}

impl UndoChoice {
    /// `folder` is what the undo is kept to.
    pub(super) fn apply(&self, journal: &Journal, viewer: &Viewer<'_>, folder: &Path) -> Fallible<Chosen> {
        let all = journal.steps(0, i64::MAX)?;
        let is_taken = |step: &Step| self.step.is_some() || self.takes_uncertain || step.reservation().is_none();
        let mut matching = self.matching(&all, viewer)?;
        if self.is_last_turn && self.step.is_none() {
            let last = last_in(folder, &matching, journal)?;
            matching.retain(|step| last.is_some_and(|last| step.actor == last.actor && step.turn == last.turn));
        }
        let (steps, passed_over): (Vec<_>, Vec<_>) = matching.into_iter().cloned().partition(is_taken);
        if let Some(step) = steps.iter().find(|step| !viewer.may_undo(step)) {
            let message = format!("step {} is, or may hold, the work of someone else", step.id);
            let hint = format!("undo your own steps with `--by {}`, or ask the user", viewer.author().actor);
            return Err(Error::new(ErrorCode::Denied, message, hint).into());
        }
        let mut with_their_undoing: BTreeSet<_> = steps.iter().map(|step| step.id).collect();
        for step in all.iter().filter(|step| !step.undoes.is_empty()) {
            if step.undoes.iter().all(|id| with_their_undoing.contains(id)) {
                with_their_undoing.insert(step.id);
            }
        }
        let passed_over = passed_over.into_iter().filter(|step| viewer.may_see(step)).collect();
        Ok(Chosen { steps, passed_over, with_their_undoing })
    }

    fn matching<'s>(&self, all: &'s [Step], viewer: &Viewer<'_>) -> Fallible<Vec<&'s Step>> {
        if let Some(id) = self.step {
            return Ok(vec![all.iter().find(|step| step.id == id).ok_or_else(|| no_such_step(id))?]);
        }
        if let Some(name) = self.filter.by.as_ref().filter(|name| !all.iter().any(|step| step.is_by(name))) {
            let actors: BTreeSet<_> = all.iter().filter(|it| viewer.may_see(it)).map(|it| it.actor.clone()).collect();
            let known = if actors.is_empty() {
                "it has none yet".to_owned()
            } else {
                format!("it has steps by {}", some_of(actors.into_iter()))
            };
            return Err(Error::new(ErrorCode::NotFound, format!("this project has no step by {name:?}"), known).into());
        }
        let is_of_agent = |step: &&Step| step.turn.is_some() && viewer.may_see(step);
        let is_named = self.filter.by.is_some() && !self.is_last_turn;
        Ok(all.iter().filter(|step| self.filter.takes(step) && (is_named || is_of_agent(step))).collect())
    }
}

/// The newest of `steps` that the list of changes in `folder` has.
fn last_in<'s>(folder: &Path, steps: &[&'s Step], journal: &Journal) -> Fallible<Option<&'s Step>> {
    for step in steps.iter().rev() {
        let changes = journal.net_changes(step.id)?;
        let is_only_about_unsaved = changes.is_empty() && !step.unsaved.is_empty();
        if is_only_about_unsaved || changes.iter().any(|it| it.path.starts_with(folder) && it.before != it.after) {
            return Ok(Some(step));
        }
    }
    Ok(None)
}
