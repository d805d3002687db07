//! Links between notes: finding them, resolving them as Obsidian, Logseq or Dendron does, and keeping them whole through a move.
//!
//! This crate is internal to soulfs and may change in any release; embedders use `soulfs-door`.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod attachments;
mod dialect;
mod find;
mod graph;
mod html;
mod index;
mod keys;
mod logseq;
mod markdown;
mod moving;
mod paths;
mod resolve;
mod rewrite;
mod scene;
mod text;

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vault::{NoteId, Receipt, Revision};

pub use self::dialect::{DIALECT_NOTE, Dialect};
pub use self::graph::{Graph, written_links};
pub use self::index::{KeyIndex, KeyedVault};
pub use self::keys::{keys, name_key};
pub use self::paths::{join, markdown_stem};
pub use self::rewrite::pointing_at;
pub use self::text::{body_start, searchable};

const ID_SCHEME: &str = "soul://";

/// How a link is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LinkKind {
    /// `[[Name]]`.
    Wiki,
    /// `[text](path.md)`, also through a reference or as an HTML tag.
    Markdown,
    /// A `soul://` id in plain text.
    Id,
}

/// One link.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Link {
    /// The note that holds it.
    pub source: NoteId,
    /// The line on which it starts, from 1.
    pub line: u64,
    /// Its bytes in the note's text, which is UTF-8 without a byte order mark. An embed's `!` is among them.
    #[serde(flatten)]
    pub range: Range<usize>,
    /// Those bytes, up to 2,048 of them.
    pub text: String,
    /// How it is written.
    pub kind: LinkKind,
    /// Whether it shows its target in place.
    pub embed: bool,
    /// The note that it leads to; `None` if it is broken.
    pub target: Option<NoteId>,
    /// What follows its `#`. The target need not have that heading.
    pub heading: Option<String>,
}

/// The links out of and into one note.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NoteLinks {
    /// The note.
    pub id: NoteId,
    /// The revision in which the outgoing links were found.
    pub revision: Revision,
    /// Its own links, broken ones too, in order.
    pub outgoing: Vec<Link>,
    /// Other notes' links to it, by note and then in order.
    pub incoming: Vec<Link>,
}

/// The links that a move affects. Their ids are those after the move; their places and texts those before it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AffectedLinks {
    /// Those that are rewritten.
    pub updated: Vec<Link>,
    /// Those that are left as they are, and no longer lead where they did.
    pub dangling: Vec<Link>,
}

/// A finished move.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Moved {
    /// The one batch, with the notes whose links were rewritten.
    #[serde(flatten)]
    pub receipt: Receipt,
    /// Empty if the request was replayed.
    #[serde(flatten)]
    pub links: AffectedLinks,
}
