//! `chmod`.

use bstr::{BString, ByteSlice};

use super::modes::{ModeChange, PERMISSIONS, letters, set_mode};
use super::names::{child, with_one_end_slash};
use super::operands::{announce, cannot, check_depth, expect_operands, go_on, is_superuser, misuse};
use super::quoting::{in_curly_quotes, quoted, quoted_if_needed};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, Stop, failed};
use crate::{Kind, Stat};

const OPTIONS: &str = "-R,--recursive -v,--verbose -c,--changes -f,--silent,--quiet --reference=";

pub(super) static COMMANDS: &[Command] =
    &[Command { name: "chmod", syntax: Syntax::Own, options: OPTIONS, run: chmod }];

/// What a folder's owner needs to go through it.
const OWNER_LISTS: u32 = 0o500;

struct Chmod<'a> {
    args: &'a Args,
    change: ModeChange,
    /// After a mode such as `-w`, it is an error that the umask has kept a bit from being cleared.
    is_mode_dashed: bool,
    status: u8,
}

fn chmod(shell: &mut Shell, args: &Args) -> Result<u8> {
    let words = &args.operands;
    let (before, after) = words.split_at(words.iter().position(|word| word == "--").unwrap_or(words.len()));
    let is_dashed_mode = |word: &BString| matches!(word.as_bytes(), [b'-', next, ..] if b"rwxXugo".contains(next));
    let (dashed, mut others): (Vec<_>, Vec<_>) = before.iter().cloned().partition(is_dashed_mode);
    others.extend_from_slice(after);
    let args = &args.parse_again(Syntax::Anywhere, &others)?;
    expect_operands(args)?;
    let (text, paths): (BString, _) = match args.value("--reference") {
        Some(_) if !dashed.is_empty() => return Err(args.refuse("--reference with a mode")),
        Some(model) => (format!("{:o}", super::touch::reference(shell, model)?.mode).into(), &args.operands[..]),
        None if dashed.is_empty() => (args.operands[0].clone(), &args.operands[1..]),
        None => (bstr::join(",", &dashed).into(), &args.operands[..]),
    };
    if paths.is_empty() {
        return Err(misuse(args, format!("missing operand after {}", in_curly_quotes(&text))));
    }
    let change = ModeChange::parse(&text).ok_or_else(|| args.refuse(&text))?;
    let mut chmod = Chmod { args, change, is_mode_dashed: !dashed.is_empty(), status: 0 };
    for path in paths {
        let outcome = chmod.change_operand(shell, with_one_end_slash(path));
        chmod.note(shell, outcome)?;
    }
    Ok(chmod.status)
}

impl Chmod<'_> {
    fn note(&mut self, shell: &mut Shell, outcome: Result<()>) -> Result<()> {
        self.status |= match outcome {
            Err(Stop::Failed { status, .. }) if self.args.has("-f") => status,
            outcome => go_on(shell, outcome)?,
        };
        Ok(())
    }

    fn is_verbose(&self) -> bool {
        self.args.last_of(&["-v", "-c"]).is_some_and(|given| given.name == "-v")
    }

    fn change_operand(&mut self, shell: &mut Shell, path: &[u8]) -> Result<()> {
        let error = match shell.stat_to_change(path, true) {
            Ok(stat) => return self.change_tree(shell, path, &stat, 0),
            Err(error) => error,
        };
        let failure = match shell.lstat(path) {
            Ok(_) => failed(1, format!("cannot operate on dangling symlink {}", quoted(path))),
            Err(_) => cannot("access", path, error),
        };
        self.note(shell, Err(failure))?;
        if self.is_verbose() {
            announce(shell, format!("{} could not be accessed", quoted(path)))?;
        }
        Ok(())
    }

    fn change_tree(&mut self, shell: &mut Shell, path: &[u8], stat: &Stat, depth: usize) -> Result<()> {
        if stat.kind == Kind::Link {
            if self.is_verbose() {
                announce(shell, format!("neither symbolic link {} nor referent has been changed", quoted(path)))?;
            }
            return Ok(());
        }
        let mode = self.change_one(shell, path, stat)?;
        if !stat.is_folder() || !self.args.has("-R") {
            return Ok(());
        }
        if mode & OWNER_LISTS != OWNER_LISTS && !is_superuser() {
            return Err(self.args.refuse("-R with a mode that locks the owner out of a folder"));
        }
        check_depth(depth)?;
        for entry in shell.list(path).map_err(|error| cannot("read directory", path, error))? {
            let outcome = self.change_tree(shell, &child(path, &entry.name), &entry.stat, depth + 1);
            self.note(shell, outcome)?;
        }
        Ok(())
    }

    /// Gives the new mode.
    fn change_one(&mut self, shell: &mut Shell, path: &[u8], stat: &Stat) -> Result<u32> {
        let old = stat.mode;
        if old > PERMISSIONS || stat.kind == Kind::Special {
            return Err(self.args.refuse("of a special file, or of one with a setuid, setgid or sticky bit"));
        }
        let new = self.change.apply(old, stat.is_folder(), shell.umask);
        set_mode(shell, path, new)?;
        let shown = |mode| format!("{mode:04o} ({})", letters(mode));
        if new != old && (self.args.has("-v") || self.args.has("-c")) {
            announce(shell, format!("mode of {} changed from {} to {}", quoted(path), shown(old), shown(new)))?;
        } else if self.is_verbose() {
            announce(shell, format!("mode of {} retained as {}", quoted(path), shown(old)))?;
        }
        let expected = self.change.apply(old, stat.is_folder(), 0);
        if self.is_mode_dashed && new & !expected != 0 {
            let name = quoted_if_needed(path);
            shell.complain(format!("{name}: new permissions are {}, not {}", letters(new), letters(expected)));
            self.status = 1;
        }
        Ok(new)
    }
}
