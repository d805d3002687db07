//! `patch`, for unified diffs that fit. Where GNU's would use fuzz, write rejects or ask, this one refuses.

mod apply;
mod parse;

use std::collections::HashSet;

use bstr::{BString, ByteSlice};

use self::parse::FilePatch;
use super::output::{copy_attributes, make_parents, parents, unless_not_kept};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, Stop, failed, unsupported};
use crate::tools::files::facts::check_unset;
use crate::tools::files::quoting::quoted_if_needed;
use crate::{FileError, FileResult, Kind, Stat};

/// `-f`, `-t`, `-N` and `-F` only matter for a patch that does not fit, and that is refused.
pub(super) static COMMANDS: &[Command] = &[Command {
    name: "patch",
    syntax: Syntax::Anywhere,
    options: "-p,--strip= -i,--input= -d,--directory= -R,--reverse -s,--silent,--quiet --dry-run -b,--backup \
        --no-backup-if-mismatch -E,--remove-empty-files --binary -u,--unified -f,--force -t,--batch -N,--forward \
        -F,--fuzz=",
    run: patch,
}];

fn fatal(message: impl std::fmt::Display) -> Stop {
    failed(2, format!("**** {message}"))
}

fn patch(shell: &mut Shell, args: &Args) -> Result<u8> {
    args.number::<u32>("-F")?;
    if args.operands.len() > 2 || args.count("-d") > 1 {
        return Err(args.refuse("with more than two files or one folder"));
    }
    check_unset(shell, &["PATCH_VERSION_CONTROL"])?;
    let Some(folder) = args.value("-d") else { return patch_here(shell, args) };
    let found = shell
        .stat(&[folder.as_bytes(), b"/."].concat())
        .and_then(|_| shell.real_path(folder))
        .map_err(|error| fatal(format!("Can't change to directory {} : {error}", quoted_if_needed(folder))))?;
    let outer = std::mem::replace(&mut shell.state.directory, found);
    let ran = patch_here(shell, args);
    shell.state.directory = outer;
    ran
}

fn patch_here(shell: &mut Shell, args: &Args) -> Result<u8> {
    let source = args.operands.get(1).map(|name| name.as_bstr()).or(args.value("-i")).unwrap_or("-".into());
    let text = shell
        .read_input(source)
        .map_err(|error| fatal(format!("Can't open patch file {} : {error}", quoted_if_needed(source))))?;
    let patches = parse::parse(&text, args.has("--binary"))?;
    if patches.is_empty() && !text.is_empty() {
        return Err(fatal("Only garbage was found in the patch input."));
    }
    let mut seen = HashSet::new();
    for mut patch in patches {
        let name = match args.operands.first() {
            Some(name) => name.clone(),
            None => choose_file(shell, &patch, args.number("-p")?)?,
        };
        let is_first = seen.insert(shell.real_path(&name).unwrap_or_default());
        if !is_first && patch.is_from_git {
            return Err(args.refuse(format!("with two of git's patches for {name}")));
        }
        if args.has("-R") {
            patch.reverse();
        }
        patch_file(shell, args, &name, &patch, is_first)?;
    }
    Ok(0)
}

/// Of the two names in the header, the shorter one that exists.
fn choose_file(shell: &mut Shell, patch: &FilePatch, stripped: Option<usize>) -> Result<BString> {
    let given = [&patch.old.name, &patch.new.name].into_iter().flatten();
    let mut names: Vec<&[u8]> = given.filter_map(|name| without_folders(name, stripped)).collect();
    names.dedup();
    for name in &names {
        let leads_outside = name.starts_with(b"/") || name.split_str("/").any(|part| part == b"..");
        let is_link = |folder| shell.lstat(folder).is_ok_and(|stat| stat.kind == Kind::Link);
        if leads_outside || name.contains_str("://") || parents(name).any(is_link) {
            return Err(unsupported(format!("`patch` on {}, which may lie outside this folder", name.as_bstr())));
        }
    }
    if names.len() == 2 && patch.is_from_git {
        return Err(unsupported("`patch` with one of git's patches and two names (try `-p1`)"));
    }
    if names.len() == 2 {
        names.retain(|name| shell.lstat(name).is_ok());
    }
    let lengths = |name: &[u8]| {
        let parts: Vec<&[u8]> = name.split_str("/").collect();
        [parts.len(), parts[parts.len() - 1].len(), name.len()]
    };
    let is_no_longer = |one, other| lengths(one).iter().zip(lengths(other)).all(|(one, other)| *one <= other);
    let best = names.iter().find(|name| names.iter().all(|other| is_no_longer(name, other)));
    best.map(|name| BString::from(*name)).ok_or_else(|| unsupported("`patch` asking which file to patch (check `-p`)"))
}

/// `name` without its first `count` folders, or without all of them. `None` if it has too few.
fn without_folders(mut name: &[u8], count: Option<usize>) -> Option<&[u8]> {
    let Some(count) = count else { return name.rsplit_str("/").next() };
    for _ in 0..count {
        name = name.split_once_str("/")?.1.trim_start_with(|character| character == '/');
    }
    Some(name)
}

fn patch_file(shell: &mut Shell, args: &Args, name: &[u8], patch: &FilePatch, is_first: bool) -> Result<()> {
    let refuse = |why: &str| unsupported(format!("`patch` on {}, {why}", quoted_if_needed(name)));
    let trouble = |error: FileError| fatal(format!("Can't patch file {} : {error}", quoted_if_needed(name)));
    // Unlike the other tools, it would not put quotes around a colon, nor escapes for what does not print.
    if name.iter().any(|byte| *byte == b':' || byte.is_ascii_control()) && !name.contains_str("://") && !args.has("-s")
    {
        return Err(refuse("whose name it would quote otherwise (use `-s`)"));
    }
    let starts_empty = patch.hunks[0].old.start == 0 && patch.hunks[0].old.lines.is_empty();
    let ends_empty = patch.hunks[0].new.start == 0 && patch.hunks[0].new.lines.is_empty();
    let stat = match shell.lstat(name) {
        Ok(stat) if stat.kind == Kind::File && stat.mode & 0o200 != 0 => Some(stat),
        Ok(_) => return Err(refuse("which is not a plain file that may be written")),
        Err(FileError::NotFound) if starts_empty => None,
        Err(FileError::NotFound) => return Err(refuse("which does not exist (check `-p`)")),
        Err(error) => return Err(trouble(error)),
    };
    let before = if stat.is_some() { shell.read(name).map_err(trouble)? } else { Vec::new() };
    if starts_empty && !before.is_empty() {
        return Err(refuse("which the patch would create, and which exists"));
    }
    let patched = apply::apply(&before, &patch.hunks)
        .map_err(|number| refuse(&format!("where hunk #{number} does not match exactly, or is already applied")))?;
    let deletes = patch.new.is_absent && ends_empty;
    if (deletes && !patched.text.is_empty()) || (patch.old.is_absent && !starts_empty) || patch.new.is_absent != deletes
    {
        return Err(refuse("of which the patch creates or deletes only a part"));
    }
    if !args.has("-s") {
        if patch.lost_returns {
            shell.print_line("(Stripping trailing CRs from patch; use --binary to disable.)");
        }
        let verb = if args.has("--dry-run") { "checking" } else { "patching" };
        shell.print_line(format!("{verb} file {}", quoted_if_needed(name)));
        for message in &patched.moves {
            shell.print_line(message);
        }
    }
    if args.has("--dry-run") {
        return Ok(());
    }
    let has_moved = !patched.moves.is_empty();
    if is_first && (args.has("-b") || (has_moved && !args.has("--no-backup-if-mismatch"))) {
        back_up(shell, name, &before, stat.as_ref()).map_err(trouble)?;
    }
    if patched.text.is_empty() && (deletes || args.has("-E")) {
        return remove(shell, name).map_err(trouble);
    }
    make_parents(shell, name).and_then(|()| shell.replace(name, &patched.text)).map_err(trouble)?;
    match patch.new.mode {
        Some(mode) => unless_not_kept(shell.set_mode(name, mode)).map_err(trouble),
        None => Ok(()),
    }
}

fn back_up(shell: &mut Shell, name: &[u8], text: &[u8], stat: Option<&Stat>) -> FileResult<()> {
    let backup = [name, b".orig"].concat();
    make_parents(shell, name)?;
    shell.replace(&backup, text)?;
    stat.map_or(Ok(()), |stat| copy_attributes(shell, stat, &backup))
}

/// Removes a file, and the folders in its name that this leaves empty.
fn remove(shell: &mut Shell, name: &[u8]) -> FileResult<()> {
    shell.remove_file(name)?;
    for folder in parents(name).rev() {
        if shell.list(folder).is_ok_and(|entries| entries.is_empty()) && shell.remove_folder(folder).is_err() {
            break;
        }
    }
    Ok(())
}
