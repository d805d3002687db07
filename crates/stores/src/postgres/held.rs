//! The locks that this thread holds, through which it also reads.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::thread::LocalKey;

use super::ahead::Ahead;
use super::database::Database;
use super::pool::Lease;

/// Values by the address of their database, which a lock keeps in place.
type ByDatabase<T> = RefCell<Vec<(*const Database, Weak<T>)>>;

thread_local! {
    /// The session in which this thread holds a lock. It reads and takes further locks there too, since a holder that
    /// waited for a second connection could wait on those who wait for its lock.
    pub(super) static SESSIONS: ByDatabase<Lease> = const { RefCell::new(Vec::new()) };
    /// What came with this thread's lock in a lane.
    pub(super) static AHEAD: ByDatabase<Ahead> = const { RefCell::new(Vec::new()) };
}

/// What this thread has kept in `held` for `database`, and has not yet dropped.
pub(super) fn find<T>(held: &'static LocalKey<ByDatabase<T>>, database: &Arc<Database>) -> Option<Rc<T>> {
    let own = Arc::as_ptr(database);
    held.with_borrow(|held| held.iter().filter(|(of, _)| *of == own).find_map(|(_, value)| value.upgrade()))
}

/// Lets [`find`] give `value` for as long as the result lives.
pub(super) fn keep<T>(held: &'static LocalKey<ByDatabase<T>>, database: &Arc<Database>, value: T) -> Rc<T> {
    let value = Rc::new(value);
    held.with_borrow_mut(|held| {
        held.retain(|(_, value)| value.strong_count() > 0);
        held.push((Arc::as_ptr(database), Rc::downgrade(&value)));
    });
    value
}
