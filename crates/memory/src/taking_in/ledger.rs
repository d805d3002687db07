//! What has been taken in from each harness, so that a repeat can tell a changed file from a changed note.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use soulfs_home::files::{self, JSON_FORMAT};
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::{Encoding, Error, ErrorCode, FileLock, Result, decode_text};

use super::belongings::{Belongings, OwnNote};

/// A start hook waits for this at most.
const PATIENCE: Duration = Duration::from_secs(10);

/// The file `imports/+harnesses.json`. It has paths and hashes, and of the notes' text only what is left of erased lines.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Ledger {
    format: u64,
    pub(super) followed: Vec<Followed>,
}

/// What one harness has given to one soul.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Followed {
    pub(super) harness: String,
    pub(super) soul: VaultName,
    /// The harness's settings folder, if its instructions are followed.
    pub(super) folder: Option<PathBuf>,
    /// Whether the soul's memory stands in for the harness's own now.
    pub(super) replaces_memory: bool,
    /// The lines that the soul's global memory had when that began.
    pub(super) global_lines: Option<LineDigests>,
    pub(super) taken: Vec<Taken>,
    /// By its digest, what a redaction has left of a line that one of the files still has.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) erased_lines: BTreeMap<String, String>,
}

/// One file that has been taken in.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Taken {
    pub(super) source: PathBuf,
    /// What it is.
    pub(super) kind: TakenKind,
    /// The path of its note.
    pub(super) note: String,
    /// That of the file, when it was last taken.
    pub(super) revision: Revision,
    /// For a `MEMORY.md`: each line that has ever been taken, so that one which is forgotten here does not come back.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) lines: LineDigests,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TakenKind {
    Instructions,
    /// Part of the memory of the project with this root, or with none of no project on this machine.
    Memory(Option<PathBuf>),
}

pub(super) type LineDigests = BTreeSet<String>;

/// Stands for a line, whatever blanks it has at its ends.
pub(super) fn digest_of(line: &str) -> String {
    Revision::of(line.trim().as_bytes()).short()
}

/// No vault's name starts with `+`, so this is no import's ledger.
fn file_in(home: &Path) -> PathBuf {
    home.join("imports/+harnesses.json")
}

impl Ledger {
    pub(super) fn exists(home: &Path) -> bool {
        file_in(home).exists()
    }

    pub(super) fn read(home: &Path) -> Result<Self> {
        let file = file_in(home);
        match files::read(&file)? {
            Some(bytes) => {
                files::parse_json(&file, &bytes, "upgrade soulfs, or remove the file and run `soulfs setup`")
            }
            None => Ok(Self { format: JSON_FORMAT, followed: Vec::new() }),
        }
    }

    /// Does `work` under the ledger's lock. What it has put on record is saved even if it fails.
    pub(super) fn change<T>(home: &Path, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let folder = home.join("imports");
        files::create_private_dir(&folder)?;
        let lock = File::open(&folder).and_then(|folder| FileLock::take(folder, true, PATIENCE));
        let busy = || Error::new(ErrorCode::Busy, "another process is taking in a harness's files", "try again");
        let _lock = lock.map_err(|cause| Error::io(format!("lock {}", folder.display()), &cause))?.ok_or_else(busy)?;
        let before = Self::read(home)?;
        let mut ledger = before.clone();
        let outcome = work(&mut ledger);
        if ledger != before {
            let not_text = |_| Error::new(ErrorCode::InvalidPath, "a file's path is not UTF-8", "rename its folder");
            files::write(&file_in(home), serde_json::to_vec(&ledger).map_err(not_text)?)?;
        }
        outcome
    }

    /// The entry for taking `belongings` into `soul`, which is from now on the one that replaces their harness's memory.
    pub(super) fn follow(&mut self, belongings: &Belongings, soul: &VaultName) -> &mut Followed {
        let harness = belongings.harness.name;
        for other in self.followed.iter_mut().filter(|other| other.harness == harness && other.soul != *soul) {
            other.replaces_memory = false;
        }
        let place = self.followed.iter().position(|followed| followed.harness == harness && followed.soul == *soul);
        let place = place.unwrap_or_else(|| {
            let (harness, soul) = (harness.to_owned(), soul.clone());
            self.followed.push(Followed {
                harness,
                soul,
                folder: None,
                replaces_memory: false,
                global_lines: None,
                taken: Vec::new(),
                erased_lines: BTreeMap::new(),
            });
            self.followed.len() - 1
        });
        let followed = &mut self.followed[place];
        followed.folder = belongings.folder.clone().or(followed.folder.take());
        followed.replaces_memory = belongings.harness.has_own_memory();
        followed
    }
}

impl Followed {
    pub(super) fn find(&self, source: &Path, kind: &TakenKind) -> Option<&Taken> {
        self.taken.iter().find(|taken| taken.source == source && taken.kind == *kind)
    }

    /// `file` as a redaction has left its copy, so that an edit to another line does not bring the erased text back.
    pub(super) fn without_erased_lines(&self, file: &OwnNote) -> OwnNote {
        let erased = |line: &str| match self.erased_lines.get(&digest_of(line)) {
            Some(rest) => line.replacen(line.trim(), rest, 1),
            None => line.to_owned(),
        };
        let text: String = decode_text(&file.bytes).unwrap_or_default().split_inclusive('\n').map(erased).collect();
        OwnNote { source: file.source.clone(), path: file.path.clone(), bytes: Encoding::of(&file.bytes).encode(&text) }
    }

    pub(super) fn record(&mut self, new: Taken) {
        self.taken.retain(|taken| taken.source != new.source || taken.kind != new.kind);
        self.taken.push(new);
    }
}
