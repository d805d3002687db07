//! `mv`.

use super::names::ends_in_dots;
use super::operands::{announce, cannot, for_each_operand};
use super::quoting::quoted;
use super::targets::{EntryInTheWay, Placed, TransferTarget, occupant};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};
use crate::{FileError, Kind};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "mv",
    syntax: Syntax::Anywhere,
    options: "-f,--force -n,--no-clobber -u,--update -v,--verbose -t,--target-directory= -T,--no-target-directory",
    run: mv,
}];

fn mv(shell: &mut Shell, args: &Args) -> Result<u8> {
    let (sources, target) = TransferTarget::of(shell, args)?;
    // `mv Docs docs` on a volume that ignores case is a rename, though `docs` seems to be a folder to move into.
    if let [from, to] = &args.operands[..]
        && !args.has("-t")
        && shell.is_respelling(from, to)
    {
        rename(shell, args, from, to)?;
        return Ok(0);
    }
    let mut placed = Placed::default();
    for_each_operand(shell, sources, |shell, from| move_one(shell, args, from, &target.path_for(from), &mut placed))
}

fn move_one(shell: &mut Shell, args: &Args, from: &[u8], to: &[u8], placed: &mut Placed) -> Result<()> {
    let source = shell.stat_to_change(from, false).map_err(|error| cannot("stat", from, error))?;
    if let Some(there) = occupant(shell, to, false)? {
        if args.last_of(&["-f", "-n"]).is_some_and(|given| given.name == "-n") {
            return Ok(());
        }
        if source.kind == Kind::Link || there.kind == Kind::Link {
            return Err(args.refuse("of a link or onto one"));
        } else if there.kind == Kind::Special {
            return Err(args.refuse("onto a special file"));
        }
        let clash = EntryInTheWay { from, source: &source, to, there: &there };
        clash.check_not_same(shell)?;
        if args.has("-u") && clash.is_up_to_date(shell)? {
            return Ok(());
        }
        clash.check_kinds()?;
        placed.check(shell, &clash, true)?;
    }
    rename(shell, args, from, to)?;
    if !source.is_folder() {
        placed.add(shell, to, true);
    }
    Ok(())
}

fn rename(shell: &mut Shell, args: &Args, from: &[u8], to: &[u8]) -> Result<()> {
    let (old, new) = (quoted(from), quoted(to));
    let message = match shell.rename(from, to) {
        Ok(()) if args.has("-v") => return announce(shell, format!("renamed {old} -> {new}")),
        Ok(()) => return Ok(()),
        Err(FileError::Invalid) if ends_in_dots(from) || ends_in_dots(to) => {
            format!("cannot move {old} to {new}: Device or resource busy")
        }
        Err(FileError::Invalid) => format!("cannot move {old} to a subdirectory of itself, {new}"),
        Err(error) => format!("cannot move {old} to {new}: {error}"),
    };
    Err(failed(1, message))
}
