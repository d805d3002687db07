//! What recall is asked, and what it answers.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vault::start_files::TAKEN_INSTRUCTIONS;
use soulfs_vault::{NoteId, ProjectName, VaultName};

/// How much of each end of a long prompt counts. What is pasted lies between a person's own words, or to one side.
const END_BYTES: usize = 512;

/// A prompt, and what is not to be recalled for it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecallQuery {
    /// Any text. Of a long one, only the first and the last 512 bytes count.
    #[schemars(example = &"When are deploys?")]
    pub prompt: String,
    /// The vaults to look in; by default all that the token may read.
    #[serde(default)]
    pub vaults: Vec<VaultName>,
    /// The project at hand. The notes of every other project are left out.
    pub project: Option<ProjectName>,
    /// Notes to leave out.
    #[serde(default)]
    pub loaded: Vec<NoteId>,
    /// The digests of passages to leave out.
    #[serde(default)]
    pub given: Vec<String>,
}

impl RecallQuery {
    /// The part of the prompt that counts.
    #[doc(hidden)]
    pub fn words(&self) -> Cow<'_, str> {
        let prompt = self.prompt.trim();
        // With room for the line break, so that what this gives is not cut again.
        if prompt.len() <= 2 * END_BYTES + 1 {
            return prompt.into();
        }
        let start = &prompt[..prompt.floor_char_boundary(END_BYTES)];
        let end = &prompt[prompt.ceil_char_boundary(prompt.len() - END_BYTES)..];
        format!("{start}\n{end}").into()
    }

    /// Whether the note is loaded already, by soulfs or by the harness, or is another project's.
    pub(super) fn leaves_out(&self, id: &NoteId) -> bool {
        let is_foreign = ProjectName::of_note(id.path()).is_some_and(|owner| Some(&owner) != self.project.as_ref());
        is_foreign || self.loaded.contains(id) || id.path().starts_with(TAKEN_INSTRUCTIONS)
    }
}

/// What bears on a prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recalled {
    /// At most three, best first. Their texts and ids have at most 1,600 bytes together.
    pub passages: Vec<RecalledPassage>,
    /// Whether passages may be missing until a search of these vaults has run: the index is far behind, or a look for
    /// hand edits is due.
    pub is_behind: bool,
}

/// A part of a note.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecalledPassage {
    /// The note.
    pub id: NoteId,
    /// The passage's first line, from 1.
    pub line: usize,
    /// Its text. A `…` at either end marks where a long line is cut.
    pub text: String,
    /// A short hash of the text, by which it is left out once it has been given.
    pub digest: String,
}
