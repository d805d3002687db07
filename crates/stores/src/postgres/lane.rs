//! Small writes to different vaults share a session, so that they take their locks together and commit together.
//!
//! A lane never waits for a lock. A write that it cannot serve at once takes a session of its own, and waits there.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use soulfs_vault::VaultName;
use soulfs_vault::storage::{Batch, Forecast, Origin, Write, Writer};
use soulfs_vfs::{ErrorCode, Result};
use tokio_postgres::Row;

use super::ahead::{Ahead, LOOK};
use super::apply::{Ready, apply};
use super::change::{NewRow, new_rows};
use super::connection::{CONNECTING, Connection, column, get, lost};
use super::group::Group;
use super::pool::{Lease, Pool};
use super::{Database, held, snapshot};

/// The most that a write may bring into a lane, where others wait behind it.
const NOTES: usize = 16;
const BYTES: usize = 256 << 10;
/// The longest that a group waits for a write that it expects. A write that comes alone expects none.
const GATHERING: Duration = Duration::from_millis(4);

const TRY_LOCKS: &str =
    "SELECT name, lock_key, pg_try_advisory_lock(1936684396, lock_key) FROM soulfs.vaults WHERE name = ANY ($1)";
const UNLOCKS: &str = "SELECT pg_advisory_unlock(1936684396, unnest($1::integer[]))";

#[derive(Default)]
pub(super) struct Lane {
    session: Mutex<Session>,
    finished: Condvar,
    /// How many writes were in the lane at its last commit.
    crowd: AtomicUsize,
    locking: Group<Ahead, Result<Option<(Ticket, Ahead)>>>,
    finishing: Group<(Ticket, Option<Owned>), Result<Option<u64>>>,
}

#[derive(Default)]
struct Session {
    /// Borrowed for as long as a lock is held.
    lease: Option<Lease>,
    /// Each lock's key. PostgreSQL would grant a session its own lock again, so this is what keeps threads apart.
    locks: HashMap<VaultName, i32>,
    /// How many sessions have ended before this one.
    number: u64,
}

/// A lock, and the session that it would be lost with.
struct Ticket {
    vault: VaultName,
    session: u64,
}

type Owned = (Origin, Vec<NewRow<'static>>);

impl Lane {
    fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the last group to commit, and then for as many writes as it had. Most of a group's cost is fixed, and
    /// one that set out with the first write to come back would split the lane's clients into small groups for good.
    fn free_session(&self) -> MutexGuard<'_, Session> {
        let waited = self.finished.wait_timeout_while(self.session(), GATHERING, |session| !session.locks.is_empty());
        let (session, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if session.locks.is_empty() {
            self.locking.gather(self.crowd.load(Relaxed), GATHERING);
        }
        session
    }
}

impl Session {
    /// Gives the connection back once it holds no lock, or has lost them all.
    fn tidy(&mut self) {
        if self.locks.is_empty() || self.lease.as_ref().is_some_and(|lease| lease.is_broken()) {
            *self = Self { number: self.number + 1, ..Self::default() };
        }
    }

    fn lock(&mut self, pool: &Arc<Pool>, mut asked: Vec<Ahead>) -> Vec<Result<Option<(Ticket, Ahead)>>> {
        let is_first = |at: usize| asked[..at].iter().all(|earlier| earlier.vault != asked[at].vault);
        let is_tried = |at: usize| is_first(at) && !self.locks.contains_key(&asked[at].vault);
        let tried: Vec<bool> = (0..asked.len()).map(is_tried).collect();
        let (started, had_lease) = (Instant::now(), self.lease.is_some());
        let mut trying: Vec<_> = asked.iter_mut().zip(&tried).filter(|it| *it.1).map(|it| it.0).collect();
        let outcome = if trying.is_empty() { Ok(()) } else { self.try_locks(pool, &mut trying) };
        if outcome.is_err() {
            // Only the end of the session frees whatever it may have locked.
            self.lease.iter().for_each(|lease| lease.abandon());
        }
        self.tidy();
        let grant = |(ahead, is_tried): (Ahead, bool)| match &outcome {
            Ok(()) if is_tried && self.locks.contains_key(&ahead.vault) => {
                Ok(Some((Ticket { vault: ahead.vault.clone(), session: self.number }, ahead)))
            }
            // A session that died while it held others' locks says nothing about a new one.
            Err(error) if !had_lease || started.elapsed() >= CONNECTING => Err(error.clone()),
            _ => Ok(None),
        };
        asked.into_iter().zip(tried).map(grant).collect()
    }

    fn try_locks(&mut self, pool: &Arc<Pool>, asked: &mut [&mut Ahead]) -> Result<()> {
        let [locks, answers] = {
            let asked = column(asked, |ahead| &**ahead);
            let (vaults, questions) = (column(&asked, |ahead| ahead.vault.as_str()), Ahead::questions(&asked));
            // Two statements, since one would see the vault as it was before it had the lock.
            let ask = |it: &Connection| {
                it.pipeline([(TRY_LOCKS, &[&vaults]), (LOOK, &column(&questions, |it| &**it as _))])
                    .inspect_err(|_| it.abandon())
            };
            match &self.lease {
                Some(lease) => ask(lease)?,
                None => pool.lend(ask).map(|(lease, rows)| (self.lease = Some(lease), rows).1)?,
            }
        };
        let mut answers = answers.iter();
        for ahead in asked {
            ahead.answer(&mut answers)?;
            let is_own = |row: &&Row| get::<&str>(row, 0).is_ok_and(|name| name == ahead.vault.as_str());
            if let Some(row) = locks.iter().find(is_own)
                && get(row, 2)?
            {
                self.locks.insert(ahead.vault.clone(), get(row, 1)?);
            }
        }
        Ok(())
    }

    /// Stores the batches, and then frees every job's lock.
    fn finish(&mut self, jobs: &[(Ticket, Option<Owned>)]) -> Vec<Result<Option<u64>>> {
        let mut outcomes = vec![Err(lost()); jobs.len()];
        let live: Vec<_> = jobs.iter().enumerate().filter(|(_, (ticket, _))| ticket.session == self.number).collect();
        let Some(lease) = self.lease.as_ref().filter(|_| !live.is_empty()) else { return outcomes };
        let batches = live.iter().filter_map(|(at, (ticket, batch))| {
            batch.as_ref().map(|(origin, rows)| (*at, Ready { vault: &ticket.vault, origin, rows }))
        });
        // An edit can turn out large.
        let (small, mut alone): (Vec<_>, Vec<_>) = batches.partition(|(_, batch)| batch.size() <= BYTES);
        if !small.is_empty() {
            for (&(at, batch), outcome) in small.iter().zip(apply(lease, &column(&small, |it| it.1))) {
                // The database may have refused the group over one batch.
                let is_refused = outcome.as_ref().is_err_and(|error| error.code() == ErrorCode::BackendUnavailable);
                alone.extend((is_refused && small.len() > 1).then_some((at, batch)));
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

/// A lock in a lane. It ends with its one batch.
pub(super) struct InLane {
    database: Arc<Database>,
    lock: Option<(Ticket, Rc<Ahead>)>,
}

impl InLane {
    /// `None` if the write is too large for a lane, or would have to wait.
    pub(super) fn take(database: &Arc<Database>, vault: &VaultName, forecast: &Forecast<'_>) -> Result<Option<Self>> {
        if forecast.notes.len() > NOTES || forecast.bytes > BYTES || held::session(database).is_some() {
            return Ok(None);
        }
        let (lane, ahead) = (database.lane(vault), Ahead::new(vault, forecast));
        let pool = &database.lane_sessions;
        let granted =
            lane.locking.join(ahead, || lane.free_session(), |mut session, asked| session.lock(pool, asked))?;
        let Some((ticket, ahead)) = granted else { return Ok(None) };
        // A small append or move can carry a large note.
        let is_small = ahead.wanted_bytes() <= BYTES as u64;
        let locked = Self { database: Arc::clone(database), lock: Some((ticket, held::keep_ahead(database, ahead))) };
        Ok(is_small.then_some(locked))
    }

    fn finish(&mut self, batch: Option<Owned>) -> Result<Option<u64>> {
        let (ticket, _) = self.lock.take().ok_or_else(lost)?;
        let lane = self.database.lane(&ticket.vault);
        let gather = || {
            let session = lane.session();
            lane.finishing.gather(session.locks.len(), GATHERING);
            session
        };
        lane.finishing.join((ticket, batch), gather, |mut session, jobs| {
            let outcomes = session.finish(&jobs);
            lane.crowd.store(jobs.len() + lane.locking.waiting(), Relaxed);
            drop(session);
            lane.finished.notify_one();
            outcomes
        })
    }
}

impl Drop for InLane {
    fn drop(&mut self) {
        if self.lock.is_some() {
            let _ = self.finish(None);
        }
    }
}

impl Writer for InLane {
    fn finished(&self, request_id: &str) -> Result<Option<Batch>> {
        let (_, ahead) = self.lock.as_ref().ok_or_else(lost)?;
        if ahead.is_new_request(request_id) {
            return Ok(None);
        }
        snapshot::batch(&self.database.query(snapshot::BY_REQUEST, &[&ahead.vault.as_str(), &request_id])?)
    }

    fn apply(&mut self, origin: &Origin, writes: &[Write<'_>]) -> Result<Option<u64>> {
        let (_, ahead) = self.lock.as_ref().ok_or_else(lost)?;
        let rows = new_rows(&ahead.vault, writes, Some(ahead), |sql, params| self.database.query(sql, params))?;
        self.finish(Some((origin.clone(), rows.into_iter().map(NewRow::into_owned).collect())))
    }
}
