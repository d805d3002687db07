//! An agent's turns, and what becomes of the calls whose end was never told.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use soulfs_gate::EffectKind;

use super::formatters::LastEdit;
use crate::calls::{Author, OpenCall, Phase};
use crate::clock::{self, SECOND};
use crate::credit::Sitting;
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
    /// The edit that was its last call, under the empty name, and that of each subagent under its id.
    last_edits: BTreeMap<String, LastEdit>,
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
                turn.last_edits.clear();
            }
        })?;
        let has_failed = |call: &OpenCall| {
            let is_repeated = !call.walks && call.named.keys().any(|path| named.contains_key(path));
            is_repeated && clock::now() > call.began + EDIT_TIME
        };
        let own = self.calls.iter().rev().filter(|call| call.actor() == author.actor && call.phase == Phase::Running);
        let first_awaited = own.map(|call| call.id).nth(MAX_AWAITED).unwrap_or(0);
        let is_crowded_out = |call: &OpenCall| call.phase == Phase::Running && call.id <= first_awaited;
        self.abandon(author, |call| is_new || has_failed(call) || is_crowded_out(call))?;
        Ok(author.is_agent.then_some(turn.number))
    }

    /// Keeps `edit` for [`take_last_edit`](Self::take_last_edit).
    pub(super) fn note_last_edit(&self, author: &Author, edit: LastEdit) -> Fallible<()> {
        let name = author.subagent.clone().unwrap_or_default();
        self.update_turn(author, |turn| _ = turn.last_edits.insert(name, edit)).map(drop)
    }

    pub(super) fn take_last_edit(&self, author: &Author) -> Fallible<Option<LastEdit>> {
        if !author.ends_batches {
            return Ok(None);
        }
        let mut edit = None;
        self.update_turn(author, |turn| edit = turn.last_edits.remove(author.subagent.as_deref().unwrap_or_default()))?;
        Ok(edit)
    }

    /// Gives whether the look has finished, as the next does.
    pub(super) fn end_turn(&mut self, author: &Author) -> Fallible<bool> {
        self.update_turn(author, |turn| {
            turn.number += 1;
            turn.last_edits.clear();
        })?;
        let needs_walk = self.abandon(author, |_| true)?;
        Ok(!needs_walk || self.catch_up(None)?)
    }

    pub(super) fn end_batch(&mut self, author: &Author, keys: &[String]) -> Fallible<bool> {
        self.extend_last_edit(author, clock::now(), keys.last().map(String::as_str))?;
        let needs_walk = self.abandon(author, |call| call.phase == Phase::Running && keys.contains(&call.key))?;
        Ok(!needs_walk || self.catch_up(None)?)
    }

    /// Stops waiting for the end of those calls of `author` that are `picked`. Gives whether a walk must follow.
    fn abandon(&mut self, author: &Author, picked: impl Fn(&OpenCall) -> bool) -> Fallible<bool> {
        let (mut edits, mut needs_walk, root) = (Vec::new(), false, self.look.root());
        for call in self.calls.iter_mut().filter(|call| call.actor() == author.actor && picked(call)) {
            match &call.phase {
                Phase::Running => {
                    let pids = if call.walks { call.first_processes(root) } else { Vec::new() };
                    call.is_disowned = pids.is_empty();
                    if pids.is_empty() {
                        call.phase = Phase::Over(Doubt::Unfinished);
                    } else {
                        call.go_on_in(pids, root);
                    }
                    // What it has been credited with was its own only on the word of an end that has not come.
                    for step in &call.steps {
                        let changes = self.journal.changes_of(*step)?;
                        for recorded in changes.iter().filter(|it| !call.owns(&it.change.path, it.time, root)) {
                            self.journal.disown(*step, &recorded.change.path)?;
                        }
                    }
                }
                Phase::GoingOn(pids) if pids.is_empty() => call.phase = Phase::Over(Doubt::Background),
                Phase::GoingOn(_) | Phase::Over(_) => {}
            }
            call.has_process.take();
            call.writes_until.get_or_insert_with(clock::now);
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
