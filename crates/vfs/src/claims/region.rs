//! What an operation claims, and the one function that says whether two claims collide.
//!
//! A claim depends on the operation alone, never on what exists, so a verdict cannot depend on who ran first. That is
//! why a write also touches the folders above it, any of which it might create.
//!
//! | Operation | Region |
//! |---|---|
//! | Read, write, `stat`, `exists`, `mkdir`, plain `remove` | The path |
//! | `list` | The folder's entries |
//! | `glob` | Whatever could match, existing or not |
//! | `search`, `grep`, recursive `remove`, both ends of a move | The subtree |
//!
//! Writing different files in one folder is no conflict. In a fork, a non-recursive `mkdir` or a `symlink` also reads
//! its parent.

use std::sync::Arc;

use crate::path::ancestors;
use crate::{Glob, VfsPath};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Region {
    /// One entry.
    Path,
    /// One entry, made without making the folders above it.
    Leaf,
    /// Whether a folder is there, which a leaf in it depends on.
    Presence,
    /// A folder's entries.
    Listing,
    /// Whatever matches below a folder, whether or not it exists.
    Pattern(Arc<Glob>),
    /// An entry and all that lies below it.
    Subtree,
}

impl Region {
    /// This region as it is claimed below an identity, whose names have lost their case.
    pub(crate) fn in_lower_case(&self) -> Self {
        match self {
            Self::Pattern(glob) => {
                Glob::new(&glob.as_str().to_lowercase()).map_or(Self::Subtree, |glob| Self::Pattern(Arc::new(glob)))
            }
            other => other.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Claim {
    pub(crate) anchor: VfsPath,
    pub(crate) region: Region,
    pub(crate) writes: bool,
}

impl Claim {
    /// What it names below its anchor; empty unless it is a pattern.
    pub(crate) fn pattern(&self) -> &str {
        if let Region::Pattern(glob) = &self.region { glob.as_str() } else { "" }
    }

    /// Whether either claim could change what the other covers. That needs one's anchor at or below the other's.
    pub(super) fn collides_with(&self, other: &Self) -> bool {
        (self.writes && self.changes(other)) || (other.writes && other.changes(self))
    }

    /// Whether this write could change anything in `other`'s region.
    fn changes(&self, other: &Self) -> bool {
        if other.anchor.below(&self.anchor).is_some() {
            return true;
        }
        let Some(rest) = self.anchor.below(&other.anchor) else { return false };
        match &other.region {
            // Nothing creates the root.
            Region::Path | Region::Leaf => !other.anchor.is_root(),
            Region::Presence => self.region != Region::Leaf,
            Region::Listing | Region::Subtree => true,
            Region::Pattern(glob) => {
                glob.matches(rest)
                    || ancestors(rest).any(|folder| glob.matches(folder))
                    || (self.region == Region::Subtree && glob.may_match_below(rest))
            }
        }
    }
}
