//! What packing and unpacking share: the folder that they work in, and how they fail.

use bstr::{BString, ByteSlice};

use super::names::escaped;
use crate::interpreter::Shell;
use crate::options::Args;
use crate::stop::{Result, Stop, failed};
use crate::tools::files::names::child;
use crate::{FileError, FileResult};

pub(super) const TROUBLE: u8 = 2;

/// Refuses the options that do not go with what `tar` is doing.
pub(super) fn refuse_any(args: &Args, names: &[&str], operation: &str) -> Result<()> {
    args.last_of(names).map_or(Ok(()), |given| Err(args.refuse(format!("{operation} {}", given.name))))
}

/// Ends the command because it cannot open `name`.
pub(super) fn cannot_open(name: &[u8], error: FileError) -> Stop {
    let message = format!("{}: Cannot open: {error}\ntar: Error is not recoverable: exiting now", escaped(name));
    failed(TROUBLE, message)
}

/// The folder that the `-C` options so far have led to.
#[derive(Default)]
pub(super) struct Base(Option<BString>);

impl Base {
    pub(super) fn enter(&mut self, shell: &mut Shell, folder: &[u8]) -> Result<()> {
        let path = self.join(shell, folder);
        let found: FileResult<()> = match shell.stat(&path) {
            Ok(stat) if !stat.is_folder() => Err(FileError::NotAFolder),
            found => found.map(drop),
        };
        found.map_err(|error| cannot_open(folder, error))?;
        self.0 = Some(path);
        Ok(())
    }

    /// The operand that reaches `name` from the script's folder.
    pub(super) fn join(&self, shell: &Shell, name: &[u8]) -> BString {
        let is_absolute = shell.without_scheme(&name.to_str_lossy()).starts_with('/');
        match &self.0 {
            Some(folder) if !is_absolute && !name.is_empty() => child(folder, name),
            _ => name.into(),
        }
    }
}
