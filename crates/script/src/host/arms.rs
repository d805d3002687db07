//! The arms of a run, each a forked identity, and answering one round of their calls.
//!
//! A round's claims are taken one call after another, and only then is its I/O done side by side. So neither whether
//! two arms conflict nor which two are named depends on timing.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use soulfs_vfs::{Access, ErrorCode, Fork, Result, VfsRef};

use super::limits::{self, RunBudget};
use super::lineage::Journal;
use super::perform::{Performed, Performer};
use super::refusals::{Refusals, script_error};
use crate::Job;
use crate::wire::{HostAnswer, HostReply, LuaCall};

/// Calls under way at once. They wait for disks and servers, so this does not follow the number of cores.
const THREADS: usize = 16;
const MAX_DEPTH: usize = 32;

pub(super) struct Arms<'a> {
    performer: Performer<'a>,
    budget: RunBudget,
    /// Each with the number of fanouts above it.
    running: HashMap<usize, (Access, usize)>,
    /// Those that wait for their own arms.
    forked: HashMap<usize, (Fork, Range<usize>, usize)>,
    next: usize,
}

impl<'a> Arms<'a> {
    pub(super) fn new(vfs: &'a VfsRef, job: &Job<'a>, budget: RunBudget) -> Self {
        let running = HashMap::from([(0, (vfs.acquire(job.caller), 0))]);
        Self { performer: Performer { vfs, locate: job.locate }, budget, running, forked: HashMap::new(), next: 1 }
    }

    /// Answers one round of calls, in their order. An error ends the run.
    pub(super) fn answer(
        &mut self,
        calls: &[(usize, LuaCall)],
        refusals: &mut Refusals,
        journal: &mut Journal,
    ) -> Result<Vec<HostReply>> {
        let mut results = Vec::with_capacity(calls.len());
        for (arm, call) in calls {
            self.budget.time_left()?;
            results.push(match self.prepare(*arm, call, calls.len() == 1)? {
                Some(answer) => OnceLock::from(Ok(answer.into())),
                None => OnceLock::new(),
            });
        }
        self.perform_the_rest(calls, &results)?;
        let reply = |((arm, call), result): (&(usize, LuaCall), OnceLock<_>)| {
            let result = result.into_inner().ok_or_else(|| limits::too_many_files(self.budget.limits))?;
            Ok(match self.unless_fatal(result)? {
                Ok(Performed { answer, left_out }) => {
                    for warning in left_out {
                        refusals.warn(warning);
                    }
                    self.performer.record(call, &answer, journal);
                    Ok(answer)
                }
                Err(error) => {
                    use ErrorCode::{BackendUnavailable, Busy, Denied, ReadOnly, Unauthorized};
                    let access = self.access(*arm)?;
                    let is_refusal = match error.code() {
                        Denied | ReadOnly | BackendUnavailable | Unauthorized | Busy => true,
                        _ => self.performer.leaves_behind(access, call, &error),
                    };
                    Err(refusals.fault(error, is_refusal))
                }
            })
        };
        calls.iter().zip(results).map(reply).collect()
    }

    /// Does the part of `call` whose order matters: a fork, a join, or its claims. Gives its answer, if that settles it.
    fn prepare(&mut self, arm: usize, call: &LuaCall, is_alone: bool) -> Result<Option<HostAnswer>> {
        match call {
            LuaCall::Fork(count) => self.fork(arm, *count).map(Some),
            LuaCall::Join => self.join(arm).map(Some),
            _ if is_alone => Ok(None),
            // A failure that a script may catch comes again when the call is performed.
            _ => self.unless_fatal(self.performer.reserve(self.access(arm)?, call)).map(|_| None),
        }
    }

    /// Performs the calls that have no result yet, side by side.
    ///
    /// Leaves some results unset if the answers would not fit in the worker's memory.
    fn perform_the_rest(&self, calls: &[(usize, LuaCall)], results: &[OnceLock<Result<Performed>>]) -> Result<()> {
        let (next, bytes) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = || {
            while self.budget.time_left().is_ok() && bytes.load(Relaxed) <= self.budget.limits.memory {
                let index = next.fetch_add(1, Relaxed);
                let Some((arm, call)) = calls.get(index) else { return };
                results[index].get_or_init(|| {
                    let performed = self.performer.perform(self.access(*arm)?, call)?;
                    bytes.fetch_add(performed.size(), Relaxed);
                    Ok(performed)
                });
            }
        };
        thread::scope(|scope| {
            for _ in 1..results.iter().filter(|result| result.get().is_none()).count().min(THREADS) {
                // With fewer threads the round only takes longer.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        self.budget.time_left().map(drop)
    }

    /// Lifts an error that no script may catch out of `result`.
    fn unless_fatal<T>(&self, result: Result<T>) -> Result<Result<T>> {
        match result {
            // Which file was one too many depends on timing.
            Err(error) if error.code() == ErrorCode::LimitExceeded => Err(limits::too_many_files(self.budget.limits)),
            Err(error) if matches!(error.code(), ErrorCode::ClaimConflict | ErrorCode::ApprovalNeeded) => Err(error),
            other => Ok(other),
        }
    }

    fn access(&self, arm: usize) -> Result<&Access> {
        self.running.get(&arm).map(|(access, _)| access).ok_or_else(out_of_turn)
    }

    fn fork(&mut self, arm: usize, count: usize) -> Result<HostAnswer> {
        // The script itself is no arm.
        let arms_now = (self.running.len() + self.forked.len()).saturating_sub(1);
        if count > self.budget.limits.arms - arms_now {
            return Err(limits::too_many_arms(self.budget.limits));
        }
        let (access, depth) = self.running.remove(&arm).ok_or_else(out_of_turn)?;
        if depth == MAX_DEPTH {
            return Err(limits::fixed(format!("fanouts nest more than {MAX_DEPTH} deep")));
        }
        let (fork, children) = access.fork(count);
        let first = self.next;
        self.next += count;
        self.running.extend((first..).zip(children.into_iter().map(|child| (child, depth + 1))));
        self.forked.insert(arm, (fork, first..self.next, depth));
        Ok(HostAnswer::Arm(first))
    }

    fn join(&mut self, arm: usize) -> Result<HostAnswer> {
        let (fork, children, depth) = self.forked.remove(&arm).ok_or_else(out_of_turn)?;
        for child in children {
            self.running.remove(&child);
        }
        self.running.insert(arm, (fork.join(), depth));
        Ok(HostAnswer::Done)
    }
}

fn out_of_turn() -> soulfs_vfs::Error {
    script_error("an arm was resumed by something other than its fanout")
}
