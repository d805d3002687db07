//! Small writes to different vaults share a session, so that they take their locks together and commit together.
//!
//! A lane never waits for a lock. A write that it cannot serve at once takes a session of its own, and waits there.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use soulfs_vault::VaultName;
use soulfs_vault::storage::Origin;
use soulfs_vfs::{ErrorCode, Result, locked};

use super::ahead::{Ahead, LOOK};
use super::apply::{ReadyBatch, apply};
use super::change::NewRow;
use super::connection::{CONNECTING, PgConnection, column};
use super::failure::lost;
use super::group::JobGroup;
use super::pool::{Lease, Pool};
use super::rows::{find, get};

/// The most bytes that a write may bring into a lane, where others wait behind it.
pub(super) const BYTES: usize = 256 << 10;
/// The longest that a group waits for a write that it expects. A write that comes alone expects none.
const GATHERING: Duration = Duration::from_millis(4);

const TRY_LOCKS: &str = "SELECT name, lock_key, pg_try_advisory_lock(1936684396, lock_key) AS is_taken
     FROM soulfs.vaults WHERE name = ANY ($1)";
const UNLOCKS: &str = "SELECT pg_advisory_unlock(1936684396, unnest($1::integer[]))";

/// One shared session, and the writes that wait to lock or to commit in it.
#[derive(Default)]
pub(super) struct Lane {
    session: Mutex<LaneSession>,
    finished: Condvar,
    /// How many writes were in the lane at its last commit.
    crowd: AtomicUsize,
    locking: JobGroup<Ahead, Result<Option<(LaneLock, Ahead)>>>,
    finishing: JobGroup<(LaneLock, Option<OwnedBatch>), Result<Option<u64>>>,
}

/// A lane's session, with the locks that it holds.
#[derive(Default)]
struct LaneSession {
    /// Borrowed for as long as a lock is held.
    lease: Option<Lease>,
    /// Each lock's key. PostgreSQL would grant a session its own lock again, so this is what keeps threads apart.
    locks: HashMap<VaultName, i32>,
    /// How many sessions have ended before this one.
    number: u64,
}

/// A lock, and the session that it would be lost with.
pub(super) struct LaneLock {
    pub(super) vault: VaultName,
    session: u64,
}

/// A batch that another thread can store.
pub(super) type OwnedBatch = (Origin, Vec<NewRow<'static>>);

impl Lane {
    /// Takes the lock of the vault that `ahead` asks about, and gets its answers. `None` if that would mean waiting.
    pub(super) fn lock(&self, pool: &Arc<Pool>, ahead: Ahead) -> Result<Option<(LaneLock, Ahead)>> {
        self.locking.join(ahead, || self.free_session(), |mut session, asked| session.lock(pool, asked))
    }

    /// Stores `batch`, if there is one, frees the lock, and gives the batch's number.
    pub(super) fn finish(&self, ticket: LaneLock, batch: Option<OwnedBatch>) -> Result<Option<u64>> {
        let gather = || {
            let session = locked(&self.session);
            self.finishing.gather(session.locks.len(), GATHERING);
            session
        };
        self.finishing.join((ticket, batch), gather, |mut session, jobs| {
            let outcomes = session.finish(&jobs);
            self.crowd.store(jobs.len() + self.locking.waiting(), Relaxed);
            drop(session);
            self.finished.notify_one();
            outcomes
        })
    }

    /// Waits for the last group to commit, and then for as many writes as it had. Most of a group's cost is fixed, and
    /// one that set out with the first write to come back would split the lane's clients into small groups for good.
    fn free_session(&self) -> MutexGuard<'_, LaneSession> {
        let waited =
            self.finished.wait_timeout_while(locked(&self.session), GATHERING, |session| !session.locks.is_empty());
        let (session, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if session.locks.is_empty() {
            self.locking.gather(self.crowd.load(Relaxed), GATHERING);
        }
        session
    }
}

impl LaneSession {
    /// Gives the connection back once it holds no lock, or has lost them all.
    fn tidy(&mut self) {
        if self.locks.is_empty() || self.lease.as_ref().is_some_and(|lease| lease.is_broken()) {
            *self = Self { number: self.number + 1, ..Self::default() };
        }
    }

    /// Takes the locks that it can, and gives each write its own. Of several writes to one vault only the first gets
    /// it.
    fn lock(&mut self, pool: &Arc<Pool>, mut asked: Vec<Ahead>) -> Vec<Result<Option<(LaneLock, Ahead)>>> {
        let is_first = |at: usize| asked[..at].iter().all(|earlier| earlier.vault != asked[at].vault);
        let is_tried = |at: usize| is_first(at) && !self.locks.contains_key(&asked[at].vault);
        let tried: Vec<bool> = (0..asked.len()).map(is_tried).collect();
        let (started, had_lease) = (Instant::now(), self.lease.is_some());
        let mut trying: Vec<_> =
            asked.iter_mut().zip(&tried).filter_map(|(ahead, is_tried)| is_tried.then_some(ahead)).collect();
        let outcome = if trying.is_empty() { Ok(()) } else { self.try_locks(pool, &mut trying) };
        if outcome.is_err() {
            // Only the end of the session frees whatever it may have locked.
            self.lease.iter().for_each(|lease| lease.abandon());
        }
        self.tidy();
        let grant = |(ahead, is_tried): (Ahead, bool)| match &outcome {
            Ok(()) if is_tried && self.locks.contains_key(&ahead.vault) => {
                Ok(Some((LaneLock { vault: ahead.vault.clone(), session: self.number }, ahead)))
            }
            // A session that died while it held others' locks says nothing about a new one.
            Err(error) if !had_lease || started.elapsed() >= CONNECTING => Err(error.clone()),
            _ => Ok(None),
        };
        asked.into_iter().zip(tried).map(grant).collect()
    }

    /// Tries each write's lock and fetches its answers, in one round trip.
    fn try_locks(&mut self, pool: &Arc<Pool>, asked: &mut [&mut Ahead]) -> Result<()> {
        let [locks, answers] = {
            let asked = column(asked, |ahead| &**ahead);
            let (vaults, questions) = (column(&asked, |ahead| ahead.vault.as_str()), Ahead::questions(&asked));
            // Two statements, since one would see the vault as it was before it had the lock.
            let ask = |it: &PgConnection| {
                it.pipeline([(TRY_LOCKS, &[&vaults]), (LOOK, &column(&questions, |it| &**it as _))])
                    .inspect_err(|_| it.abandon())
            };
            match &self.lease {
                Some(lease) => ask(lease)?,
                None => {
                    let (lease, rows) = pool.lend(ask)?;
                    self.lease = Some(lease);
                    rows
                }
            }
        };
        let mut answers = answers.iter();
        for ahead in asked {
            ahead.answer(&mut answers)?;
            if let Some(row) = find(&locks, "name", ahead.vault.as_str())
                && get(row, "is_taken")?
            {
                self.locks.insert(ahead.vault.clone(), get(row, "lock_key")?);
            }
        }
        Ok(())
    }

    /// Stores the batches, and then frees every job's lock.
    fn finish(&mut self, jobs: &[(LaneLock, Option<OwnedBatch>)]) -> Vec<Result<Option<u64>>> {
        let mut outcomes = vec![Err(lost()); jobs.len()];
        let live: Vec<_> = jobs.iter().enumerate().filter(|(_, (ticket, _))| ticket.session == self.number).collect();
        let Some(lease) = self.lease.as_ref().filter(|_| !live.is_empty()) else { return outcomes };
        let batches = live.iter().filter_map(|(at, (ticket, batch))| {
            batch.as_ref().map(|(origin, rows)| (*at, ReadyBatch { vault: &ticket.vault, origin, rows }))
        });
        // An edit can turn out large.
        let (small, mut alone): (Vec<_>, Vec<_>) = batches.partition(|(_, batch)| batch.size() <= BYTES);
        if !small.is_empty() {
            for (&(at, batch), outcome) in small.iter().zip(apply(lease, &column(&small, |&(_, batch)| batch))) {
                // The database may have refused the group over one batch.
                let is_refused = outcome.as_ref().is_err_and(|error| error.code() == ErrorCode::BackendUnavailable);
                if is_refused && small.len() > 1 {
                    alone.push((at, batch));
                }
                outcomes[at] = outcome.map(Some);
            }
        }
        for (at, batch) in alone {
            outcomes[at] = apply(lease, &[batch]).remove(0).map(Some);
        }
        let keys: Vec<i32> = live.iter().filter_map(|(_, (ticket, _))| self.locks.remove(&ticket.vault)).collect();
        if lease.query(UNLOCKS, &[&keys]).is_err() {
            lease.abandon();
        }
        self.tidy();
        outcomes
    }
}
