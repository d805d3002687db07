//! What a store with files reports of hand edits.

use std::fmt;

use soulfs_vfs::Glob;

use crate::Revision;

/// The part of a vault to look at for outside changes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    /// Exact paths.
    pub paths: Vec<String>,
    /// Patterns.
    pub globs: Vec<Glob>,
}

impl Scope {
    /// Just these paths.
    pub fn paths<'a>(paths: impl IntoIterator<Item = &'a str>) -> Self {
        Self { paths: paths.into_iter().map(str::to_owned).collect(), globs: Vec::new() }
    }

    /// The whole vault.
    pub fn all() -> Self {
        Self { paths: Vec::new(), globs: vec![everything()] }
    }

    /// Whether `path` is in the scope.
    pub fn covers(&self, path: &str) -> bool {
        self.globs.iter().any(|glob| glob.matches(path)) || self.paths.iter().any(|own| own == path)
    }
}

/// How a vault's files differ from what is committed.
#[derive(Debug, Default)]
pub struct Outside {
    /// The differences that no writer caused, sorted by path.
    pub changes: Vec<OutsideChange>,
    /// Paths whose files may differ only because a writer has not finished, or never will.
    pub unfinished: Vec<String>,
    /// Whether the vault's folder itself is missing.
    pub folder_is_gone: bool,
}

/// A file that was edited, added or deleted by hand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutsideChange {
    /// The file's path in the vault, in NFC. It need not be a valid note path.
    pub path: String,
    /// What is committed there.
    pub committed: Option<Revision>,
    /// What is there instead.
    pub found: FileState,
    /// Why it is held, if that was decided earlier.
    pub held_because: Option<String>,
}

/// What is at a note's place on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileState {
    /// Nothing.
    Missing,
    /// A file with this revision.
    File(Revision),
    /// Something that cannot be a note, for this reason.
    Unusable(Obstacle),
}

/// Why something on the disk cannot be a note. It displays as that reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It is larger than a note may be.
    TooLarge,
    /// This process may not read it.
    Unreadable,
    /// It is no regular file.
    NotAFile,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooLarge => "the file is larger than 16 MiB",
            Self::Unreadable => "the file's permissions keep it from being read",
            Self::NotAFile => "it is a link or a special file, or lies below one",
        })
    }
}

impl FileState {
    /// The revision, if a usable file is there.
    pub fn revision(self) -> Option<Revision> {
        if let Self::File(revision) = self { Some(revision) } else { None }
    }

    /// Whether this is what a note at `revision`, or no note, looks like on disk.
    pub fn is(self, revision: Option<Revision>) -> bool {
        self == revision.map_or(Self::Missing, Self::File)
    }
}

/// An outside change whose file has since been replaced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Aside {
    /// The store's name for it.
    pub key: String,
    /// The path that it was at.
    pub path: String,
    /// What was committed when it was made.
    pub base: Option<Revision>,
    /// Its bytes; `None` if it was a deletion.
    pub revision: Option<Revision>,
}

/// Whether an [`Aside`] still awaits the owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsideState {
    /// It does.
    Held,
    /// It was accepted or discarded.
    Closed,
}

/// The glob that matches every note.
pub fn everything() -> Glob {
    Glob::new("**").expect("`**` is a valid glob")
}
