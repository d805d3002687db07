//! Whose a difference is. It is that of the calls which were open and could have made it, and with none it is outside.
//!
//! | A change made | Is |
//! |---|---|
//! | During one agent's call | That agent's. So is an edit that you save while its command runs: nothing tells the two apart |
//! | Between calls | By `outside` |
//! | While two agents' calls ran | Uncertain, `overlap`, unless an edit tool's own arguments account for it |
//! | While a command ran on in the background | Uncertain, `background` |
//! | While a call waited to run, as for your answer | By `outside`, where the file's time shows that |
//! | By a call that waited for over 2 seconds, and then changed a file in place or removed one that it does not name | Uncertain, `waited`, unless an edit tool's own arguments account for it: you may have changed that file too |
//! | By your own hook after an edit, such as a formatter | Part of that edit in Claude Code. In other harnesses it is `outside` if it comes after soulfs's hook |
//! | By a call whose end was never reported | Uncertain, `unfinished` |
//! | While the history was behind, or had a fault | Uncertain, `gap` |
//! | By a call that moved git's `HEAD` | Marked, and passed over as an uncertain step is. Use git to take a commit or a checkout back |
//!
//! Only Claude Code says how long a command ran. In the other harnesses a command's wait counts as part of its run.

use std::collections::HashMap;
use std::time::Instant;

use crate::arrivals::{Arrivals, date_by_new_folders};
use crate::calls::{OpenCall, Phase};
use crate::clock::{self, Nanos};
use crate::conversation::Conversation;
use crate::entry::Entry;
use crate::fault::Fallible;
use crate::journal::Journal;
use crate::look::{Difference, Ignoring, Looking, Scan};
use crate::steps::{Doubt, FileChange, OUTSIDE, Recorded, Step};

/// The fact that holds when the last finished walk began.
pub(crate) const LAST_WALK: &str = "last walk";

/// Says whether a call's arguments account for a file going from the first bytes to the second.
pub type Explains<'a> = &'a dyn Fn(Option<&[u8]>, Option<&[u8]>) -> bool;

/// The call whose end is the reason for a look.
#[derive(Clone, Copy)]
pub(crate) struct Ended<'a> {
    pub(crate) call: i64,
    /// It had not started before this, as when it waited for a person's answer.
    pub(crate) ran_from: Nanos,
    pub(crate) explains: Explains<'a>,
}

/// A look, with the calls that what it finds is credited to.
pub(crate) struct Sitting<'a> {
    pub(crate) journal: &'a Journal,
    pub(crate) look: Looking<'a>,
    /// Oldest first.
    pub(crate) calls: Vec<OpenCall>,
}

/// Which step a difference goes to.
#[derive(Clone, PartialEq, Eq)]
struct Credit {
    /// Its place among the open calls. `None` is outside.
    call: Option<usize>,
    doubt: Option<Doubt>,
    others: Vec<String>,
}

impl<'a> Sitting<'a> {
    pub(crate) fn new(journal: &'a Journal, ignoring: &'a Ignoring, deadline: Option<Instant>) -> Fallible<Self> {
        let mut look = Looking::new(journal, ignoring, deadline);
        // One that was killed has left files changed, and they are nobody else's work.
        look.settle_undo()?;
        Ok(Self { journal, look, calls: journal.open_calls()? })
    }

    /// The calls of which the next walk will see the last change.
    pub(crate) fn spent_calls(&self) -> Vec<(i64, Nanos)> {
        let spent = self.calls.iter().filter(|call| call.is_spent(self.look.root()));
        spent.map(|call| (call.id, call.began)).collect()
    }

    /// Looks at the whole project, and credits what has changed. Gives whether it has finished in time.
    pub(crate) fn catch_up(&mut self, ended: Option<Ended<'_>>) -> Fallible<bool> {
        let spent = self.spent_calls();
        let is_finished = !self.journal.project.is_walked() || self.look.walk()?;
        self.conclude_walk(is_finished, &spent, ended)
    }

    /// The same from an earlier scan, before which the calls that are `spent` were so already.
    pub(crate) fn catch_up_from(&mut self, scan: &Scan, spent: &[(i64, Nanos)]) -> Fallible<bool> {
        let is_finished = self.look.walk_from(scan)?;
        self.conclude_walk(is_finished, spent, None)
    }

    fn conclude_walk(&mut self, is_finished: bool, spent: &[(i64, Nanos)], ended: Option<Ended<'_>>) -> Fallible<bool> {
        let spent = self.calls.iter().filter(|call| is_finished && spent.contains(&(call.id, call.began)));
        let spent: Vec<_> = spent.map(|call| call.id).collect();
        for id in spent.iter().copied().chain(ended.map(|ended| ended.call)) {
            self.look_at_named(id)?;
        }
        self.credit(ended)?;
        spent.into_iter().try_for_each(|id| self.close(id))?;
        self.note_living_processes()?;
        if is_finished {
            self.journal.project.clear_fault();
        }
        Ok(is_finished)
    }

    /// A command that outlives its turn writes its outputs for as long as it is found alive.
    fn note_living_processes(&mut self) -> Fallible<()> {
        for call in &mut self.calls {
            let is_alive = call.has_process.get() == Some(&true);
            if is_alive && call.writes_until.is_some() && call.named.keys().any(|path| call.has_output(path)) {
                call.writes_until = Some(clock::now());
                self.journal.put_call(call)?;
            }
        }
        Ok(())
    }

    pub(crate) fn place_of(&self, call: i64) -> Option<usize> {
        self.calls.iter().position(|open| open.id == call)
    }

    /// Looks at the paths that a call names, and at what is held for it.
    pub(crate) fn look_at_named(&mut self, id: i64) -> Fallible<()> {
        let Some(call) = self.calls.iter().find(|open| open.id == id) else { return Ok(()) };
        for path in call.named.keys().filter(|_| !call.walks) {
            self.look.look_at(path)?;
        }
        let mut accounted = Vec::new();
        for step in &call.steps {
            accounted.extend(self.journal.net_changes(*step)?.into_iter().map(|change| change.path));
        }
        self.look.compare_held(id, accounted.into_iter().collect())
    }

    /// Forgets an open call. If it may have destroyed what could not be saved, it has a step to say so.
    pub(crate) fn close(&mut self, id: i64) -> Fallible<()> {
        let Some(place) = self.place_of(id) else { return Ok(()) };
        let call = self.calls.remove(place);
        self.note_unreported_work(&call)?;
        if call.steps.is_empty() && !call.template.unsaved.is_empty() && !call.is_disowned {
            self.journal.put_step(&mut Step { time: call.began, ..call.template })?;
        }
        self.journal.remove_call(id)
    }

    /// Tells the conversation of `call` when it was at work beyond what its end has told. Ignored files go by that.
    fn note_unreported_work(&self, call: &OpenCall) -> Fallible<()> {
        let conversation = Conversation::of_call(&self.journal.project.home, call);
        if let Some(until) = call.ran_until().filter(|_| call.returned_at.is_none()) {
            conversation.ran(call.began, until.min(clock::now()))?;
        }
        for output in call.named.keys().filter(|path| call.phase != Phase::Running && call.has_output(path)) {
            let until = call.writes_until.unwrap_or_else(clock::now);
            conversation.wrote(&self.look.root().join(output), call.began, until)?;
        }
        Ok(())
    }

    /// Puts each difference that has been found into a step.
    pub(crate) fn credit(&mut self, ended: Option<Ended<'_>>) -> Fallible<()> {
        let head_moved = std::mem::take(&mut self.look.head_moved);
        if head_moved {
            self.mark_moved_head()?;
        }
        let lost = self.look.take_lost()?;
        let mut found = std::mem::take(&mut self.look.found);
        let has_gap = !found.is_empty() && self.journal.project.fault().is_some();
        // What was moved here has an old time, and a file's clock lags. But the last walk would have seen it.
        let earliest: Nanos = if found.is_empty() { 0 } else { self.journal.fact(LAST_WALK)? };
        date_by_new_folders(&mut found, earliest);
        let latest = found.iter().map(|difference| difference.time).max().unwrap_or(0).max(earliest).min(clock::now());
        let mut steps: Vec<(Credit, i64)> = Vec::new();
        let mut arrivals = Arrivals::new(self.journal, earliest, lost);
        for difference in found {
            let (mut credit, is_contested) = self.credit_for(&difference, ended)?;
            credit.doubt = credit.doubt.or((has_gap && credit.call.is_none()).then_some(Doubt::Gap));
            let step = match steps.iter().find(|(earlier, _)| *earlier == credit) {
                Some((_, step)) => *step,
                None => {
                    let outside =
                        Step { actor: OUTSIDE.into(), time: latest, moved_head: head_moved, ..Step::default() };
                    let step = self.step_for(&credit, outside)?;
                    steps.push((credit.clone(), step));
                    step
                }
            };
            let call = credit.call.map(|place| &self.calls[place]);
            let time = difference.time.max(earliest).max(call.map_or(0, |call| call.began));
            let is_own = |call: &&OpenCall| {
                // Until its end is told or given up on, it may be running yet.
                call.phase == Phase::Running || call.owns(&difference.change.path, time, self.look.root())
            };
            let author = call.filter(|_| !is_contested).filter(is_own).map(|call| call.reader.clone());

            let is_brought_in = arrivals.is_brought_in(&difference, step, call, ended)?;
            // A file that was only written again needs no identity, and there are many of those.
            let may_have_moved = is_brought_in || difference.change.before.xor(difference.change.after).is_some();
            let identity = difference.identity.filter(|_| may_have_moved);
            let plain = Recorded::plain(step, time, author, difference.change);
            self.journal.add_change(&Recorded { identity, is_brought_in, ..plain })?;
        }
        arrivals.name_lost()?;
        self.look.walked_at.take().map_or(Ok(()), |time| self.journal.set_fact(LAST_WALK, &time))
    }

    fn mark_moved_head(&mut self) -> Fallible<()> {
        // An agent that has left a server running has not moved it for that.
        let has_running = self.calls.iter().any(|call| call.walks && call.phase == Phase::Running);
        for call in self.calls.iter_mut().filter(|call| call.walks && (call.phase == Phase::Running || !has_running)) {
            call.template.moved_head = true;
            self.journal.update_steps(call, |step| step.moved_head = true)?;
            self.journal.put_call(call)?;
        }
        Ok(())
    }

    /// The id of the step for `credit`. A call has one for each kind of doubt, which later looks add to.
    fn step_for(&mut self, Credit { call, doubt, others }: &Credit, mut outside: Step) -> Fallible<i64> {
        let Some(call) = call.map(|place| &mut self.calls[place]) else {
            outside.doubt = *doubt;
            return self.journal.put_step(&mut outside).map(|()| outside.id);
        };
        for id in &call.steps {
            if self.journal.step(*id)?.is_some_and(|step| step.doubt == *doubt && step.others == *others) {
                return Ok(*id);
            }
        }
        let mut step = Step { time: clock::now(), doubt: *doubt, others: others.clone(), ..call.template.clone() };
        self.journal.put_step(&mut step)?;
        call.steps.push(step.id);
        self.journal.put_call(call).map(|()| step.id)
    }

    /// Where a difference goes, and whether another agent's call is as likely to have made it.
    fn credit_for(&self, difference: &Difference, ended: Option<Ended<'_>>) -> Fallible<(Credit, bool)> {
        let path = &difference.change.path;
        let has_ended = |call: &OpenCall| ended.is_some_and(|ended| ended.call == call.id);
        let places = (0..self.calls.len()).filter(|place| self.may_have_made(&self.calls[*place], difference, ended));
        let mut suspects: Vec<usize> = places.collect();
        if let Some(ended) = ended.filter(|_| suspects.len() > 1)
            && let Some(editor) = suspects.iter().find(|it| has_ended(&self.calls[**it]) && !self.calls[**it].walks)
            && self.is_explained(&difference.change, ended)?
        {
            suspects = vec![*editor];
        }

        // Of one actor's calls the one that has just ended is likeliest, and of several actors the one that names the file.
        let mut names_it = HashMap::new();
        for call in suspects.iter().map(|place| &self.calls[*place]) {
            *names_it.entry(call.actor()).or_insert(false) |= call.names(path);
        }
        let likelihood = |place: &usize| {
            let call = &self.calls[*place];
            (names_it[call.actor()], has_ended(call), call.phase == Phase::Running)
        };
        let Some(place) = suspects.iter().copied().max_by_key(likelihood) else {
            return Ok((Credit { call: None, doubt: None, others: Vec::new() }, false));
        };
        let call = &self.calls[place];
        let rivals = suspects.iter().map(|place| &self.calls[*place]).filter(|other| other.actor() != call.actor());
        let rivals: Vec<_> = rivals.collect();
        let doubt = match &call.phase {
            _ if !rivals.is_empty() => Some(Doubt::Overlap),
            Phase::Over(doubt) => Some(*doubt),
            Phase::GoingOn(_) => Some(Doubt::Background),
            Phase::Running if call.is_blind && !call.names(path) => Some(Doubt::Gap),
            Phase::Running => (!has_ended(call)).then_some(Doubt::Unfinished),
        };

        let is_as_likely = |rival: &&&OpenCall| names_it[rival.actor()] || !names_it[call.actor()];
        let contenders: Vec<_> = rivals.iter().filter(is_as_likely).collect();
        let mut others: Vec<_> = contenders.iter().map(|rival| rival.actor().to_owned()).collect();
        others.sort_unstable();
        others.dedup();
        // A server that runs for hours must not spoil another agent's edits.
        let is_contested = contenders.iter().any(|rival| rival.phase == Phase::Running || call.phase != Phase::Running);
        Ok((Credit { call: Some(place), doubt, others }, is_contested))
    }

    fn may_have_made(
        &self,
        call: &OpenCall,
        Difference { change, time, .. }: &Difference,
        ended: Option<Ended<'_>>,
    ) -> bool {
        let was_at_work = match ended.filter(|ended| ended.call == call.id) {
            Some(ended) => !(call.began..ended.ran_from).contains(time),
            None => call.may_last_until(*time, self.look.root()),
        };
        was_at_work && (call.walks || call.names(&change.path))
    }

    /// Whether the arguments of the call that has `ended` account for `change`.
    pub(crate) fn is_explained(&self, change: &FileChange, ended: Ended<'_>) -> Fallible<bool> {
        let sides = [change.before, change.after];
        if sides.iter().flatten().any(Entry::is_unsaved) {
            return Ok(false);
        }
        let (before, after) = (self.journal.bytes_of(change.before)?, self.journal.bytes_of(change.after)?);
        Ok(sides.iter().flatten().all(Entry::is_folder) || (ended.explains)(before.as_deref(), after.as_deref()))
    }
}
