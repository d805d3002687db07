//! Cancelling work so that it applies all of its changes or none.
//!
//! [`Cancellation::run`] makes the work of one thread cancellable. Whatever waits calls [`check`] now and then, and
//! whatever is about to make a lasting change calls [`commit`], after which the work is carried through. Outside such a
//! run both do nothing. Passing a handle down instead was turned down: every method of every backend and store would
//! have to take it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::{Error, ErrorCode, Result};

/// How long a wait goes on before it looks for a cancellation again.
pub const TICK: Duration = Duration::from_millis(20);

/// A wish to stop one piece of work. Its clones share that wish, across threads.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

/// The work of this thread, for as long as it can still be cancelled.
#[derive(Clone)]
struct Cancellable {
    cancellation: Cancellation,
    catch_up: Rc<dyn Fn()>,
}

thread_local! {
    static CANCELLABLE: RefCell<Option<Cancellable>> = const { RefCell::new(None) };
}

impl Cancellation {
    /// That of this thread's work, for handing to its helper threads. Where there is none, one that never comes.
    pub fn current() -> Self {
        CANCELLABLE.with_borrow(|work| work.as_ref().map(|work| work.cancellation.clone())).unwrap_or_default()
    }

    /// Asks for the work to stop.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    /// Whether the work has been asked to stop.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// Fails if the work has been asked to stop.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            return Err(Error::new(ErrorCode::IoError, "the call was cancelled", "nothing was changed"));
        }
        Ok(())
    }

    /// Does `work` on this thread. Gives `None` if it was cancelled before its first change.
    ///
    /// `catch_up` is called just before that change, to take in a cancellation that has arrived and not been read yet.
    pub fn run<T>(&self, catch_up: impl Fn() + 'static, work: impl FnOnce() -> T) -> Option<T> {
        struct EndOfRun;
        impl Drop for EndOfRun {
            fn drop(&mut self) {
                CANCELLABLE.set(None);
            }
        }

        if self.is_cancelled() {
            return None;
        }
        CANCELLABLE.set(Some(Cancellable { cancellation: self.clone(), catch_up: Rc::new(catch_up) }));
        let _end = EndOfRun;
        let outcome = work();
        check().is_ok().then_some(outcome)
    }
}

/// Fails if this thread's work has been cancelled, and has changed nothing yet.
pub fn check() -> Result<()> {
    CANCELLABLE.with_borrow(|work| work.as_ref().map_or(Ok(()), |work| work.cancellation.check()))
}

/// Fails if this thread's work has been cancelled. Otherwise it can no longer be, so a change may follow.
pub fn commit() -> Result<()> {
    let Some(work) = CANCELLABLE.with_borrow(Clone::clone) else { return Ok(()) };
    (work.catch_up)();
    work.cancellation.check()?;
    CANCELLABLE.set(None);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cancellation_that_is_caught_up_with_refuses_the_first_change() {
        let cancellation = Cancellation::default();
        let unread = cancellation.clone();
        let outcome = cancellation.run(
            move || unread.cancel(),
            || {
                assert!(check().is_ok());
                assert!(commit().is_err());
                assert!(commit().is_err());
            },
        );
        assert_eq!(outcome, None);
        assert!(commit().is_ok(), "later work on this thread is not affected");
    }

    #[test]
    fn work_that_has_made_a_change_is_carried_through() {
        let cancellation = Cancellation::default();
        let outcome = cancellation.run(
            || {},
            || {
                commit()?;
                cancellation.cancel();
                check()?;
                commit()
            },
        );
        assert!(matches!(outcome, Some(Ok(()))));
    }
}
