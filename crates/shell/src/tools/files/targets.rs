//! What `cp`, `mv` and `install` share: where each source goes, and what it may not take the place of.

use std::collections::HashMap;

use bstr::BString;

use super::names::{joined, last_name};
use super::operands::{cannot, misuse};
use super::quoting::quoted;
use crate::interpreter::Shell;
use crate::options::Args;
use crate::stop::{Result, failed};
use crate::{FileError, FileResult, Stat};

/// Where a command's sources go.
pub(super) enum TransferTarget<'a> {
    /// The only source gets this path.
    Path(&'a [u8]),
    /// Each source keeps its name, in this folder.
    Folder(&'a [u8]),
}

impl<'a> TransferTarget<'a> {
    /// Tells the sources from the target, by the operands, `-t` and `-T`.
    pub(super) fn of(shell: &mut Shell, args: &'a Args) -> Result<(&'a [BString], Self)> {
        let Some((last, sources)) = args.operands.split_last() else {
            return Err(misuse(args, "missing file operand"));
        };
        if let Some(folder) = args.value("-t") {
            if args.has("-T") || args.count("-t") > 1 {
                return Err(args.refuse("-t with -T or another -t"));
            }
            expect_folder(shell, folder)
                .map_err(|error| failed(1, format!("target directory {}: {error}", quoted(folder))))?;
            return Ok((&args.operands, Self::Folder(folder)));
        }
        match (sources, args.has("-T")) {
            ([], _) => Err(misuse(args, format!("missing destination file operand after {}", quoted(last)))),
            ([_], true) => Ok((sources, Self::Path(last))),
            (_, true) => Err(misuse(args, format!("extra operand {}", quoted(&args.operands[2])))),
            (_, false) => match expect_folder(shell, last) {
                Ok(()) => Ok((sources, Self::Folder(last))),
                Err(_) if sources.len() == 1 => Ok((sources, Self::Path(last))),
                Err(error) => Err(failed(1, format!("target {}: {error}", quoted(last)))),
            },
        }
    }

    /// The path that `source` goes to.
    pub(super) fn path_for(&self, source: &[u8]) -> BString {
        match (self, last_name(source)) {
            (Self::Path(path), _) => BString::from(*path),
            (Self::Folder(folder), b".." | b"/") => joined(folder, "."),
            (Self::Folder(folder), name) => joined(folder, name),
        }
    }
}

fn expect_folder(shell: &mut Shell, path: &[u8]) -> FileResult<()> {
    if shell.stat_to_change(path, true)?.is_folder() { Ok(()) } else { Err(FileError::NotAFolder) }
}

/// Describes what is at a target, if anything is.
pub(super) fn occupant(shell: &mut Shell, to: &[u8], follow: bool) -> Result<Option<Stat>> {
    match shell.stat_to_change(to, follow) {
        Ok(stat) => Ok(Some(stat)),
        Err(FileError::NotFound) => Ok(None),
        Err(error) => Err(cannot("stat", to, error)),
    }
}

/// One source, and the entry that is in its way.
pub(super) struct EntryInTheWay<'a> {
    pub(super) from: &'a [u8],
    pub(super) source: &'a Stat,
    pub(super) to: &'a [u8],
    pub(super) there: &'a Stat,
}

impl EntryInTheWay<'_> {
    pub(super) fn check_not_same(&self, shell: &mut Shell) -> Result<()> {
        if shell.is_same_file(self.from, self.to) {
            return Err(failed(1, format!("{} and {} are the same file", quoted(self.from), quoted(self.to))));
        }
        Ok(())
    }

    /// Whether `-u` leaves the target as it is.
    pub(super) fn is_up_to_date(&self, shell: &Shell) -> Result<bool> {
        Ok(!self.source.is_folder()
            && shell.modified(self.source, self.from)? <= shell.modified(self.there, self.to)?)
    }

    /// Fails if just one of the two is a folder.
    pub(super) fn check_kinds(&self) -> Result<()> {
        let (from, to) = (quoted(self.from), quoted(self.to));
        match (self.source.is_folder(), self.there.is_folder()) {
            (true, false) => Err(failed(1, format!("cannot overwrite non-directory {to} with directory {from}"))),
            (false, true) => Err(failed(1, format!("cannot overwrite directory {to} with non-directory"))),
            _ => Ok(()),
        }
    }
}

/// The files that this command has put in place, so that a later source does not destroy an earlier one.
#[derive(Default)]
pub(super) struct Placed {
    /// By real path, which all spellings of a name share on a volume that ignores case.
    files: HashMap<String, Placement>,
}

struct Placement {
    name: BString,
    is_operand: bool,
}

impl Placed {
    pub(super) fn add(&mut self, shell: &mut Shell, to: &[u8], is_operand: bool) {
        if let Ok(real) = shell.real_path(to) {
            self.files.insert(real, Placement { name: last_name(to).into(), is_operand });
        }
    }

    /// Fails if the target is such a file. Only within folders that `cp -r` merges does the later of one name win.
    pub(super) fn check(&self, shell: &mut Shell, clash: &EntryInTheWay, is_operand: bool) -> Result<()> {
        let Some(earlier) = shell.real_path(clash.to).ok().and_then(|real| self.files.get(&real)) else {
            return Ok(());
        };
        if (is_operand && earlier.is_operand) || earlier.name != last_name(clash.to) {
            let (from, to) = (quoted(clash.from), quoted(clash.to));
            return Err(failed(1, format!("will not overwrite just-created {to} with {from}")));
        }
        Ok(())
    }
}
