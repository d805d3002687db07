//! `basename`, `dirname`, `realpath` and `readlink`.

use bstr::{BString, ByteSlice};

use super::folders::is_folder;
use super::names::{child, folder_of, last_name};
use super::operands::{expect_operands, misuse};
use super::quoting::{in_curly_quotes, quoted_if_needed};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};
use crate::{FileError, FileResult};

pub(super) static COMMANDS: &[Command] = &[
    Command {
        name: "basename",
        syntax: Syntax::Leading,
        options: "-a,--multiple -s,--suffix= -z,--zero",
        run: basename,
    },
    Command { name: "dirname", syntax: Syntax::Anywhere, options: "-z,--zero", run: dirname },
    Command {
        name: "realpath",
        syntax: Syntax::Anywhere,
        options: "-e,--canonicalize-existing -m,--canonicalize-missing -s,--no-symlinks -q,--quiet -z,--zero \
            --relative-to= --relative-base=",
        run: realpath,
    },
    Command {
        name: "readlink",
        syntax: Syntax::Anywhere,
        options: "-f,--canonicalize -e,--canonicalize-existing -m,--canonicalize-missing -n,--no-newline -z,--zero",
        run: readlink,
    },
];

/// How much of a path must exist.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Needs {
    All,
    AllButLast,
    Nothing,
}

impl Needs {
    fn of(args: &Args) -> Option<Self> {
        args.last_of(&["-f", "-e", "-m"]).map(|given| match given.name {
            "-e" => Self::All,
            "-m" => Self::Nothing,
            _ => Self::AllButLast,
        })
    }
}

fn print_name(shell: &mut Shell, args: &Args, name: &[u8]) {
    shell.print(name);
    shell.print(if args.has("-z") { "\0" } else { "\n" });
}

fn basename(shell: &mut Shell, args: &Args) -> Result<u8> {
    expect_operands(args)?;
    let (paths, suffix) = match &args.operands[..] {
        paths if args.has("-a") || args.has("-s") => (paths, args.value("-s").unwrap_or_default()),
        [_, _, extra, ..] => return Err(misuse(args, format!("extra operand {}", in_curly_quotes(extra)))),
        operands => (&operands[..1], operands.get(1).map(|suffix| suffix.as_bstr()).unwrap_or_default()),
    };
    for path in paths {
        let name = last_name(path);
        print_name(shell, args, name.strip_suffix(suffix.as_bytes()).filter(|stem| !stem.is_empty()).unwrap_or(name));
    }
    Ok(0)
}

fn dirname(shell: &mut Shell, args: &Args) -> Result<u8> {
    expect_operands(args)?;
    for path in &args.operands {
        print_name(shell, args, folder_of(path));
    }
    Ok(0)
}

fn readlink(shell: &mut Shell, args: &Args) -> Result<u8> {
    expect_operands(args)?;
    if args.has("-n") && args.operands.len() > 1 {
        return Err(args.refuse("-n with several files"));
    }
    let mut status = 0;
    for path in &args.operands {
        let text = match Needs::of(args) {
            Some(needs) => resolve(shell, path, needs),
            None => shell.read_link(path),
        };
        match text {
            _ if is_device(path) => return Err(args.refuse(path)),
            Ok(text) if args.has("-n") => shell.print(text),
            Ok(text) => print_name(shell, args, &text),
            Err(_) => status = 1,
        }
    }
    Ok(status)
}

/// Whether the real path would name a descriptor of the real command's process.
fn is_device(path: &[u8]) -> bool {
    path.starts_with(b"/dev/") && path != b"/dev/null"
}

fn realpath(shell: &mut Shell, args: &Args) -> Result<u8> {
    expect_operands(args)?;
    let needs = Needs::of(args).unwrap_or(Needs::AllButLast);
    let resolve_operand = |shell: &mut Shell, path: &[u8]| {
        let resolved = match args.has("-s") {
            _ if is_device(path) => return Err(args.refuse(path.as_bstr())),
            true => tidy(shell, path, needs).ok_or_else(|| args.refuse(format!("-s {}", path.as_bstr())))?,
            false => resolve(shell, path, needs),
        };
        Ok(resolved.map_err(|error| format!("{}: {error}", quoted_if_needed(path))))
    };
    let mut folder_of_option = |name| -> Result<Option<BString>> {
        let Some(path) = args.value(name) else { return Ok(None) };
        let folder = resolve_operand(shell, path)?.map_err(|message| failed(1, message))?;
        if needs == Needs::All && !is_folder(shell, &folder) {
            return Err(failed(1, format!("{}: {}", quoted_if_needed(path), FileError::NotAFolder)));
        }
        Ok(Some(folder))
    };
    let (origin, base) = (folder_of_option("--relative-to")?, folder_of_option("--relative-base")?);
    let is_below_base = |path: &BString| base.as_ref().is_none_or(|base| names(path).starts_with(&names(base)));
    let origin = origin.as_ref().or(base.as_ref()).filter(|origin| is_below_base(origin));
    let mut status = 0;
    for path in &args.operands {
        match (resolve_operand(shell, path)?, origin) {
            (Ok(path), Some(origin)) if is_below_base(&path) => print_name(shell, args, &relative(&path, origin)),
            (Ok(path), _) => print_name(shell, args, &path),
            (Err(message), _) => {
                status = 1;
                if !args.has("-q") {
                    shell.complain(message);
                }
            }
        }
    }
    Ok(status)
}

/// The absolute path without links.
fn resolve(shell: &mut Shell, path: &[u8], needs: Needs) -> FileResult<BString> {
    if needs == Needs::Nothing {
        return resolve_missing(shell, path);
    }
    let exists = match shell.stat(path) {
        Ok(_) => true,
        Err(FileError::NotFound) if needs == Needs::AllButLast => false,
        Err(error) => return Err(error),
    };
    let real = BString::from(shell.real_path(path)?);
    if !exists && (last_name(path) == b"." || !is_folder(shell, folder_of(&real))) {
        return Err(FileError::NotFound);
    }
    Ok(real)
}

/// As [`resolve`], where `..` also goes up from what is no folder.
fn resolve_missing(shell: &mut Shell, path: &[u8]) -> FileResult<BString> {
    if !names(path).contains(&&b".."[..]) {
        return shell.real_path(path).map(BString::from);
    }
    let path = shell.without_scheme(&path.to_str_lossy());
    let mut so_far = BString::from(if path.starts_with('/') { "/" } else { "." });
    for name in names(path.as_bytes()) {
        so_far =
            if name == b".." { folder_of(shell.real_path(&so_far)?.as_bytes()).into() } else { child(&so_far, name) };
    }
    shell.real_path(&so_far).map(BString::from)
}

/// The absolute path with its links left in. `None` where it is unclear what the real one checks on the way.
fn tidy(shell: &mut Shell, path: &[u8], needs: Needs) -> Option<FileResult<BString>> {
    let text = shell.without_scheme(path.to_str().ok().filter(|text| !text.is_empty())?);
    let mut tidy = BString::from(if text.starts_with('/') { "/".to_owned() } else { shell.real_path(b".").ok()? });
    for name in names(text.as_bytes()) {
        if name == b".." && needs != Needs::Nothing && !is_folder(shell, &tidy) {
            return None;
        }
        tidy = if name == b".." { folder_of(&tidy).into() } else { child(&tidy, name) };
    }
    if needs == Needs::Nothing {
        return Some(Ok(tidy));
    }
    let wants_folder = text.ends_with('/') || text.contains("/.");
    match shell.stat(&tidy) {
        Ok(stat) if stat.is_folder() || !(text.ends_with('/') || text.ends_with("/.")) => Some(Ok(tidy)),
        Err(FileError::NotFound) if needs == Needs::All => Some(Err(FileError::NotFound)),
        Err(FileError::NotFound) if !wants_folder => Some(Ok(tidy)),
        _ => None,
    }
}

/// The names in `path`, without `.`.
fn names(path: &[u8]) -> Vec<&[u8]> {
    path.split_str("/").filter(|name| !matches!(*name, b"" | b".")).collect()
}

/// The way from the folder `origin` to `path`. Both are absolute and tidy.
fn relative(path: &[u8], origin: &[u8]) -> Vec<u8> {
    let (path, origin) = (names(path), names(origin));
    let shared = path.iter().zip(&origin).take_while(|(one, other)| one == other).count();
    let mut steps = vec![&b".."[..]; origin.len() - shared];
    steps.extend(&path[shared..]);
    if steps.is_empty() { b".".to_vec() } else { bstr::join("/", steps) }
}
