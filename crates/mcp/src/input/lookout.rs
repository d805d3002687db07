//! A thread that listens for the client while a slow call keeps the runtime's own thread busy.
//!
//! It looks at intervals, and sleeps only once calls have stopped coming, so a run of quick calls never has to wake it.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use soulfs_door::vfs::locked;

/// How often it looks. A ping or a cancellation behind a slow call is heard within this time.
const INTERVAL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Lookout {
    state: Mutex<Watch>,
    woken: Condvar,
}

#[derive(Default)]
struct Watch {
    is_started: bool,
    is_asleep: bool,
    is_dismissed: bool,
    is_in_call: bool,
    has_had_call: bool,
}

impl Lookout {
    /// Notes that a call begins. The thread starts with the first, and calls `look` whenever it finds one under way.
    ///
    /// `false` if no thread can be had.
    pub(super) fn begin_call(self: &Arc<Self>, look: impl Fn() + Send + 'static) -> bool {
        let mut state = locked(&self.state);
        state.is_in_call = true;
        state.has_had_call = true;
        if state.is_asleep {
            self.woken.notify_one();
        }
        if !state.is_started && !state.is_dismissed {
            let lookout = Arc::clone(self);
            state.is_started = std::thread::Builder::new().spawn(move || lookout.keep_watch(look)).is_ok();
        }
        state.is_started
    }

    pub(super) fn end_call(&self) {
        locked(&self.state).is_in_call = false;
    }

    /// Ends the thread for good.
    pub(super) fn dismiss(&self) {
        locked(&self.state).is_dismissed = true;
        self.woken.notify_one();
    }

    fn keep_watch(&self, look: impl Fn()) {
        loop {
            std::thread::sleep(INTERVAL);
            let mut state = locked(&self.state);
            if state.is_dismissed {
                return;
            }
            let has_had_call = std::mem::take(&mut state.has_had_call);
            if state.is_in_call {
                drop(state);
                look();
            } else if !has_had_call {
                state.is_asleep = true;
                let woken = self.woken.wait_while(state, |state| !state.has_had_call && !state.is_dismissed);
                woken.unwrap_or_else(PoisonError::into_inner).is_asleep = false;
            }
        }
    }
}
