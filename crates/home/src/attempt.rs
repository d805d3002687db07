//! `migration.json`: a migration that has begun, so that a repeat can go on in its folder and the fence covers it.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use soulfs_vfs::Result;

use crate::files::{self, JSON_FORMAT, create_private_dir};
use crate::record::Record;
use crate::store::Location;

/// Lies in the target until the switch. Without it, what is in that folder is someone else's.
const CLAIM: &str = ".soulfs-migration";

/// A migration that has begun.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    format: u64,
    generation: u64,
    kind: String,
    dir: String,
    history: bool,
    /// The folders of earlier attempts that were given up, which still hold copies of notes.
    #[serde(default)]
    abandoned: Vec<String>,
}

impl Attempt {
    /// An attempt to move from the store of `record` to `target`. Nothing is written yet.
    pub fn new(record: &Record, target: &Location, history: bool) -> Self {
        let (kind, dir) = (target.kind.as_str().to_owned(), target.dir.clone());
        Self { format: JSON_FORMAT, generation: record.generation, kind, dir, history, abandoned: Vec::new() }
    }

    fn file(home: &Path) -> PathBuf {
        home.join("migration.json")
    }

    fn claim(&self, home: &Path) -> PathBuf {
        home.join(&self.dir).join(CLAIM)
    }

    /// The attempt that the home has on record, if any.
    pub fn read(home: &Path) -> Result<Option<Self>> {
        let file = Self::file(home);
        files::read(&file)?
            .map(|bytes| files::parse_json(&file, &bytes, "upgrade soulfs, or remove the file"))
            .transpose()
    }

    /// Every folder that this attempt or an abandoned one filled.
    pub fn dirs(&self) -> impl Iterator<Item = &String> {
        self.abandoned.iter().chain([&self.dir])
    }

    /// Whether what is in this attempt's folder is the work of `earlier`, which it can go on with.
    pub fn repeats(&self, earlier: &Self, home: &Path) -> bool {
        let plan = |it: &Self| (it.generation, it.kind.clone(), it.dir.clone(), it.history);
        plan(self) == plan(earlier) && self.claim(home).exists()
    }

    /// Records this attempt and claims its folder. It keeps the `earlier` one's folders inside the fence.
    pub fn begin(mut self, home: &Path, record: &Record, earlier: Option<&Self>) -> Result<Self> {
        let in_use = |dir: &String| *dir == self.dir || record.stores().any(|store| store.dir == *dir);
        let left = earlier.into_iter().flat_map(Self::dirs).filter(|dir| !in_use(dir) && home.join(dir).exists());
        self.abandoned = left.cloned().collect();
        files::write(&Self::file(home), serde_json::json!(self).to_string())?;
        create_private_dir(&home.join(&self.dir))?;
        files::write(&self.claim(home), "").map(|()| self)
    }

    /// Removes its traces after the switch, when a leftover does no harm.
    pub fn finish(self, home: &Path) {
        let _ = fs::remove_file(self.claim(home));
        if self.abandoned.is_empty() {
            let _ = fs::remove_file(Self::file(home));
        }
    }
}
