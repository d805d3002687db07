//! `mkdir` and `rmdir`.

use super::modes::{ModeChange, PERMISSIONS, set_mode};
use super::names::ancestors;
use super::operands::{announce, expect_operands, for_each_operand};
use super::quoting::{in_curly_quotes, quoted};
use crate::FileError;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, Stop, failed};

pub(super) static COMMANDS: &[Command] = &[
    Command { name: "mkdir", syntax: Syntax::Anywhere, options: "-p,--parents -v,--verbose -m,--mode=", run: mkdir },
    Command {
        name: "rmdir",
        syntax: Syntax::Anywhere,
        options: "-p,--parents -v,--verbose --ignore-fail-on-non-empty",
        run: rmdir,
    },
];

fn mkdir(shell: &mut Shell, args: &Args) -> Result<u8> {
    expect_operands(args)?;
    let change = args.value("-m").map(|text| ModeChange::parse(text).ok_or_else(|| args.refuse(format!("-m {text}"))));
    let mode = change.transpose()?.map(|change| change.apply(PERMISSIONS, true, shell.umask));
    let announcement = args.has("-v").then_some("mkdir: created directory");
    for_each_operand(shell, &args.operands, |shell, path| {
        if args.has("-p") {
            make_ancestors(shell, path, announcement)?;
        }
        match shell.make_folder(path) {
            Err(FileError::Exists) if args.has("-p") && is_folder(shell, path) => return Ok(()),
            made => made.map_err(|error| cannot_create(path, error))?,
        }
        announce_folder(shell, announcement, path)?;
        mode.map_or(Ok(()), |mode| set_mode(shell, path, mode))
    })
}

/// Makes the missing folders on the way to `path`, and gives them. Each is printed after `announcement`.
pub(super) fn make_ancestors<'a>(
    shell: &mut Shell,
    path: &'a [u8],
    announcement: Option<&str>,
) -> Result<Vec<&'a [u8]>> {
    // The search goes up from the end, since the folders above a mount cannot be looked at.
    if shell.lstat(path).is_ok() {
        return Ok(Vec::new());
    }
    let all = ancestors(path);
    let is_missing =
        |shell: &mut Shell, path| matches!(shell.stat(path), Err(FileError::NotFound | FileError::NotAFolder));
    let deepest_found = all.iter().rposition(|ancestor| !is_missing(shell, ancestor));
    let mut made = Vec::new();
    for &ancestor in &all[deepest_found.unwrap_or(0)..] {
        match shell.stat(ancestor) {
            Ok(stat) if stat.is_folder() => continue,
            Ok(_) => return Err(cannot_create(ancestor, FileError::NotAFolder)),
            Err(_) => shell.make_folder(ancestor).map_err(|error| cannot_create(ancestor, error))?,
        }
        announce_folder(shell, announcement, ancestor)?;
        made.push(ancestor);
    }
    Ok(made)
}

pub(super) fn announce_folder(shell: &mut Shell, announcement: Option<&str>, path: &[u8]) -> Result<()> {
    announcement.map_or(Ok(()), |words| announce(shell, format!("{words} {}", quoted(path))))
}

/// Whether `path` leads to a folder.
pub(super) fn is_folder(shell: &mut Shell, path: &[u8]) -> bool {
    shell.stat(path).is_ok_and(|stat| stat.is_folder())
}

pub(super) fn cannot_create(path: &[u8], error: FileError) -> Stop {
    failed(1, format!("cannot create directory {}: {error}", in_curly_quotes(path)))
}

fn rmdir(shell: &mut Shell, args: &Args) -> Result<u8> {
    expect_operands(args)?;
    let announcement = args.has("-v").then_some("rmdir: removing directory,");
    for_each_operand(shell, &args.operands, |shell, operand| {
        let parents = if args.has("-p") { ancestors(operand) } else { Vec::new() };
        for path in std::iter::once(operand).chain(parents.into_iter().rev()) {
            announce_folder(shell, announcement, path)?;
            let error = match shell.remove_folder(path) {
                Ok(()) => continue,
                Err(FileError::Invalid) if super::names::last_name(path) == b".." => FileError::NotEmpty,
                Err(error) => error,
            };
            if error == FileError::NotEmpty && args.has("--ignore-fail-on-non-empty") {
                break;
            }
            let noun = if path == operand { "" } else { "directory " };
            return Err(failed(1, format!("failed to remove {noun}{}: {error}", quoted(path))));
        }
        Ok(())
    })
}
