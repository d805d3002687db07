//! A deed: one thing that a question asks leave to do, whichever rule asked and however the call was spelled.

use std::path::Path;

use serde::{Deserialize, Serialize};
use soulfs_rules::{Case, Pattern, Surface, Text};

use super::words;
use crate::finding::Subject;
use crate::intent::Access;
use crate::place::NOTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum DeedKind {
    Shell,
    Tool,
    Read,
    Write,
    Mkdir,
    Remove,
}

impl DeedKind {
    /// How a pattern for it starts.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Shell => "shell",
            Self::Tool => "tool",
            Self::Read => "read",
            Self::Write | Self::Mkdir => "write",
            Self::Remove => "remove",
        }
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        [Self::Shell, Self::Tool, Self::Read, Self::Write, Self::Remove].into_iter().find(|kind| kind.name() == name)
    }

    fn is_change(self) -> bool {
        matches!(self, Self::Write | Self::Mkdir | Self::Remove)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Deed {
    pub(super) kind: DeedKind,
    /// A command in its plainest form, a tool's name, or where a path really leads.
    pub(super) value: String,
    /// It is done to what a folder holds.
    pub(super) is_below: bool,
    /// It is a command that is given input, which may decide what it does.
    pub(super) is_fed: bool,
}

pub(super) fn is_folder(path: &str) -> bool {
    if path.starts_with(NOTES) { !path.ends_with(".md") } else { Path::new(path).is_dir() }
}

impl Deed {
    pub(super) fn of(subject: &Subject) -> Self {
        let kind = match (subject.surface, subject.access) {
            (Surface::Shell, _) => DeedKind::Shell,
            (Surface::Tool, _) => DeedKind::Tool,
            (_, Some(Access::Remove)) => DeedKind::Remove,
            (_, Some(Access::Mkdir)) => DeedKind::Mkdir,
            (Surface::Write, _) => DeedKind::Write,
            (Surface::Read | Surface::Outside, _) => DeedKind::Read,
        };
        let value = subject.values.last().cloned().unwrap_or_default();
        Self { kind, is_below: subject.is_recursive && is_folder(&value), is_fed: subject.is_fed, value }
    }

    /// Whether its value says all that it does. A write also has its text, a tool its arguments, a search its pattern.
    pub(super) fn is_self_contained(&self) -> bool {
        !matches!(self.kind, DeedKind::Write | DeedKind::Tool) && !self.is_below && !self.is_fed
    }

    /// Whether `other` is this deed in another spelling.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        match self.kind {
            _ if self.kind != other.kind => false,
            DeedKind::Shell => words::is_same_command(&self.value, &other.value),
            DeedKind::Tool => self.value == other.value,
            _ => self.is_below == other.is_below && path_matches(&self.value, "", &other.value),
        }
    }

    /// Whether `other` could bring about what this deed would.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let reaches = |outer: &Self, inner: &Self| {
            path_matches(&outer.value, if outer.is_below { "**" } else { "" }, &inner.value)
        };
        match (self.kind, other.kind) {
            (DeedKind::Shell, DeedKind::Shell) => words::have_same_operands(&self.value, &other.value),
            (DeedKind::Tool, DeedKind::Tool) => self.value == other.value,
            (DeedKind::Shell | DeedKind::Tool, _) | (_, DeedKind::Shell | DeedKind::Tool) => false,
            _ => self.kind.is_change() == other.kind.is_change() && (reaches(self, other) || reaches(other, self)),
        }
    }
}

/// On a Mac, names that differ in case or Unicode form are one file.
fn path_matches(start: &str, rest: &str, path: &str) -> bool {
    Pattern::glob(start, rest, Case::Folded).is_ok_and(|pattern| pattern.matches(&Text::new(path)))
}
