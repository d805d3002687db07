//! What is known, part of the way through a script, of what it prints and downloads.

use crate::hazard::Hazard;

/// What is known so far of what a script prints.
#[derive(Default)]
pub(super) struct Printing {
    /// What it has put into variables, or handed to a command, and so shows only if it prints those later.
    pub(super) loaded: Vec<Hazard>,
    /// Whether the command that was followed last prints what it is given.
    pub(super) passes_on: bool,
}

/// What a script has downloaded so far.
#[derive(Default)]
pub(super) struct Downloads {
    /// How many commands have downloaded something.
    pub(super) count: usize,
    /// Whether the current command reads a download, or has one among its arguments.
    pub(super) reach_input: bool,
    pub(super) reach_arguments: bool,
    /// Whether some variable has been given a download.
    pub(super) reach_variables: bool,
    /// Absolute.
    pub(super) files: Vec<String>,
}
