//! The two ways in which a program is stopped.

use std::fmt::Display;

use crate::stop::{Stop, failed, unsupported};

/// Ends the run, naming something that a program has or does.
pub(super) fn refuse(what: impl Display) -> Stop {
    unsupported(format!("{what} in `awk`"))
}

/// Ends the command as one of gawk's fatal errors does.
pub(super) fn fatal(message: impl Display) -> Stop {
    failed(2, format!("fatal: {message}"))
}
