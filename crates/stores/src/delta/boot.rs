//! Telling whether the machine has been restarted since something was written.
//!
//! The system's boot id says so exactly, but the sandboxes of coding agents on a Mac hide it. Then the clocks say it:
//! the time of day less the time since the start stays the same within a boot, and a restart moves it on by at least
//! as long as the machine had been up.
//!
//! By the clocks, a boot is the same if the uptime has not fallen and the start has moved by at most half of it, and at
//! most a minute.

use std::sync::OnceLock;
use std::time::SystemTime;

use crate::format::to_millis;

/// Stands for the boot id where the system gives none.
const NO_ID: &str = "unknown";
/// The most, in milliseconds, by which setting the clock may seem to move the start. More counts as a restart.
const CLOCK_STEP: u64 = 60_000;

/// One moment of one boot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct BootMoment {
    /// Milliseconds from the epoch to the machine's start.
    pub(super) started: u64,
    /// Milliseconds since then, sleep included.
    pub(super) uptime: u64,
}

impl BootMoment {
    pub(super) fn now() -> Self {
        let uptime = soulfs_platform::uptime().as_millis() as u64;
        Self { started: to_millis(SystemTime::now()).saturating_sub(uptime), uptime }
    }

    fn is_in_same_boot_as(self, later: Self) -> bool {
        let tolerance = CLOCK_STEP.min(self.uptime / 2);
        self.uptime <= later.uptime && self.started.abs_diff(later.started) <= tolerance
    }
}

/// Whether what was written under the boot id `written_id`, at `moment` if that is known, is of this boot.
pub(super) fn is_this_boot(written_id: &str, moment: Option<BootMoment>) -> bool {
    if written_id != NO_ID && id() != NO_ID {
        return written_id == id();
    }
    moment.is_some_and(|moment| moment.is_in_same_boot_as(BootMoment::now()))
}

/// This boot's id, as one word of at most 64 characters.
pub(super) fn id() -> &'static str {
    static ID: OnceLock<String> = OnceLock::new();
    ID.get_or_init(|| {
        let id = soulfs_platform::boot_id().unwrap_or_default();
        id.split_whitespace().next().unwrap_or(NO_ID).chars().take(64).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clocks_tell_a_restart_from_a_clock_that_was_set() {
        let written = BootMoment { started: 1_000_000, uptime: 20_000 };
        assert!(written.is_in_same_boot_as(BootMoment { started: 1_002_000, uptime: 900_000 }));
        // Restarted at once.
        assert!(!written.is_in_same_boot_as(BootMoment { started: 1_020_000, uptime: 900_000 }));
        // Restarted with a clock that always begins at the same time.
        assert!(!written.is_in_same_boot_as(BootMoment { started: 1_000_000, uptime: 5_000 }));
    }

    #[test]
    fn a_mark_without_an_id_is_judged_by_its_moment() {
        assert!(is_this_boot(NO_ID, Some(BootMoment::now())));
        assert!(!is_this_boot(NO_ID, None));
        assert!(!is_this_boot("another-boot", None));
    }
}
