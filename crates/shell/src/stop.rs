//! The ways in which a command ends early.

use std::fmt::Display;

pub(crate) type Result<T, E = Stop> = std::result::Result<T, E>;

/// Why a whole run was given up. No script can catch one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It used a command, an option or a form that this shell does not have. The text names it, as in "`sort -M`".
    Unsupported(String),
    /// It went past a limit, which the text states.
    Limit(String),
    /// It has a mistake, such as a syntax error, which the text states with its line.
    Mistake(String),
}

/// What cuts a command short, and travels up to whatever deals with it.
#[derive(Debug)]
pub(crate) enum Stop {
    Refused(Refusal),
    /// The command complains with this message after its name, and ends with this status. The script goes on.
    Failed {
        status: u8,
        message: String,
    },
    /// The shell or subshell ends with this status.
    Exit(u8),
    Return(u8),
    /// Leaves this many loops.
    Break(usize),
    /// Leaves one loop fewer than this, and goes on with the next.
    Continue(usize),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

/// Ends the run. `what` completes the sentence "this shell does not support ...".
pub(crate) fn unsupported(what: impl Display) -> Stop {
    Refusal::Unsupported(what.to_string()).into()
}

/// Ends the run at a limit. `message` is a whole sentence.
pub(crate) fn past_limit(message: impl Display) -> Stop {
    Refusal::Limit(message.to_string()).into()
}

/// Ends the command as the real one would fail.
pub(crate) fn failed(status: u8, message: impl Display) -> Stop {
    Stop::Failed { status, message: message.to_string() }
}
