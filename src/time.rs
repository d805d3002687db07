//! Times as commands print and accept them.

use std::time::SystemTime;

use jiff::{Span, Timestamp, ZonedDateTime, civil, tz::TimeZone};
use soulfs_door::{Error, ErrorCode, Result};

/// RFC 3339 in UTC, to the millisecond.
pub(crate) fn format(time: SystemTime) -> String {
    format!("{:.3}", Timestamp::try_from(time).unwrap_or(Timestamp::MAX))
}

/// An RFC 3339 time, a local date or date and time, or a span before now such as `2h`.
pub(crate) fn parse(text: &str) -> Result<SystemTime> {
    let exact = text.parse::<Timestamp>().ok();
    // Without the dashes, a Unix time or a number could pass for a date.
    let local = || {
        text.parse::<civil::DateTime>().ok().filter(|_| text.contains('-'))?.to_zoned_datetime(TimeZone::system()).ok()
    };
    let ago = || ZonedDateTime::now().checked_sub(text.parse::<Span>().ok()?.abs()).ok();
    exact.or_else(|| Some(local().or_else(ago)?.timestamp())).and_then(|time| time.try_into().ok()).ok_or_else(|| {
        let hint =
            "give a span such as 30m, 2h or 3d, a date such as 2031-04-09, or a time such as 2031-04-09T14:00:00Z";
        Error::new(ErrorCode::InvalidRange, format!("{text:?} is not a time"), hint)
    })
}
