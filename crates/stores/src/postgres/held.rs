//! The locks that this thread holds, through which it also reads.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::thread::LocalKey;

use super::Database;
use super::ahead::Ahead;
use super::pool::Lease;

/// By the address of their database, which a lock keeps in place.
type Held<T> = RefCell<Vec<(*const Database, Weak<T>)>>;

thread_local! {
    static SESSIONS: Held<Lease> = const { RefCell::new(Vec::new()) };
    static AHEAD: Held<Ahead> = const { RefCell::new(Vec::new()) };
}

fn find<T>(held: &'static LocalKey<Held<T>>, database: &Arc<Database>) -> Option<Rc<T>> {
    held.with_borrow(|held| held.iter().filter(|it| it.0 == Arc::as_ptr(database)).find_map(|it| it.1.upgrade()))
}

fn keep<T>(held: &'static LocalKey<Held<T>>, database: &Arc<Database>, value: T) -> Rc<T> {
    let value = Rc::new(value);
    held.with_borrow_mut(|held| {
        held.retain(|(_, value)| value.strong_count() > 0);
        held.push((Arc::as_ptr(database), Rc::downgrade(&value)));
    });
    value
}

/// This thread's own session. It reads and takes further locks there too, since a holder that waited for a second
/// connection could wait on those who wait for its lock.
pub(super) fn session(database: &Arc<Database>) -> Option<Rc<Lease>> {
    find(&SESSIONS, database)
}

pub(super) fn keep_session(database: &Arc<Database>, lease: Lease) -> Rc<Lease> {
    keep(&SESSIONS, database, lease)
}

/// What came with this thread's lock in a lane.
pub(super) fn ahead(database: &Arc<Database>) -> Option<Rc<Ahead>> {
    find(&AHEAD, database)
}

pub(super) fn keep_ahead(database: &Arc<Database>, ahead: Ahead) -> Rc<Ahead> {
    keep(&AHEAD, database, ahead)
}
