//! `tar`. It packs and unpacks files and folders, and refuses links and devices. A folder's members are in sorted order.

mod base;
mod create;
mod extract;
mod format;
mod names;
mod read;

use bstr::{BString, ByteSlice};

use self::base::TROUBLE;
use super::input::sole_value;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};

const OPTIONS: &str = "-c,--create -t,--list -x,--extract -f,--file= -z,--gzip -a,--auto-compress -v,--verbose \
    -C,--directory= --exclude= -T,--files-from= --null -h,--dereference --sort= --mtime= -O,--to-stdout \
    -k,--keep-old-files --skip-old-files --strip-components,--strip= --wildcards -p,--preserve-permissions -m,--touch \
    --no-same-owner";

pub(super) static COMMANDS: &[Command] = &[Command { name: "tar", syntax: Syntax::Own, options: OPTIONS, run: tar }];

fn tar(shell: &mut Shell, args: &Args) -> Result<u8> {
    let args = args.parse_again(Syntax::Anywhere, &with_dashes(&args.operands))?;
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
