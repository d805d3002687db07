//! What a call says that it will do to files, before the disk or git is asked which files those are.

use std::collections::HashSet;

use crate::effects::EffectKind;
use crate::intent::{Filter, GitView};
use crate::place::{NOTES, UNKNOWN_PART};

/// It is gathered while a call is judged, and costs no look at the disk.
#[derive(Default)]
pub(crate) struct FilePlan {
    pub(crate) aims: HashSet<(String, Aim)>,
    /// The folders in which it runs something that may change any file.
    pub(crate) writes_from: Vec<String>,
    /// It starts a command that it does not wait for.
    pub(crate) goes_on: bool,
}

/// What is to be done at a path.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Aim {
    /// To the file that the path leads to.
    File(EffectKind),
    /// To the entry itself, even if that is a link.
    Entry(EffectKind),
    /// Removing what passes the filter below it.
    Sweep(Box<Filter>),
    /// Copying this file or folder over it.
    CopyOf(String),
    /// Having git, run in this folder, put back the files of this view.
    GitReset(GitView),
}

impl FilePlan {
    /// `path` is absolute. A note, and a path that could not be worked out, are left out.
    pub(crate) fn add(&mut self, path: String, aim: Aim) {
        let is_known = !path.contains(UNKNOWN_PART) && !path.contains('\0');
        if is_known && !path.starts_with(NOTES) {
            self.aims.insert((path, aim));
        }
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.aims.extend(other.aims);
        self.writes_from.extend(other.writes_from);
        self.goes_on |= other.goes_on;
    }
}
