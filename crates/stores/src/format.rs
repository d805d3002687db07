//! What every stored format shares: times in milliseconds, and the refusal of a newer version.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use soulfs_vfs::{Error, ErrorCode};

pub(crate) fn to_millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

pub(crate) fn from_millis(millis: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(millis)
}

pub(crate) fn newer_format(part: &str, format: u64) -> Error {
    let message = format!("the store's {part} has format {format}, which is newer than this soulfs knows");
    Error::new(ErrorCode::Unsupported, message, "upgrade soulfs; the store was left untouched").with("format", format)
}

/// A number as SQL takes it. Only a bound such as "before any batch" is ever too large.
pub(crate) fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
