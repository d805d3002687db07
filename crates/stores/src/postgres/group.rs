//! Jobs that arrive while another is under way wait, and are then done together by one of their own threads.
//!
//! A job that comes alone is done at once, so grouping costs nothing until there is a queue.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(super) struct Group<Job, Done> {
    queue: Mutex<Queue<Job, Done>>,
    gathered: Condvar,
}

struct Queue<Job, Done> {
    waiting: Vec<(Job, SyncSender<Call<Done>>)>,
    has_leader: bool,
    /// How many jobs the leader is waiting for.
    expected: usize,
}

enum Call<Done> {
    Lead,
    Done(Done),
}

/// Passes the lead on when dropped, so that a panic leaves nobody waiting.
struct Leading<'a, Job, Done>(&'a Group<Job, Done>);

impl<Job, Done> Default for Group<Job, Done> {
    fn default() -> Self {
        Self {
            queue: Mutex::new(Queue { waiting: Vec::new(), has_leader: false, expected: 0 }),
            gathered: Condvar::new(),
        }
    }
}

impl<Job, Done> Group<Job, Done> {
    fn queue(&self) -> MutexGuard<'_, Queue<Job, Done>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn waiting(&self) -> usize {
        self.queue().waiting.len()
    }

    /// For a leader's `prepare`: waits until the group has `count` jobs, or for `patience`.
    pub(super) fn gather(&self, count: usize, patience: Duration) {
        let mut queue = self.queue();
        queue.expected = count;
        let waited = self.gathered.wait_timeout_while(queue, patience, |queue| queue.waiting.len() < count);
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
        let (caller, calls) = sync_channel(1);
        let mut queue = self.queue();
        queue.waiting.push((job, caller));
        let follows = std::mem::replace(&mut queue.has_leader, true);
        let is_last = queue.waiting.len() == queue.expected;
        drop(queue);
        if is_last {
            self.gathered.notify_one();
        }
        if follows && let Call::Done(done) = calls.recv().expect("the group's leader panicked") {
            return done;
        }
        let leading = Leading(self);
        let prepared = prepare();
        let (jobs, callers): (Vec<_>, Vec<_>) = std::mem::take(&mut self.queue().waiting).into_iter().unzip();
        let mut outcomes = run(prepared, jobs).into_iter();
        drop(leading);
        // The leader is whoever came first.
        let own = outcomes.next().expect("every job has an outcome");
        for (caller, done) in callers[1..].iter().zip(outcomes) {
            let _ = caller.send(Call::Done(done));
        }
        own
    }
}

impl<Job, Done> Drop for Leading<'_, Job, Done> {
    fn drop(&mut self) {
        let mut queue = self.0.queue();
        queue.has_leader = queue.waiting.first().is_some_and(|(_, next)| next.send(Call::Lead).is_ok());
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn jobs_that_come_during_a_run_share_the_next_and_each_gets_its_own_outcome() {
        let group = &Group::<usize, (usize, usize)>::default();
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
}
