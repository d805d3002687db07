//! Whose rules a vault's wikilinks follow.

use soulfs_vault::VaultName;
use soulfs_vault::storage::Snapshot;
use soulfs_vfs::Result;

use crate::text::{body_start, searchable};

/// The note at a vault's top whose front matter says so. As a note, it goes wherever the vault does.
pub const DIALECT_NOTE: &str = "_vault.md";

/// The program that a vault's notes were written with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// `[[path#heading|label]]`.
    #[default]
    Obsidian,
    /// `[[page]]`, by the page's name, title or alias.
    Logseq,
    /// `[[label|name#heading]]`.
    Dendron,
}

impl Dialect {
    fn name(self) -> &'static str {
        match self {
            Self::Obsidian => "obsidian",
            Self::Logseq => "logseq",
            Self::Dendron => "dendron",
        }
    }

    /// The text of a [`DIALECT_NOTE`] that chooses it.
    pub fn note(self) -> String {
        format!(
            "---\nlinks: {}\n---\nsoulfs reads this vault's links by the rules of the program named above.\n",
            self.name()
        )
    }

    pub(crate) fn of(snapshot: &dyn Snapshot, vault: &VaultName) -> Result<Self> {
        let Some(note) = snapshot.read(vault, DIALECT_NOTE)? else { return Ok(Self::default()) };
        let text = searchable(&note.bytes);
        let named = text[..body_start(&text)].lines().find_map(|line| line.strip_prefix("links:")).unwrap_or_default();
        let named = named.trim().trim_matches(['"', '\'']);
        Ok([Self::Logseq, Self::Dendron]
            .into_iter()
            .find(|it| it.name().eq_ignore_ascii_case(named))
            .unwrap_or_default())
    }
}
