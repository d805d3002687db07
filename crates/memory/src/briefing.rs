//! What one conversation has been told: by its start hook, and at its prompts.

use std::fs;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use soulfs_harness::AGENTS_FOLDER;
use soulfs_host::{Privacy, Replacement};
use soulfs_vault::{NoteId, Revision, VaultName};

/// What a conversation has been told. It holds ids and hashes, and no text of a note.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Briefing {
    /// The soul that it is.
    pub soul: VaultName,
    /// The folder in which it began, wherever its shell has gone since.
    pub folder: PathBuf,
    /// The preset that it has loaded.
    pub preset: Option<String>,
    /// The digest of the bundle that it has.
    pub digest: String,
    /// How often it has been told of changes to that bundle.
    pub updates: u32,
    /// The notes in that bundle.
    pub loaded: Vec<NoteId>,
    /// Those among them to which other conversations add memories, as they then were.
    pub memories: Vec<(NoteId, Revision)>,
    /// The digests of the passages that its prompts have recalled.
    pub recalled: Vec<String>,
    /// What stood for all that sync had brought in, when it was last given its identity.
    pub receipt_mark: String,
    /// Whether its harness has since compacted it, and dropped the identity.
    pub is_compacted: bool,
}

impl Briefing {
    fn file(home: &Path, actor: &str) -> PathBuf {
        home.join(AGENTS_FOLDER).join(format!("briefing-{}.json", Revision::of(actor.as_bytes()).short()))
    }

    /// That of the conversation whose writes carry `actor`. Without one, the conversation is told everything again.
    pub fn of(home: &Path, actor: &str) -> Option<Self> {
        serde_json::from_slice(&fs::read(Self::file(home, actor)).ok()?).ok()
    }

    /// Keeps it for `actor`. It is not synced, since a loss only costs a repetition.
    pub fn save(&self, home: &Path, actor: &str) -> io::Result<()> {
        fs::DirBuilder::new().mode(0o700).recursive(true).create(home.join(AGENTS_FOLDER))?;
        Replacement::of(&Self::file(home, actor), Privacy::Private)?.holding(&serde_json::to_vec(self)?)?.put_in_place()
    }

    /// Removes that of `actor`, if there is one.
    pub fn discard(home: &Path, actor: &str) {
        let _ = fs::remove_file(Self::file(home, actor));
    }
}
