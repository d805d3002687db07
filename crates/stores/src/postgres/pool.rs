//! A bounded set of connections, opened when first needed and without a thread of its own.

use std::ops::Deref;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use soulfs_vfs::Result;

use super::connection::{Connection, PATIENCE, busy};

pub(super) type Connect = Arc<dyn Fn() -> Result<Connection> + Send + Sync>;

pub(super) struct Pool {
    connect: Connect,
    size: usize,
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    idle: Vec<Connection>,
    lent: usize,
}

/// A connection that goes back to its pool when dropped, unless it is broken.
pub(super) struct Lease {
    pub(super) pool: Arc<Pool>,
    connection: Option<Connection>,
}

impl Pool {
    pub(super) fn new(connect: Connect, size: usize) -> Arc<Self> {
        Arc::new(Self { connect, size, state: Mutex::default(), returned: Condvar::new() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lends a connection on which `first` has run. That must be safe to repeat: an idle connection may be dead.
    pub(super) fn lend<T>(self: &Arc<Self>, first: impl Fn(&Connection) -> Result<T>) -> Result<(Lease, T)> {
        let is_full = |state: &mut State| state.lent == self.size;
        let waited = self.returned.wait_timeout_while(self.state(), PATIENCE, is_full);
        let (mut state, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        if wait.timed_out() {
            return Err(busy("every connection to the database is in use"));
        }
        state.lent += 1;
        let mut lease = Lease { pool: Arc::clone(self), connection: state.idle.pop() };
        drop(state);
        if lease.connection.is_some() {
            let started = Instant::now();
            match first(&lease) {
                Err(_) if lease.is_broken() && started.elapsed() < PATIENCE => self.state().idle.clear(),
                outcome => return outcome.map(|value| (lease, value)),
            }
        }
        lease.connection = Some((self.connect)()?);
        first(&lease).map(|value| (lease, value))
    }
}

impl Deref for Lease {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection.as_ref().expect("a lease is handed out with its connection")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut state = self.pool.state();
        state.lent -= 1;
        state.idle.extend(self.connection.take().filter(|connection| !connection.is_broken()));
        self.pool.returned.notify_one();
    }
}
