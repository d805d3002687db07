//! Times as the history keeps them: nanoseconds since 1970.

use std::time::{Duration, SystemTime};

pub(crate) type Nanos = i64;

pub(crate) const SECOND: Nanos = 1_000_000_000;
/// By how much a file's time may lag behind the clock.
pub(crate) const TICK: Nanos = SECOND / 50;
pub(crate) const DAY: Nanos = 24 * 60 * 60 * SECOND;

pub(crate) fn now() -> Nanos {
    of(SystemTime::now())
}

/// No file that is changed from now on gets an earlier time.
pub(crate) fn earliest_stamp() -> Nanos {
    of(soulfs_platform::earliest_file_time())
}

pub(crate) fn of_parts(seconds: i64, nanoseconds: i64) -> Nanos {
    seconds.saturating_mul(SECOND).saturating_add(nanoseconds)
}

pub(crate) fn of(time: SystemTime) -> Nanos {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, span)
}

pub(crate) fn span(duration: Duration) -> Nanos {
    duration.as_nanos().try_into().unwrap_or(Nanos::MAX)
}

pub(crate) fn as_time(time: Nanos) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_nanos(time.try_into().unwrap_or(0))
}
