//! Jobs that arrive while another is under way wait, and are then done together by one of their own threads.
//!
//! A job that comes alone is done at once, so grouping costs nothing until there is a queue.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(super) struct Group<Job, Done>(Mutex<Queue<Job, Done>>);

struct Queue<Job, Done> {
    waiting: Vec<(Job, SyncSender<Call<Done>>)>,
    has_leader: bool,
}

enum Call<Done> {
    Lead,
    Done(Done),
}

/// Passes the lead on when dropped, so that a panic leaves nobody waiting.
struct Leading<'a, Job, Done>(&'a Group<Job, Done>);

impl<Job, Done> Default for Group<Job, Done> {
    fn default() -> Self {
        Self(Mutex::new(Queue { waiting: Vec::new(), has_leader: false }))
    }
}

impl<Job, Done> Group<Job, Done> {
    fn queue(&self) -> MutexGuard<'_, Queue<Job, Done>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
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
        drop(queue);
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
                    while group.queue().waiting.len() < 5 {
                        thread::yield_now();
                    }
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
