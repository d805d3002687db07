//! `tar`. It packs and unpacks files and folders, and refuses links and devices. A folder's members are in sorted order.

mod create;
mod extract;
mod format;
mod names;
mod read;

use bstr::{BString, ByteSlice};

use super::input::{child, sole_value};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, Stop, failed};
use crate::{FileError, FileResult};

const OPTIONS: &str = "-c,--create -t,--list -x,--extract -f,--file= -z,--gzip -a,--auto-compress -v,--verbose \
    -C,--directory= --exclude= -T,--files-from= --null -h,--dereference --sort= --mtime= -O,--to-stdout \
    -k,--keep-old-files --skip-old-files --strip-components,--strip= --wildcards -p,--preserve-permissions -m,--touch \
    --no-same-owner";

pub(super) static COMMANDS: &[Command] = &[Command { name: "tar", syntax: Syntax::Own, options: OPTIONS, run: tar }];

/// Parses the words once those in the old style are spelled out.
static PARSER: Command = Command { name: "tar", syntax: Syntax::Anywhere, options: OPTIONS, run: tar };

const TROUBLE: u8 = 2;

fn tar(shell: &mut Shell, args: &Args) -> Result<u8> {
    let args = Args::parse(&PARSER, &with_dashes(&args.operands))?;
    if let Some(name) = ["TAR_OPTIONS", "TAPE"].iter().find(|name| shell.environment_variable(name).is_some()) {
        return Err(args.refuse(format!("under ${name}")));
    }
    let archive = sole_value(&args, "-f")?.map_or(&b"-"[..], |name| name);
    // GNU's `tar` takes what is before a colon for another machine.
    let path = shell.without_scheme(&archive.to_str_lossy());
    if path.split('/').next().is_some_and(|start| start.contains(':')) {
        return Err(args.refuse(format!("-f {path}")));
    }
    let is_complete = match (args.has("-c"), args.has("-t"), args.has("-x")) {
        (true, false, false) => create::create(shell, &args, archive)?,
        (false, true, false) | (false, false, true) => read::list_or_extract(shell, &args, archive)?,
        _ => return Err(args.refuse("without exactly one of -c, -t and -x")),
    };
    if is_complete { Ok(0) } else { Err(failed(TROUBLE, "Exiting with failure status due to previous errors")) }
}

/// Turns the old style, as in `tar czf a.tgz d`, into `-c -z -f a.tgz d`.
fn with_dashes(words: &[BString]) -> Vec<BString> {
    let Some((letters, rest)) = words.split_first().filter(|(first, _)| !first.starts_with(b"-")) else {
        return words.to_vec();
    };
    let mut rest = rest.iter().cloned();
    let mut spelled = Vec::new();
    for letter in letters.iter() {
        spelled.push(vec![b'-', *letter].into());
        if b"fCT".contains(letter) {
            spelled.extend(rest.next());
        }
    }
    spelled.extend(rest);
    spelled
}

/// Refuses the options that do not go with what `tar` is doing.
fn refuse_any(args: &Args, names: &[&str], operation: &str) -> Result<()> {
    args.last_of(names).map_or(Ok(()), |given| Err(args.refuse(format!("{operation} {}", given.name))))
}

/// Ends the command because it cannot open `name`.
fn cannot_open(name: &[u8], error: FileError) -> Stop {
    let message = format!("{}: Cannot open: {error}\ntar: Error is not recoverable: exiting now", names::escaped(name));
    failed(TROUBLE, message)
}

/// The folder that the `-C` options so far have led to.
#[derive(Default)]
struct Base(Option<BString>);

impl Base {
    fn enter(&mut self, shell: &mut Shell, folder: &[u8]) -> Result<()> {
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
    fn join(&self, shell: &Shell, name: &[u8]) -> BString {
        let is_absolute = shell.without_scheme(&name.to_str_lossy()).starts_with('/');
        match &self.0 {
            Some(folder) if !is_absolute && !name.is_empty() => child(folder, name),
            _ => name.into(),
        }
    }
}
