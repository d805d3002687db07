//! After a call: the look that makes its step.

use std::time::Duration;

use crate::calls::{Author, Phase};
use crate::clock::{self, SECOND};
use crate::conversation::Conversation;
use crate::credit::{Ended, Sitting};
use crate::fault::Fallible;
use crate::processes;
use crate::steps::Doubt;

/// How long a harness may take from a tool's end to its hook.
const HOOK_DELAY: i64 = 2 * SECOND;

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
    /// That of one of soulfs's own tools, which changes just what it has named.
    pub const OWN_TOOL: Self = Self { duration: None, goes_on: false, explains: &|_, _| true };
}

impl Sitting<'_> {
    fn place_of_key(&self, author: &Author, key: &str) -> Option<usize> {
        self.calls.iter().rposition(|call| call.actor() == author.actor && call.key == key)
    }

    pub(super) fn cancel_call(&mut self, author: &Author, key: &str) -> Fallible<()> {
        let Some(place) = self.place_of_key(author, key) else { return Ok(()) };
        self.calls[place].is_disowned = true;
        self.close(self.calls[place].id)
    }

    /// Gives whether the look has finished.
    pub(super) fn end_call(
        &mut self,
        author: &Author,
        key: &str,
        end: &CallEnd<'_>,
        conversation: &Conversation,
    ) -> Fallible<bool> {
        let Some(place) = self.place_of_key(author, key) else {
            return self.note_ending(author, None).map(|()| true);
        };
        let call = &mut self.calls[place];
        let (id, began, walks) = (call.id, call.began, call.walks);
        let goes_on = walks && (end.goes_on || call.goes_on);
        if call.phase == Phase::Running {
            let is_provisional = |doubt| doubt == Some(Doubt::Unfinished);
            let settled = goes_on.then_some(Doubt::Background);
            self.journal.update_steps(call, |step| {
                step.doubt = if is_provisional(step.doubt) { settled } else { step.doubt }
            })?;
        }
        call.is_disowned = false;
        if goes_on {
            call.phase = Phase::GoingOn(processes::started_in(began..=clock::now(), self.look.root()));
            call.has_process.take();
        }

        let ran_from = end.duration.map_or(began, |duration| clock::now() - clock::span(duration) - HOOK_DELAY);
        let ended = Ended { call: id, ran_from, explains: end.explains };
        let is_finished = if walks { self.catch_up(Some(ended))? } else { self.credit_named(ended).map(|()| true)? };
        conversation.ran(began)?;
        let Some(place) = self.place_of(id) else { return Ok(is_finished) };
        self.note_own_versions(place, conversation)?;
        let edit = self.calls[place].steps.last().filter(|_| !walks).map(|step| (key.to_owned(), *step));
        self.note_ending(author, edit)?;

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

    /// An agent knows what is in a file that it has replaced whole.
    fn note_own_versions(&self, place: usize, conversation: &Conversation) -> Fallible<()> {
        let call = &self.calls[place];
        for step in call.steps.iter().filter(|_| call.named.values().any(|kind| kind.destroys())) {
            for change in self.journal.net_changes(*step)? {
                let revision = change.after.and_then(|after| after.revision());
                if revision.is_some() && call.effect_on(&change.path).is_some_and(|kind| kind.destroys()) {
                    conversation.saw(&self.look.root().join(&change.path), call.began, revision)?;
                }
            }
        }
        Ok(())
    }
}
