//! After a call: the look that makes its step.

use std::time::Duration;

use super::formatters::LastEdit;
use super::waiting::Timing;
use crate::calls::{Author, Phase};
use crate::clock;
use crate::conversation::Conversation;
use crate::credit::{Ended, Sitting};
use crate::fault::Fallible;
use crate::processes;
use crate::steps::Doubt;

/// How a call has ended.
pub struct CallEnd<'a> {
    /// How long the tool ran, if that is told. A wait for the person's answer is no part of that.
    pub duration: Option<Duration>,
    /// Whether the harness says that its command is still running.
    pub goes_on: bool,
    /// Whether the call's arguments account for a file going from the first bytes to the second. That makes an edit
    /// certain even though another agent's command was running.
    pub explains: crate::credit::Explains<'a>,
}

impl CallEnd<'_> {
    /// That of one of soulfs's own tools, which never waits and changes just what it has named.
    pub const OWN_TOOL: Self = Self { duration: Some(Duration::MAX), goes_on: false, explains: &|_, _| true };
}

impl Sitting<'_> {
    fn place_of_key(&self, author: &Author, key: &str) -> Option<usize> {
        self.calls.iter().rposition(|call| call.actor() == author.actor && call.key == key)
    }

    pub(super) fn cancel_call(&mut self, author: &Author, key: &str) -> Fallible<()> {
        let Some(place) = self.place_of_key(author, key) else { return Ok(()) };
        self.calls[place].is_disowned = true;
        self.calls[place].may_run_unreported = false;
        self.close(self.calls[place].id)
    }

    /// Gives whether the look has finished.
    pub(super) fn end_call(
        &mut self,
        author: &Author,
        key: &str,
        end: &CallEnd<'_>,
        timing: Timing,
        conversation: &Conversation,
    ) -> Fallible<bool> {
        let Some(place) = self.place_of_key(author, key) else {
            // It has only read, and so has had no look before it at which this was done.
            self.extend_last_edit(author, timing.started.unwrap_or(0), None)?;
            return Ok(true);
        };
        let (ran_from, has_waited) = (timing.ran_from(&self.calls[place]), timing.has_waited(&self.calls[place]));
        if has_waited {
            self.take_back_early_credit(place, ran_from)?;
        }
        let call = &mut self.calls[place];
        let (id, began, walks) = (call.id, call.began, call.walks);
        let goes_on = walks && (end.goes_on || call.goes_on);
        if call.phase == Phase::Running {
            call.returned_at = Some(clock::now());
            let is_provisional = |doubt| doubt == Some(Doubt::Unfinished);
            let settled = goes_on.then_some(Doubt::Background);
            self.journal.update_steps(call, |step| {
                step.doubt = if is_provisional(step.doubt) { settled } else { step.doubt }
            })?;
        }
        call.is_disowned = false;
        if goes_on {
            call.go_on_in(processes::started_in(began..=clock::now(), self.look.root()), self.look.root());
        }
        if let Some(returned_at) = call.returned_at {
            conversation.ran(ran_from, returned_at)?;
        }

        let ended = Ended { call: id, ran_from, explains: end.explains };
        let is_finished = if walks { self.catch_up(Some(ended))? } else { self.credit_named(ended).map(|()| true)? };
        let Some(place) = self.place_of(id) else { return Ok(is_finished) };
        if has_waited {
            self.doubt_after_wait(place, ended)?;
        }
        self.note_knowledge(place, conversation)?;
        if let Some(step) = self.calls[place].steps.last().filter(|_| !walks && author.ends_batches) {
            self.note_last_edit(author, LastEdit { key: key.to_owned(), step: *step, ended: clock::now() })?;
        }

        let call = &mut self.calls[place];
        call.phase = match &call.phase {
            // What it started has ended, or works in another folder.
            Phase::GoingOn(pids) if goes_on && pids.is_empty() && !end.goes_on => Phase::Over(Doubt::Background),
            going_on @ Phase::GoingOn(_) if goes_on => going_on.clone(),
            _ if is_finished => return self.close(id).map(|()| true),
            _ => Phase::Over(Doubt::Gap),
        };
        self.journal.put_call(call).map(|()| is_finished)
    }

    /// Looks only at what the call names, and credits that.
    pub(super) fn credit_named(&mut self, ended: Ended<'_>) -> Fallible<()> {
        self.look_at_named(ended.call)?;
        self.credit(Some(ended))
    }
}
