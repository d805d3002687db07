//! What the gate keeps in the home's `gate/` folder: modes and trust, approvals, and the log.
//!
//! Each file has mode 0600, and carries `"format": 1`.
//!
//! | File | Holds |
//! |---|---|
//! | `projects.json` | Modes, and the digests of trusted project policies |
//! | `approvals.json` | Questions and answers, with their scripts. A diff or a tool's arguments are there only until the answer. If it is damaged, every call is blocked until you remove it |
//! | `decisions.jsonl`, `decisions.1.jsonl` | The log, at most 1 MiB each: paths, and up to 300 bytes of a command's first line. That includes the text of an `echo`, but no here-document and nothing that a file tool would write |
//!
//! An answer given in a harness's own prompt is not in the log. Nor is a file that a search or listing tool leaves out.
//! A call has one entry, however many files it was denied. Nothing is logged where there is no home, it cannot be
//! written, or a newer soulfs has written the log in a newer format.

mod approvals;
mod deed;
mod entries;
mod grant;
mod granted_vaults;
mod log;
mod question;
mod settings;
mod waiver;
mod words;

use std::fs::{self, File};
use std::io::{self};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use soulfs_host::{Privacy, Replacement};
use soulfs_vfs::{Error, ErrorCode, FileLock, Result};

pub use self::approvals::{Approvals, Scope, Standing};
pub(crate) use self::entries::StoredQuestions;
pub use self::granted_vaults::GrantedVaults;
pub use self::log::{Log, LogEntry};
pub use self::question::Question;
pub(crate) use self::question::basis_of;
pub use self::settings::{Settings, mode_name, mode_named};
pub(crate) use self::waiver::Waiver;
use crate::config::read_if_present;

pub(crate) const STATE_FOLDER: &str = "gate";
/// Where in the home the histories of projects are kept. The gate keeps agents out of it.
pub const CHANGES_FOLDER: &str = "changes";
const FORMAT: u64 = 1;

/// A JSON file that is replaced whole, so that it is read without a lock.
struct StateFile(PathBuf);

impl StateFile {
    fn new(home: &Path, name: &str) -> Self {
        Self(home.join(STATE_FOLDER).join(name))
    }

    fn read<T: DeserializeOwned + Default>(&self) -> Result<T> {
        let Some(bytes) = read_if_present(&self.0, 64 << 20)? else { return Ok(T::default()) };
        let invalid = |why: String, hint| Error::new(ErrorCode::InvalidConfig, why, hint).about(self.0.display());
        let damaged =
            |cause: serde_json::Error| invalid(cause.to_string(), "remove the file, and set again what it held");
        let value: Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        if let Some(format) = value["format"].as_u64().filter(|format| *format > FORMAT) {
            return Err(too_new(format, &self.0));
        }
        serde_json::from_value(value).map_err(damaged)
    }

    /// Changes it under the folder's lock, durably. Nothing is written if `change` fails or changes nothing.
    fn update<T, R>(&self, change: impl FnOnce(&mut T) -> Result<R>) -> Result<R>
    where
        T: Serialize + DeserializeOwned + Default + Clone + PartialEq,
    {
        let folder = self.0.parent().unwrap_or(&self.0);
        let failed = |cause| Error::io(format!("write {}", self.0.display()), &cause);
        let _lock = lock(folder, Duration::from_secs(5)).map_err(failed)?.ok_or_else(|| {
            Error::new(ErrorCode::Busy, format!("another process holds {}", folder.display()), "try again")
        })?;
        let before: T = self.read()?;
        let mut after = before.clone();
        let outcome = change(&mut after)?;
        let replace = || {
            let mut value = serde_json::to_value(&after)?;
            value["format"] = FORMAT.into();
            Replacement::of(&self.0, Privacy::Private)?
                .holding(format!("{value:#}\n").as_bytes())?
                .put_in_place_durably()
        };
        if after != before {
            replace().map_err(failed)?;
        }
        Ok(outcome)
    }
}

fn too_new(format: u64, file: &Path) -> Error {
    Error::new(ErrorCode::InvalidConfig, format!("format {format} is newer than this soulfs"), "upgrade soulfs")
        .about(file.display())
}

/// Makes the folder, and the home too, if need be.
fn lock(folder: &Path, patience: Duration) -> io::Result<Option<FileLock>> {
    fs::DirBuilder::new().mode(0o700).recursive(true).create(folder)?;
    FileLock::take(File::open(folder)?, true, patience)
}

fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
