//! A bounded set of connections, opened when first needed and without a thread of its own.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Instant;

use soulfs_vfs::{Result, locked};

use super::connection::{PATIENCE, PgConnection};
use crate::errors::busy;

/// Opens a connection that is ready for use.
pub(super) type Connect = Arc<dyn Fn() -> Result<PgConnection> + Send + Sync>;

/// At most `size` connections.
pub(super) struct Pool {
    connect: Connect,
    size: usize,
    state: Mutex<PoolState>,
    returned: Condvar,
    pooler: Arc<PoolerSessions>,
}

/// What all the pools of one database have from a pooler. Its sessions may be few, so none idles in one pool while
/// another asks for a new one.
#[derive(Default)]
struct PoolerSessions {
    idle: Mutex<Vec<PgConnection>>,
    /// Whether the newest took the pooler's last session.
    is_full: AtomicBool,
}

#[derive(Default)]
struct PoolState {
    idle: Vec<PgConnection>,
    lent: usize,
}

/// A connection that goes back to its pool when dropped, unless it is broken.
pub(super) struct Lease {
    pub(super) pool: Arc<Pool>,
    connection: Option<PgConnection>,
}

impl Pool {
    /// Pools of these sizes, for one database.
    pub(super) fn several<const N: usize>(connect: &Connect, sizes: [usize; N]) -> [Arc<Self>; N] {
        let pooler = Arc::<PoolerSessions>::default();
        sizes.map(|size| {
            let (connect, pooler) = (Arc::clone(connect), Arc::clone(&pooler));
            Arc::new(Self { connect, size, state: Mutex::default(), returned: Condvar::new(), pooler })
        })
    }

    /// Whether the database is behind a pooler that had no further session to give.
    pub(super) fn is_pooler_full(&self) -> bool {
        self.pooler.is_full.load(Relaxed)
    }

    /// Lends a connection on which `first` has run. That must be safe to repeat: an idle connection may be dead.
    pub(super) fn lend<T>(self: &Arc<Self>, first: impl Fn(&PgConnection) -> Result<T>) -> Result<(Lease, T)> {
        let is_full = |state: &mut PoolState| state.lent == self.size;
        let waited = self.returned.wait_timeout_while(locked(&self.state), PATIENCE, is_full);
        let (mut state, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        if wait.timed_out() {
            return Err(busy("every connection to the database is in use"));
        }
        state.lent += 1;
        let idle = state.idle.pop().or_else(|| locked(&self.pooler.idle).pop());
        let mut lease = Lease { pool: Arc::clone(self), connection: idle };
        drop(state);
        if lease.connection.is_some() {
            let started = Instant::now();
            match first(&lease) {
                Err(_) if lease.is_broken() && started.elapsed() < PATIENCE => {
                    locked(&self.state).idle.clear();
                    locked(&self.pooler.idle).clear();
                }
                outcome => return outcome.map(|value| (lease, value)),
            }
        }
        // A pooler gets a broken one's session back before it is asked for another.
        lease.connection = None;
        let connection = (self.connect)()?;
        self.pooler.is_full.store(connection.pooled().is_some_and(|session| session.is_last), Relaxed);
        lease.connection = Some(connection);
        first(&lease).map(|value| (lease, value))
    }
}

impl Deref for Lease {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        self.connection.as_ref().expect("a lease is handed out with its connection")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut state = locked(&self.pool.state);
        state.lent -= 1;
        match self.connection.take().filter(|connection| !connection.is_broken()) {
            Some(connection) if connection.pooled().is_some() => locked(&self.pool.pooler.idle).push(connection),
            direct => state.idle.extend(direct),
        }
        self.pool.returned.notify_one();
    }
}
