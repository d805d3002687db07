//! Links between notes: finding them, resolving them as Obsidian does, and keeping them whole through a move.
#![allow(dead_code)]

mod find;
mod keys;
mod markdown;

pub use self::keys::{keys, names};

const ID_SCHEME: &str = "soul://";

/// How a link is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LinkKind {
    /// `[[Name]]`.
    Wiki,
    /// `[text](path.md)`, or through a reference.
    Markdown,
    /// A `soul://` id in plain text.
    Id,
}
