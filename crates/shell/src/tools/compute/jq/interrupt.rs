//! The ways in which a filter ends early.

use std::fmt::Display;

use super::value::Value;
use crate::stop::{Stop, unsupported};

pub(super) type JqResult<T = ()> = Result<T, Interrupt>;

pub(super) enum Interrupt {
    /// An error with the value that jq gives to `catch`.
    Error(Value),
    /// An error that jq words otherwise, so that `catch` must not look at it.
    Failure(String),
    /// Leaves the `label`, or the function such as `first`, that has this number.
    Break(usize),
    /// No `try` catches this.
    Stop(Stop),
}

impl From<Stop> for Interrupt {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl Interrupt {
    /// What this is where no `try` is around it, and the command cannot go on.
    pub(super) fn into_stop(self) -> Stop {
        match self {
            Self::Stop(stop) => stop,
            Self::Failure(message) => unsupported(format!("an argument of `jq` with an error ({message})")),
            Self::Error(_) | Self::Break(_) => unsupported("an argument of `jq` with an error"),
        }
    }
}

/// Ends the run, naming something that a program has or does.
pub(super) fn refuse(what: impl Display) -> Interrupt {
    unsupported(format!("{what} in `jq`")).into()
}

/// An error in jq's own words.
pub(super) fn error(message: String) -> Interrupt {
    Interrupt::Error(message.into())
}
