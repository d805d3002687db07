//! An agent's turns, and what becomes of the calls whose end was never told.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use soulfs_gate::EffectKind;

use crate::calls::{Author, OpenCall, Phase};
use crate::clock::{self, SECOND};
use crate::credit::{Ended, Sitting};
use crate::fault::Fallible;
use crate::steps::Doubt;

/// An edit that is this old when its agent edits the same file again has failed.
const EDIT_TIME: i64 = 2 * SECOND;
/// No harness runs more calls at once. One whose hooks tell of no ends would otherwise pile them up.
const MAX_AWAITED: usize = 16;

/// What is known of one agent in one project.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Turn {
    number: i64,
    /// The harness's id for it.
    label: Option<String>,
    /// Whether its harness tells of a call's end at all. If so, a call without one may never have run.
    tells_endings: bool,
    /// The key and the step of its last call, if that was an edit.
    last_edit: Option<(String, i64)>,
}

impl Sitting<'_> {
    /// Does `change` to what is known of `author`, and gives the result.
    fn update_turn(&self, author: &Author, change: impl FnOnce(&mut Turn)) -> Fallible<Turn> {
        let name = format!("turn {}", author.actor);
        let before: Turn = self.journal.fact(&name)?;
        let mut after = before.clone();
        change(&mut after);
        if after != before {
            self.journal.set_fact(&name, &after)?;
        }
        Ok(after)
    }

    /// The number of the turn of a new call, which has this `label` and names these paths.
    pub(super) fn join_turn(
        &mut self,
        author: &Author,
        label: Option<&str>,
        named: &HashMap<PathBuf, EffectKind>,
    ) -> Fallible<Option<i64>> {
        let mut is_new = false;
        let turn = self.update_turn(author, |turn| {
            is_new = label.is_some() && turn.label.as_deref() != label;
            if is_new {
                (turn.number, turn.label) = (turn.number + 1, label.map(str::to_owned));
            }
        })?;
        let has_failed = |call: &OpenCall| {
            let is_repeated = !call.walks && call.named.keys().any(|path| named.contains_key(path));
            is_repeated && clock::now() > call.began + EDIT_TIME
        };
        let own = self.calls.iter().rev().filter(|call| call.actor() == author.actor && call.phase == Phase::Running);
        let first_awaited = own.map(|call| call.id).nth(MAX_AWAITED).unwrap_or(0);
        let is_crowded_out = |call: &OpenCall| call.phase == Phase::Running && call.id <= first_awaited;
        self.abandon(author, &turn, |call| is_new || has_failed(call) || is_crowded_out(call))?;
        Ok(author.is_agent.then_some(turn.number))
    }

    /// `edit` is the key and the step of the call that has ended, if that was an edit.
    pub(super) fn note_ending(&self, author: &Author, edit: Option<(String, i64)>) -> Fallible<()> {
        self.update_turn(author, |turn| (turn.tells_endings, turn.last_edit) = (true, edit)).map(drop)
    }

    /// Gives whether the look has finished, as the next does.
    pub(super) fn end_turn(&mut self, author: &Author) -> Fallible<bool> {
        let turn = self.update_turn(author, |turn| turn.number += 1)?;
        let needs_walk = self.abandon(author, &turn, |_| true)?;
        Ok(!needs_walk || self.catch_up(None)?)
    }

    pub(super) fn end_batch(&mut self, author: &Author, keys: &[String]) -> Fallible<bool> {
        let turn = self.update_turn(author, |_| {})?;
        if let Some((_, step)) = turn.last_edit.as_ref().filter(|(key, _)| Some(key) == keys.last()) {
            self.extend_edit(author, *step)?;
        }
        let needs_walk =
            self.abandon(author, &turn, |call| call.phase == Phase::Running && keys.contains(&call.key))?;
        Ok(!needs_walk || self.catch_up(None)?)
    }

    /// Adds to an edit's step what the user's own hooks have done to its files since, as a formatter does.
    fn extend_edit(&mut self, author: &Author, step: i64) -> Fallible<()> {
        let Some(template) = self.journal.step(step)?.filter(|step| step.doubt.is_none()) else { return Ok(()) };
        let named =
            self.journal.net_changes(step)?.into_iter().map(|change| (change.path, EffectKind::Edits)).collect();
        let (reader, began) = (author.reader.clone(), template.time);
        let template = crate::Step { id: 0, ..template };
        let mut call = OpenCall { reader, template, began, named, steps: vec![step], ..OpenCall::default() };
        self.journal.put_call(&mut call)?;
        let id = call.id;
        self.calls.push(call);
        self.credit_named(Ended { call: id, ran_from: began, explains: &|_, _| false })?;
        self.close(id)
    }

    /// Stops waiting for the end of those calls of `author` that are `picked`. Gives whether a walk must follow.
    fn abandon(&mut self, author: &Author, turn: &Turn, picked: impl Fn(&OpenCall) -> bool) -> Fallible<bool> {
        let (mut edits, mut needs_walk) = (Vec::new(), false);
        for call in self.calls.iter_mut().filter(|call| call.actor() == author.actor && picked(call)) {
            call.phase = match &call.phase {
                Phase::Running => {
                    let pids = if call.walks { call.first_processes(self.look.root()) } else { Vec::new() };
                    call.is_disowned = turn.tells_endings && pids.is_empty();
                    if pids.is_empty() { Phase::Over(Doubt::Unfinished) } else { Phase::GoingOn(pids) }
                }
                Phase::GoingOn(pids) if pids.is_empty() => Phase::Over(Doubt::Background),
                Phase::GoingOn(_) | Phase::Over(_) => call.phase.clone(),
            };
            call.has_process.take();
            for step in call.steps.iter().filter(|_| call.is_disowned) {
                self.journal.run("UPDATE changes SET author = NULL WHERE step = ?", [step])?;
            }
            self.journal.put_call(call)?;
            needs_walk |= call.walks;
            edits.extend((!call.walks).then_some(call.id));
        }
        for id in edits {
            self.look_at_named(id)?;
            self.credit(None)?;
            self.close(id)?;
        }
        Ok(needs_walk)
    }
}
