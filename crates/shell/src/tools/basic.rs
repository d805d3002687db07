//! `echo`, `pwd`, `sleep`, `yes`, `true` and `false`.

use std::time::Duration;

use bstr::{BString, ByteSlice};

use crate::command::Command;
use crate::escapes::{Dialect, unescape};
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};

pub(super) static COMMANDS: &[Command] = &[
    Command { name: "true", syntax: Syntax::Own, options: "", run: |_, _| Ok(0) },
    Command { name: "false", syntax: Syntax::Own, options: "", run: |_, _| Ok(1) },
    Command { name: "echo", syntax: Syntax::Own, options: "-n -e -E", run: echo },
    Command { name: "pwd", syntax: Syntax::Leading, options: "-P", run: pwd },
    Command { name: "sleep", syntax: Syntax::Anywhere, options: "", run: sleep },
    Command { name: "yes", syntax: Syntax::Anywhere, options: "", run: yes },
];

fn echo(shell: &mut Shell, args: &Args) -> Result<u8> {
    let is_options = |word: &&BString| matches!(word.as_bytes(), [b'-', letters @ ..] if !letters.is_empty() && letters.iter().all(|it| b"neE".contains(it)));
    let (options, words) = args.operands.split_at(args.operands.iter().take_while(is_options).count());
    let letters = bstr::concat(options);
    let mut text = bstr::join(" ", words);
    if text.contains(&b'\\') || !matches!(&letters[..], b"" | b"-n") {
        shell.state.grammar.only_in_bash("`echo` with a backslash or with `-e`")?;
    }
    let mut ends_line = !letters.contains(&b'n');
    if letters.iter().rfind(|letter| b"eE".contains(letter)) == Some(&b'e') {
        let unescaped = unescape(&text, Dialect::Echo);
        ends_line &= !unescaped.is_cut;
        text = unescaped.bytes;
    }
    if ends_line {
        text.push(b'\n');
    }
    shell.print(text);
    Ok(0)
}

fn pwd(shell: &mut Shell, args: &Args) -> Result<u8> {
    let real = |shell: &mut Shell| shell.real_path(b".").map_err(|error| failed(1, error));
    let directory = if args.has("-P") { real(shell)? } else { shell.state.directory.clone() };
    shell.print_line(directory);
    Ok(0)
}

fn sleep(shell: &mut Shell, args: &Args) -> Result<u8> {
    // Jobs run in turn, so one that waits would not let the others go first.
    if shell.state.is_job {
        return Err(args.refuse("... &"));
    }
    let [length] = &args.operands[..] else { return Err(args.refuse("without exactly one time")) };
    let digits = length.strip_suffix(b"s").unwrap_or(length);
    let seconds = digits.to_str_lossy().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let seconds = seconds.ok_or_else(|| args.refuse(length))?;
    shell.disk.flush();
    std::thread::sleep(seconds);
    Ok(0)
}

fn yes(shell: &mut Shell, args: &Args) -> Result<u8> {
    let mut line = if args.operands.is_empty() { b"y".to_vec() } else { bstr::join(" ", &args.operands) };
    line.push(b'\n');
    shell.print_forever(line)?;
    // It only ever ends by `SIGPIPE`.
    Ok(141)
}
