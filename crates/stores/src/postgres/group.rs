//! Jobs that arrive while another is under way wait, and are then done together by one of their own threads.
//!
//! A job that comes alone is done at once, so grouping costs nothing until there is a queue.

use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use soulfs_vfs::locked;

/// A queue of jobs of one kind, each of which ends as a `Done`.
pub(super) struct JobGroup<Job, Done> {
    next: Mutex<JobRound<Job, Done>>,
    gathered: Condvar,
    /// Held by the leader of the round under way.
    turn: Mutex<()>,
}

/// Jobs that will be done together. The thread that brought the first leads.
struct JobRound<Job, Done> {
    jobs: Vec<Job>,
    outcomes: Arc<Outcomes<Done>>,
    /// How many jobs the leader is waiting for.
    expected: usize,
}

/// One system call wakes all who wait for these, and each takes its own.
type Outcomes<Done> = OnceLock<Vec<Mutex<Option<Done>>>>;

/// Ends its round when dropped, so that a panic leaves nobody waiting.
struct Leading<'a, Job, Done>(&'a JobGroup<Job, Done>, &'a Arc<Outcomes<Done>>);

impl<Job, Done> Default for JobRound<Job, Done> {
    fn default() -> Self {
        Self { jobs: Vec::new(), outcomes: Arc::default(), expected: 0 }
    }
}

impl<Job, Done> Default for JobGroup<Job, Done> {
    fn default() -> Self {
        Self { next: Mutex::default(), gathered: Condvar::new(), turn: Mutex::default() }
    }
}

impl<Job, Done> JobGroup<Job, Done> {
    /// How many jobs the next round has so far.
    pub(super) fn waiting(&self) -> usize {
        locked(&self.next).jobs.len()
    }

    /// For a leader's `prepare`: waits until the group has `count` jobs, or for `patience`.
    pub(super) fn gather(&self, count: usize, patience: Duration) {
        let mut round = locked(&self.next);
        round.expected = count;
        let waited = self.gathered.wait_timeout_while(round, patience, |round| round.jobs.len() < count);
        waited.unwrap_or_else(PoisonError::into_inner).0.expected = 0;
    }

    /// The outcome of `job`, from a `run` that started after this call did. `run` gives one outcome a job, in order.
    /// Jobs go on joining the group while its leader waits in `prepare`.
    pub(super) fn join<T>(
        &self,
        job: Job,
        prepare: impl FnOnce() -> T,
        run: impl FnOnce(T, Vec<Job>) -> Vec<Done>,
    ) -> Done {
        let mut round = locked(&self.next);
        let (place, outcomes) = (round.jobs.len(), Arc::clone(&round.outcomes));
        round.jobs.push(job);
        let is_last = round.jobs.len() == round.expected;
        drop(round);
        if is_last {
            self.gathered.notify_one();
        }
        if place == 0 {
            let (_leading, turn) = (Leading(self, &outcomes), locked(&self.turn));
            let prepared = prepare();
            let jobs = std::mem::take(&mut *locked(&self.next)).jobs;
            let done = run(prepared, jobs);
            drop(turn);
            outcomes.get_or_init(|| done.into_iter().map(|done| Mutex::new(Some(done))).collect());
        }
        outcomes.wait().get(place).and_then(|own| locked(own).take()).expect("the group's leader panicked")
    }
}

impl<Job, Done> Drop for Leading<'_, Job, Done> {
    fn drop(&mut self) {
        let Self(group, outcomes) = self;
        if outcomes.get().is_none() {
            let mut round = locked(&group.next);
            if Arc::ptr_eq(&round.outcomes, outcomes) {
                *round = JobRound::default();
            }
            outcomes.get_or_init(Vec::new);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn jobs_that_come_during_a_run_share_the_next_and_each_gets_its_own_outcome() {
        let group = &JobGroup::<usize, (usize, usize)>::default();
        let run = |(), jobs: Vec<usize>| jobs.iter().map(|job| (job * 10, jobs.len())).collect();
        thread::scope(|scope| {
            let mut later = Vec::new();
            let first = group.join(
                0,
                || (),
                |(), jobs| {
                    later.extend((1..=5).map(|job| scope.spawn(move || group.join(job, || (), run))));
                    group.gather(5, Duration::from_secs(60));
                    run((), jobs)
                },
            );
            assert_eq!(first, (0, 1));
            let later: Vec<_> = later.into_iter().map(|thread| thread.join().unwrap()).collect();
            assert_eq!(later, [(10, 5), (20, 5), (30, 5), (40, 5), (50, 5)]);
        });
        assert_eq!(group.join(6, || (), run), (60, 1));
    }

    #[test]
    fn a_leader_that_panics_leaves_nobody_waiting() {
        for panics_early in [true, false] {
            let group = &JobGroup::<usize, usize>::default();
            thread::scope(|scope| {
                let prepare = move || {
                    group.gather(2, Duration::from_secs(60));
                    assert!(!panics_early);
                };
                let both = [1, 2].map(|job| scope.spawn(move || group.join(job, prepare, |(), _| panic!())));
                assert!(both.into_iter().all(|thread| thread.join().is_err()));
            });
            assert_eq!(group.join(3, || (), |(), jobs| jobs), 3);
        }
    }
}
