//! Marks of the owner's commands that take several steps, so that one which was killed is not forgotten.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use soulfs_home::{Record, files};
use soulfs_stores::disk::Lock;
use soulfs_vault::storage::Wait;
use soulfs_vfs::{Error, ErrorCode, Result};

const PREFIX: &str = "unfinished-";

/// The mark of one command. Its file holds the command line that finishes the work.
pub(crate) struct Unfinished {
    file: PathBuf,
    command: String,
}

impl Unfinished {
    /// That of `soulfs` with these `words`.
    pub(crate) fn of(home: &Path, words: &str) -> Self {
        let name = soulfs_vault::Revision::of(words.as_bytes()).short();
        Self { file: home.join("secrets").join(format!("{PREFIX}{name}")), command: format!("soulfs {words}") }
    }

    pub(crate) fn is_set(&self) -> bool {
        self.file.exists()
    }

    pub(crate) fn set(&self) -> Result<()> {
        self.file.parent().map_or(Ok(()), files::create_private_dir)?;
        files::write(&self.file, &self.command)
    }

    pub(crate) fn clear(self) -> Result<()> {
        fs::remove_file(&self.file).map_err(|cause| Error::io(format!("remove {}", self.file.display()), &cause))
    }

    /// A problem for each command in `home` that has not ended.
    pub(crate) fn problems(home: &Path) -> Vec<Error> {
        let files = fs::read_dir(home.join("secrets")).into_iter().flatten().flatten();
        let marks = files.filter(|file| file.file_name().to_string_lossy().starts_with(PREFIX));
        let problem = |command: String| {
            let hint = "unless it is still running, give the same command again, with the same input";
            Error::new(ErrorCode::OutcomeUnknown, format!("`{command}` has not finished"), hint)
        };
        marks.filter_map(|file| fs::read_to_string(file.path()).ok()).map(problem).collect()
    }
}

/// Keeps a migration and any other rewriting of the stores out, until the result is dropped.
pub(crate) fn lock_record(home: &Path, wait: Wait) -> Result<Lock> {
    let record = File::open(Record::file(home)).map_err(|cause| Error::io("read the record", &cause))?;
    Lock::exclusive(record, wait, "the record, for a migration or a redaction")
}
