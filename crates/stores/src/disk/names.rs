//! Finding out whether a volume takes a name, before a note is committed under it.
//!
//! APFS refuses a code point that it does not know, and exFAT and SMB refuse `:` and `?` among others. No call lists
//! what a volume refuses, so the name is tried.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::failure::is_refused_name;
use super::if_present;

/// No volume refuses a name of this many bytes for its length.
const SAFE_LENGTH: usize = 100;

/// Tries the names of one batch. It tries only those that have something new, so a large batch costs little.
pub(crate) struct NameTrial {
    folder: PathBuf,
    taken_characters: HashSet<char>,
    taken_length: usize,
}

impl NameTrial {
    /// `work` is a folder on the volume, whose lock the caller holds.
    pub(crate) fn new(work: &Path) -> Self {
        Self { folder: work.join("names"), taken_characters: HashSet::new(), taken_length: SAFE_LENGTH }
    }

    /// Why the volume would refuse one of the names in `path`, if it would.
    pub(crate) fn refusal(&mut self, path: &str) -> io::Result<Option<io::Error>> {
        for name in path.split('/') {
            if self.is_known_to_be_taken(name) {
                continue;
            }
            fs::create_dir_all(&self.folder)?;
            let file = self.folder.join(name);
            match File::create(&file) {
                Ok(made) => drop(made),
                Err(cause) if is_refused_name(&cause) || is_invalid(&cause) => return Ok(Some(cause)),
                Err(cause) => return Err(cause),
            }
            if_present(fs::remove_file(file))?;
            self.taken_characters.extend(name.chars());
            self.taken_length = self.taken_length.max(name.len());
        }
        Ok(None)
    }

    fn is_known_to_be_taken(&self, name: &str) -> bool {
        let is_taken = |c: char| c.is_ascii_alphanumeric() || " ._-".contains(c) || self.taken_characters.contains(&c);
        name.len() <= self.taken_length && !name.ends_with(['.', ' ']) && name.chars().all(is_taken)
    }
}

/// The other ways in which Linux's drivers for Windows' volumes refuse to make a name, in a folder that exists.
fn is_invalid(cause: &io::Error) -> bool {
    matches!(Errno::from_io_error(cause), Some(Errno::INVAL | Errno::NOENT))
}
