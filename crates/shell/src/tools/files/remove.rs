//! `rm` and `unlink`.

use super::names::{child, ends_in_dots, with_one_end_slash, without_end_slashes};
use super::operands::{announce, cannot, check_depth, expect_operands, for_each_operand};
use super::quoting::quoted;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};
use crate::{FileError, Kind};

pub(super) static COMMANDS: &[Command] = &[
    Command {
        name: "rm",
        syntax: Syntax::Anywhere,
        options: "-f,--force -r,-R,--recursive -d,--dir -v,--verbose --preserve-root",
        run: rm,
    },
    Command { name: "unlink", syntax: Syntax::Anywhere, options: "", run: unlink },
];

fn rm(shell: &mut Shell, args: &Args) -> Result<u8> {
    if !args.has("-f") {
        expect_operands(args)?;
    }
    for_each_operand(shell, &args.operands, |shell, operand| remove(shell, args, with_one_end_slash(operand)))
}

fn remove(shell: &mut Shell, args: &Args, path: &[u8]) -> Result<()> {
    let cannot_remove = |error| cannot("remove", path, error);
    let is_folder = match shell.stat_to_change(path, false) {
        Ok(stat) => stat.is_folder(),
        Err(FileError::NotFound | FileError::NotAFolder) if args.has("-f") => return Ok(()),
        Err(error) => return Err(cannot_remove(error)),
    };
    if is_folder {
        check_folder(shell, args, path)?;
    }
    let mut lines = Vec::new();
    if args.has("-v") {
        describe_removal(shell, path, is_folder, 0, &mut lines)?;
    }
    let removed = match (is_folder, args.has("-r")) {
        (false, _) => shell.remove_file(path),
        (true, false) => shell.remove_folder(path),
        (true, true) => shell.remove_tree(path),
    };
    removed.map_err(cannot_remove)?;
    lines.into_iter().try_for_each(|line| announce(shell, line))
}

/// Fails unless the folder at `path` is one that `rm` may remove with these options.
fn check_folder(shell: &mut Shell, args: &Args, path: &[u8]) -> Result<()> {
    if !args.has("-r") {
        if !args.has("-d") {
            return Err(cannot("remove", path, FileError::IsAFolder));
        } else if shell.list(path).is_ok_and(|entries| !entries.is_empty()) {
            return Err(cannot("remove", path, FileError::NotEmpty));
        }
    }
    if ends_in_dots(path) {
        return Err(failed(1, format!("refusing to remove '.' or '..' directory: skipping {}", quoted(path))));
    }
    if shell.real_path(path).is_ok_and(|real| real == "/") {
        return Err(failed(1, "it is dangerous to operate recursively on '/'"));
    }
    // The real one empties the folder that the link leads to, and then fails to remove the link.
    if path.ends_with(b"/") && shell.lstat(without_end_slashes(path)).is_ok_and(|stat| stat.kind == Kind::Link) {
        return Err(args.refuse("of a link with a slash at its end"));
    }
    Ok(())
}

/// Adds the lines that `-v` prints for `path` and all below it.
fn describe_removal(
    shell: &mut Shell,
    path: &[u8],
    is_folder: bool,
    depth: usize,
    lines: &mut Vec<String>,
) -> Result<()> {
    if !is_folder {
        lines.push(format!("removed {}", quoted(path)));
        return Ok(());
    }
    check_depth(depth)?;
    for entry in shell.list(path).map_err(|error| cannot("remove", path, error))? {
        describe_removal(shell, &child(path, &entry.name), entry.stat.is_folder(), depth + 1, lines)?;
    }
    lines.push(format!("removed directory {}", quoted(path)));
    Ok(())
}

fn unlink(shell: &mut Shell, args: &Args) -> Result<u8> {
    let [path] = &args.operands[..] else { return Err(args.refuse("without exactly one file")) };
    shell.remove_file(path).map_err(|error| cannot("unlink", path, error))?;
    Ok(0)
}
