//! `set` and `shopt`.

use bstr::{BString, ByteSlice};

use crate::command::Command;
use crate::interpreter::{Settings, Shell};
use crate::options::{Args, Syntax};
use crate::stop::{Result, unsupported};

pub(super) static COMMANDS: &[Command] = &[
    Command { name: "set", syntax: Syntax::Own, options: "-a -C -e -f -o= -u", run: set },
    Command { name: "shopt", syntax: Syntax::Leading, options: "-s -u", run: shopt },
];

fn set(shell: &mut Shell, args: &Args) -> Result<u8> {
    if args.operands.is_empty() {
        return Err(args.refuse("without arguments"));
    }
    let rest = take_options(shell, &args.operands, |_| false)?;
    match rest.split_first() {
        Some((first, words)) if first == "--" => shell.state.positional = words.to_vec(),
        Some((first, _)) if first == "-" => return Err(args.refuse("-")),
        Some(_) => shell.state.positional = rest.to_vec(),
        None => {}
    }
    Ok(0)
}

/// Applies the options that `words` starts with, as `set` and `bash` take them, and gives the other words.
///
/// `takes_letter` is offered each letter first, and says whether it has a meaning of its own for it.
pub(crate) fn take_options<'a>(
    shell: &mut Shell,
    mut words: &'a [BString],
    mut takes_letter: impl FnMut(u8) -> bool,
) -> Result<&'a [BString]> {
    while let Some((word, rest)) = words.split_first()
        && let [sign @ (b'-' | b'+'), letters @ ..] = word.as_bytes()
        && !matches!(letters, b"" | b"-")
    {
        words = rest;
        for &letter in letters {
            let name = match letter {
                _ if takes_letter(letter) => continue,
                b'a' => b"allexport",
                b'C' => b"noclobber",
                b'e' => b"errexit".as_slice(),
                b'f' => b"noglob",
                b'u' => b"nounset",
                b'o' => words.split_off_first().ok_or_else(|| unsupported("`set -o` without a name"))?,
                b'-' => return Err(unsupported(format!("the shell's option `{word:.40}`"))),
                _ => return Err(unsupported(format!("the shell's option `-{}`", [letter].as_bstr()))),
            };
            if name == b"pipefail" {
                shell.state.grammar.only_in_bash("`pipefail`")?;
            }
            let setting = set_option(&mut shell.state.settings, name);
            *setting.ok_or_else(|| unsupported(format!("`set -o {:.40}`", name.to_str_lossy())))? = *sign == b'-';
        }
    }
    Ok(words)
}

fn set_option<'a>(settings: &'a mut Settings, name: &[u8]) -> Option<&'a mut bool> {
    Some(match name {
        b"allexport" => &mut settings.allexport,
        b"errexit" => &mut settings.errexit,
        b"noclobber" => &mut settings.noclobber,
        b"noglob" => &mut settings.noglob,
        b"nounset" => &mut settings.nounset,
        b"pipefail" => &mut settings.pipefail,
        _ => return None,
    })
}

fn shopt(shell: &mut Shell, args: &Args) -> Result<u8> {
    shell.state.grammar.only_in_bash("`shopt`")?;
    if args.has("-s") == args.has("-u") || args.operands.is_empty() {
        return Err(args.refuse("without a name and one of -s and -u"));
    }
    for name in &args.operands {
        let settings = &mut shell.state.settings;
        let setting = match name.as_bytes() {
            b"dotglob" => &mut settings.dotglob,
            b"globstar" => &mut settings.globstar,
            b"inherit_errexit" => &mut settings.inherit_errexit,
            b"nullglob" => &mut settings.nullglob,
            _ => return Err(args.refuse(name)),
        };
        *setting = args.has("-s");
    }
    Ok(0)
}
