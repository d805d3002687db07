//! What is asked, and what is answered.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vault::{NoteId, Revision, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

/// A query's text past this many bytes is left out.
const TEXT_BYTES: usize = 2048;

/// A question or some words, and where to look.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SearchQuery {
    /// Any text. It has no syntax, and only its first 2,048 bytes count.
    pub text: String,
    /// The vaults to search; all of them if empty.
    pub vaults: Vec<VaultName>,
    /// Only notes below this folder of their vault.
    pub folder: Option<String>,
    /// Only notes with every one of these tags, or one nested below it.
    pub tags: Vec<String>,
    /// The most hits to give; 10 by default.
    pub limit: usize,
}

impl SearchQuery {
    /// Searches every vault for `text`.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), vaults: Vec::new(), folder: None, tags: Vec::new(), limit: 10 }
    }

    /// Keeps to `folder`: a path inside a vault, or `soul://VAULT/PATH`, which also names the vault.
    pub fn in_folder(mut self, folder: &str) -> Result<Self> {
        if !folder.starts_with("soul://") {
            return Ok(Self { folder: Some(folder.to_owned()), ..self });
        }
        let (vault, path) = VaultName::split_url(folder)?;
        if !self.vaults.is_empty() && !self.vaults.contains(&vault) {
            let hint = "give a folder of a vault that is searched, or its path alone";
            return Err(Error::new(
                ErrorCode::VaultNotFound,
                format!("{vault} is not among the vaults to search"),
                hint,
            ));
        }
        (self.vaults, self.folder) = (vec![vault], Some(path.to_owned()));
        Ok(self)
    }

    /// The part of the text that counts.
    #[doc(hidden)]
    pub fn words(&self) -> &str {
        let text = self.text.trim();
        &text[..text.floor_char_boundary(TEXT_BYTES)]
    }
}

/// A note that matches, with its best passages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SearchHit {
    /// The note.
    pub id: NoteId,
    /// The revision that was searched.
    pub revision: Revision,
    /// Higher is better. It compares only with the other hits of its search.
    pub score: f64,
    /// From the front matter, else the opening heading, else the file's name.
    pub title: String,
    /// The best passage. A `…` at either end marks where a long line is cut.
    pub snippet: String,
    /// The passage's first line, from 1.
    pub start_line: u64,
    /// Its last line.
    pub end_line: u64,
    /// Up to two other passages that match nearly as well, best first.
    #[serde(default)]
    pub more_passages: Vec<SearchPassage>,
}

/// A part of a note that matches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SearchPassage {
    /// Its text. A `…` at either end marks where a long line is cut.
    pub snippet: String,
    /// Its first line, from 1.
    pub start_line: u64,
    /// Its last line.
    pub end_line: u64,
}
