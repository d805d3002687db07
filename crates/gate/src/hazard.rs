//! What a script does by itself that the default rules may ask about, beyond what every rule is told.

use soulfs_harness::Sought;

use crate::intent::Reach;

/// Each path is absolute.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Hazard {
    /// It prints lines of these files, where the agent sees them.
    Shows { path: String, reach: Reach, sought: Sought },
    /// It prints a login that another program keeps. These are the command's words.
    ShowsLogin(Vec<String>),
    /// It gives a file's text a second name.
    Copies { from: String, to: String },
    /// A program that it spells out writes to this file.
    Rewrites(String),
}

impl Hazard {
    pub(crate) fn shows_whole(path: String) -> Self {
        Self::Shows { path, reach: Reach::Itself, sought: Sought::Everything }
    }
}
