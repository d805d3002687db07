//! The commands that start others: `bash`, `sh`, `env`, `timeout`, and a script by its path.

use std::time::{Duration, Instant};

use bstr::{BString, ByteSlice};

use crate::builtins::settings::take_options;
use crate::command::Command;
use crate::interpreter::{Shell, State, VariableScope};
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed, unsupported};
use crate::syntax::{Grammar, is_name};
use crate::{FileError, Kind};

pub(super) static COMMANDS: &[Command] = &[
    Command {
        name: "bash",
        syntax: Syntax::Own,
        options: "-c -e -u",
        run: |shell, args| start_shell(shell, Grammar::Bash, &args.operands),
    },
    Command {
        name: "sh",
        syntax: Syntax::Own,
        options: "-c -e -u",
        run: |shell, args| start_shell(shell, Grammar::Sh, &args.operands),
    },
    Command { name: "env", syntax: Syntax::Leading, options: "", run: env },
    Command { name: "printenv", syntax: Syntax::Leading, options: "", run: printenv },
    Command { name: "timeout", syntax: Syntax::Leading, options: "", run: timeout },
    Command { name: "which", syntax: Syntax::Leading, options: "", run: which },
];

/// The status with which dash ends when a variable that must be set is not.
const STATUS_OF_DASH_ERROR: u8 = 2;

/// Runs a new shell, which has only the exported variables of this one. `words` follow its name.
pub(crate) fn start_shell(shell: &mut Shell, grammar: Grammar, words: &[BString]) -> Result<u8> {
    let environment = shell.environment();
    let mut variables = Vec::new();
    for name in environment.keys().filter(|name| !["IFS", "OPTIND", "PWD"].contains(&name.as_str())) {
        variables.push((name.clone(), shell.variable(name)?));
    }
    shell.subshell(|shell| {
        let descriptors = std::mem::take(&mut shell.state.descriptors);
        shell.state = State::new(shell.state.directory.clone(), descriptors, grammar);
        for (name, variable) in variables {
            shell.export_in_innermost_scope(&name, variable.value.text().cloned().unwrap_or_default())?;
        }
        let text = take_script(shell, words)?;
        if grammar == Grammar::Sh {
            shell.state.status_of_failed_expansion = STATUS_OF_DASH_ERROR;
            shell.state.settings.inherit_errexit = true;
        }
        shell.run_saved_text(&text)
    })
}

/// Sets a new shell's options and arguments from `words`, and gives the text that it is to run.
fn take_script(shell: &mut Shell, words: &[BString]) -> Result<Vec<u8>> {
    let mut runs_text = false;
    let words = take_options(shell, words, |letter| {
        runs_text |= letter == b'c';
        letter == b'c'
    })?;
    let mut words = words.strip_prefix(&["--".into()]).unwrap_or(words).iter();
    if runs_text {
        let text = words.next().ok_or_else(|| failed(2, "-c: option requires an argument"))?;
        if let Some(name) = words.next() {
            shell.state.name = name.clone();
        }
        shell.state.positional = words.cloned().collect();
        return Ok(text.to_vec());
    }
    shell.state.status_of_failed_expansion = 1;
    let Some(file) = words.next() else {
        // In a real shell a command could take the lines after it as its input. Closing that refuses such a command.
        let text = shell.take_input();
        shell.state.descriptors.remove(&0);
        return Ok(text);
    };
    let text = shell
        .read(file)
        .map_err(|error| failed(if error == FileError::NotFound { 127 } else { 126 }, format!("{file}: {error}")))?;
    shell.state.name = file.clone();
    shell.state.positional = words.cloned().collect();
    shell.set_variable("BASH_SOURCE", file.clone())?;
    Ok(text)
}

/// Runs the file at `path`, if it is a script for bash or `sh`.
pub(crate) fn script_file(shell: &mut Shell, path: &BString, arguments: &[BString]) -> Result<u8> {
    let stat = shell
        .stat(path)
        .map_err(|error| failed(if error == FileError::NotFound { 127 } else { 126 }, format!("{path}: {error}")))?;
    if stat.is_folder() {
        return Err(failed(126, format!("{path}: {}", FileError::IsAFolder)));
    } else if stat.kind != Kind::File || stat.mode & 0o111 == 0 {
        return Err(failed(126, format!("{path}: Permission denied")));
    }
    let text = shell.read(path).map_err(|error| failed(126, format!("{path}: {error}")))?;
    let first_line = text.lines().next().unwrap_or_default();
    let interpreter: Vec<&[u8]> =
        first_line.strip_prefix(b"#!").unwrap_or(b"/bin/bash").fields_with(|it| it == ' ').collect();
    let (grammar, option) = match interpreter[..] {
        _ if text.contains(&0) => return Err(unsupported(format!("the program {path:.80}"))),
        [b"/usr/bin/env", b"bash"] => (Grammar::Bash, None),
        [b"/usr/bin/env", b"sh"] => (Grammar::Sh, None),
        [b"/bin/bash" | b"/usr/bin/bash"] | [b"/bin/bash" | b"/usr/bin/bash", _] => (Grammar::Bash, interpreter.get(1)),
        [b"/bin/sh"] | [b"/bin/sh", _] => (Grammar::Sh, interpreter.get(1)),
        _ => {
            return Err(unsupported(format!(
                "the program {path:.80}, which starts with `{:.60}`",
                first_line.to_str_lossy()
            )));
        }
    };
    let mut words: Vec<BString> = option.map(|option| BString::from(*option)).into_iter().collect();
    words.push(path.clone());
    words.extend_from_slice(arguments);
    start_shell(shell, grammar, &words)
}

fn env(shell: &mut Shell, args: &Args) -> Result<u8> {
    let (settings, words) = args.operands.split_at(args.operands.iter().take_while(|it| it.contains(&b'=')).count());
    shell.subshell(|shell| {
        shell.state.scopes.push(VariableScope::default());
        for setting in settings {
            let (name, value) =
                setting.split_once_str("=").filter(|(name, _)| is_name(name)).ok_or_else(|| args.refuse(setting))?;
            shell.export_in_innermost_scope(&name.to_str_lossy(), value.into())?;
        }
        if words.is_empty() { print_environment(shell) } else { shell.run_program(words) }
    })
}

fn print_environment(shell: &mut Shell) -> Result<u8> {
    for (name, value) in shell.environment() {
        shell.variable(&name)?;
        shell.print(format!("{name}="));
        shell.print_line(value);
    }
    Ok(0)
}

fn printenv(shell: &mut Shell, args: &Args) -> Result<u8> {
    if args.operands.is_empty() {
        return print_environment(shell);
    }
    let mut status = 0;
    for name in &args.operands {
        match shell.environment_variable(&name.to_str_lossy()).cloned() {
            Some(value) => shell.print_line(value),
            None => status = 1,
        }
    }
    Ok(status)
}

/// Nothing can stop a command halfway here, so one that outlasts its time is refused once it has ended.
fn timeout(shell: &mut Shell, args: &Args) -> Result<u8> {
    let Some((length, words @ [_, ..])) = args.operands.split_first() else {
        return Err(args.refuse("without a command"));
    };
    let allowed = duration(length).ok_or_else(|| args.refuse(length))?;
    let start = Instant::now();
    let status = shell.subshell(|shell| shell.run_program(words))?;
    if !allowed.is_zero() && start.elapsed() > allowed {
        return Err(unsupported(format!("`timeout {length:.80}` on a command that takes longer")));
    }
    Ok(status)
}

/// Reads a time such as `5`, `0.5s` or `2m`.
fn duration(text: &[u8]) -> Option<Duration> {
    let (digits, unit_seconds) = match text {
        [digits @ .., b's'] => (digits, 1.0),
        [digits @ .., b'm'] => (digits, 60.0),
        [digits @ .., b'h'] => (digits, 3600.0),
        _ => (text, 1.0),
    };
    Duration::try_from_secs_f64(digits.to_str().ok()?.parse::<f64>().ok()? * unit_seconds).ok()
}

fn which(shell: &mut Shell, args: &Args) -> Result<u8> {
    let mut status = u8::from(args.operands.is_empty());
    for name in &args.operands {
        match shell.commands.tool(name) {
            Some(tool) => shell.print_line(format!("/usr/bin/{}", tool.name)),
            None if name.contains(&b'/') => return Err(args.refuse(name)),
            None => status = 1,
        }
    }
    Ok(status)
}
