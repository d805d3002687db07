//! `install`.

use bstr::ByteSlice;

use super::copy::{carry_time, copy_bytes};
use super::facts;
use super::folders::{announce_folder, cannot_create, is_folder, make_ancestors};
use super::modes::{ModeChange, carry_mode, set_mode};
use super::names::child;
use super::operands::{announce, cannot, expect_files, for_each_operand};
use super::quoting::quoted;
use super::targets::{EntryInTheWay, Placed, TransferTarget, occupant};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};
use crate::{FileError, Kind};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "install",
    syntax: Syntax::Anywhere,
    options: "-d,--directory -D -m,--mode= -p,--preserve-timestamps -v,--verbose -t,--target-directory= \
        -T,--no-target-directory",
    run: install,
}];

/// The mode of the folders on the way, and of all else without `-m`.
const DEFAULT_MODE: u32 = 0o755;

fn install(shell: &mut Shell, args: &Args) -> Result<u8> {
    let change = args.value("-m").map(|text| ModeChange::parse(text).ok_or_else(|| args.refuse(format!("-m {text}"))));
    let mode = change.transpose()?.map(|change| change.apply(0, args.has("-d"), 0));
    expect_files(args)?;
    if args.has("-d") {
        if args.has("-t") || args.has("-T") {
            return Err(args.refuse("-d with -t or -T"));
        }
        return for_each_operand(shell, &args.operands, |shell, path| install_folder(shell, args, path, mode));
    }
    if let Some(folder) = args.value("-t").filter(|folder| args.has("-D") && !folder.is_empty()) {
        shell.stat(&args.operands[0]).map_err(|_| args.refuse("-D -t of a file that is missing"))?;
        make_way(shell, args, &child(folder, "file"))?;
    }
    let (sources, target) = TransferTarget::of(shell, args)?;
    let mut placed = Placed::default();
    for_each_operand(shell, sources, |shell, from| {
        let to = target.path_for(from);
        if args.has("-D") && matches!(target, TransferTarget::Path(_)) {
            make_way(shell, args, &to)?;
        }
        install_file(shell, args, from, &to, &mut placed)?;
        apply_mode(shell, &to, mode)
    })
}

fn announcement(args: &Args) -> Option<&'static str> {
    args.has("-v").then_some("install: creating directory")
}

fn make_way(shell: &mut Shell, args: &Args, path: &[u8]) -> Result<()> {
    make_ancestors(shell, path, announcement(args))?
        .into_iter()
        .try_for_each(|folder| carry_mode(shell, folder, DEFAULT_MODE))
}

fn apply_mode(shell: &mut Shell, path: &[u8], mode: Option<u32>) -> Result<()> {
    match mode {
        Some(mode) => set_mode(shell, path, mode),
        None => carry_mode(shell, path, DEFAULT_MODE),
    }
}

fn install_folder(shell: &mut Shell, args: &Args, path: &[u8], mode: Option<u32>) -> Result<()> {
    make_way(shell, args, path)?;
    match shell.make_folder(path) {
        Ok(()) => announce_folder(shell, announcement(args), path)?,
        Err(FileError::Exists) if is_folder(shell, path) => {}
        Err(error) => return Err(cannot_create(path, error)),
    }
    apply_mode(shell, path, mode)
}

fn install_file(shell: &mut Shell, args: &Args, from: &[u8], to: &[u8], placed: &mut Placed) -> Result<()> {
    let source = shell.stat(from).map_err(|error| cannot("stat", from, error))?;
    if source.is_folder() {
        return Err(failed(1, format!("omitting directory {}", quoted(from))));
    }
    if let Some(there) = occupant(shell, to, false)? {
        let has_other_names = there.kind == Kind::File && facts::links(&there) > 1;
        if matches!(there.kind, Kind::Link | Kind::Special) || has_other_names {
            return Err(args.refuse(format!("onto {}, which is a link or a special file", to.as_bstr())));
        }
        let clash = EntryInTheWay { from, source: &source, to, there: &there };
        clash.check_not_same(shell)?;
        placed.check(shell, &clash, true)?;
        clash.check_kinds()?;
        // The real one removes the file first, so that its mode is no obstacle. A note keeps its history this way.
        carry_mode(shell, to, there.mode | 0o200)?;
        if args.has("-v") {
            announce(shell, format!("removed {}", quoted(to)))?;
        }
    }
    if args.has("-v") {
        announce(shell, format!("{} -> {}", quoted(from), quoted(to)))?;
    }
    copy_bytes(shell, from, to)?;
    placed.add(shell, to, true);
    if args.has("-p") { carry_time(shell, to, &source) } else { Ok(()) }
}
