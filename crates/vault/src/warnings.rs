//! What a person should know about a call that still succeeded, such as that its answer came from a cache.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use soulfs_vfs::locked;

/// Where to send what a person should know about a call that still succeeded. By default, nowhere.
#[derive(Clone)]
pub struct Warnings {
    receive: Arc<dyn Fn(&str) + Send + Sync>,
    offline_age: Arc<Mutex<Option<Duration>>>,
}

impl Warnings {
    /// Sends each warning to `receive`.
    pub fn new(receive: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { receive: Arc::new(receive), offline_age: Arc::default() }
    }

    /// Sends one warning.
    pub fn warn(&self, warning: &str) {
        (self.receive)(warning);
    }

    /// If any read since the last call came from a cache because its server was out of reach, the age of the oldest.
    pub fn take_offline_age(&self) -> Option<Duration> {
        locked(&self.offline_age).take()
    }

    /// Tells of a read from a copy of this `age`, and `why` the server was not asked instead.
    #[doc(hidden)]
    pub fn warn_offline(&self, age: Duration, why: &str) {
        let earlier = {
            let mut oldest = locked(&self.offline_age);
            let older = oldest.unwrap_or_default().max(age);
            oldest.replace(older)
        };
        if earlier.is_none_or(|earlier| age.as_secs() / 60 > earlier.as_secs() / 60) {
            self.warn(&format!("{} ({why})", offline_notice(age)));
        }
    }
}

impl Default for Warnings {
    fn default() -> Self {
        Self::new(|_| {})
    }
}

impl fmt::Debug for Warnings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Warnings")
    }
}

/// The words that mark an answer from a cache.
pub fn offline_notice(age: Duration) -> String {
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    let (seconds, unit) = units.into_iter().find(|(seconds, _)| age.as_secs() >= *seconds).unwrap_or((1, "second"));
    let count = age.as_secs() / seconds;
    let plural = if count == 1 { "" } else { "s" };
    format!("offline: the store is out of reach, so this is a copy from {count} {unit}{plural} ago, and writes fail")
}
