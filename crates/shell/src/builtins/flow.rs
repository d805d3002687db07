//! The builtins that decide what runs next.

use bstr::{BString, ByteSlice};

use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, Stop, failed, unsupported};

pub(super) static COMMANDS: &[Command] = &[
    Command { name: ":", syntax: Syntax::Own, options: "", run: |_, _| Ok(0) },
    Command { name: "exit", syntax: Syntax::Own, options: "", run: exit },
    Command { name: "return", syntax: Syntax::Own, options: "", run: leave_function },
    Command {
        name: "break",
        syntax: Syntax::Own,
        options: "",
        run: |shell, args| Err(Stop::Break(loops(shell, args)?)),
    },
    Command {
        name: "continue",
        syntax: Syntax::Own,
        options: "",
        run: |shell, args| Err(Stop::Continue(loops(shell, args)?)),
    },
    Command { name: "shift", syntax: Syntax::Own, options: "", run: shift },
    Command {
        name: "eval",
        syntax: Syntax::Leading,
        options: "",
        run: |shell, args| shell.run_text(&bstr::join(" ", &args.operands)),
    },
    Command { name: "source", syntax: Syntax::Leading, options: "", run: source },
    Command { name: ".", syntax: Syntax::Leading, options: "", run: source },
    Command { name: "exec", syntax: Syntax::Leading, options: "", run: exec },
    Command { name: "command", syntax: Syntax::Leading, options: "-v", run: run_or_describe },
    Command { name: "trap", syntax: Syntax::Leading, options: "", run: trap },
    Command { name: "wait", syntax: Syntax::Leading, options: "", run: wait },
];

/// The tools that bash has built in, and so names without a path.
const BUILT_INTO_BASH: [&str; 7] = ["echo", "printf", "pwd", "test", "[", "true", "false"];
/// No signal ever reaches a script, so a trap on one of these never runs.
const SIGNALS: [&str; 12] =
    ["1", "2", "3", "15", "HUP", "INT", "QUIT", "TERM", "SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"];

/// The one number that may follow the command.
fn number(args: &Args) -> Result<Option<i64>> {
    match &args.operands[..] {
        [] => Ok(None),
        [word] => word.to_str_lossy().trim().parse().map(Some).map_err(|_| args.refuse(word)),
        words => Err(args.refuse(bstr::join(" ", words).as_bstr())),
    }
}

fn exit(shell: &mut Shell, args: &Args) -> Result<u8> {
    let last = shell.state.status_before_trap.unwrap_or(shell.state.status);
    Err(Stop::Exit(number(args)?.map_or(last, |status| status as u8)))
}

fn leave_function(shell: &mut Shell, args: &Args) -> Result<u8> {
    if !shell.state.can_return {
        return Err(failed(2, "can only `return' from a function or sourced script"));
    }
    Err(Stop::Return(number(args)?.map_or(shell.state.status, |status| status as u8)))
}

/// How many loops a `break` or a `continue` reaches out of.
fn loops(shell: &Shell, args: &Args) -> Result<usize> {
    if shell.state.loops == 0 {
        return Err(unsupported(format!("`{}` outside a loop of the same function and subshell", args.name())));
    }
    let wanted = number(args)?.unwrap_or(1);
    if wanted < 1 { Err(args.refuse(wanted)) } else { Ok(shell.state.loops.min(wanted as usize)) }
}

fn shift(shell: &mut Shell, args: &Args) -> Result<u8> {
    let wanted = number(args)?.unwrap_or(1);
    let count = usize::try_from(wanted).map_err(|_| args.refuse(wanted))?;
    if count > shell.state.positional.len() {
        shell.state.grammar.only_in_bash("shifting more arguments than there are")?;
        return Ok(1);
    }
    shell.state.positional.drain(..count);
    Ok(0)
}

fn source(shell: &mut Shell, args: &Args) -> Result<u8> {
    let (file, arguments) = args.operands.split_first().ok_or_else(|| failed(2, "filename argument required"))?;
    if args.name() == "source" || !arguments.is_empty() || !file.contains(&b'/') {
        shell.state.grammar.only_in_bash("any form of `source` but `. ./file`")?;
    }
    let text = shell.read(file).map_err(|error| failed(1, format!("{file}: {error}")))?;
    let positional =
        (!arguments.is_empty()).then(|| std::mem::replace(&mut shell.state.positional, arguments.to_vec()));
    let outer_file = shell.setting("BASH_SOURCE").cloned();
    shell.set_variable("BASH_SOURCE", file.clone())?;
    let status = shell.until_return(|shell| shell.run_saved_text(&text))?;
    shell.set_variable("BASH_SOURCE", outer_file.unwrap_or_default())?;
    if let Some(positional) = positional {
        shell.state.positional = positional;
    }
    Ok(status)
}

/// With redirections alone, `exec` never gets here.
fn exec(shell: &mut Shell, args: &Args) -> Result<u8> {
    if args.operands.is_empty() {
        return Err(args.refuse("in this form"));
    }
    let status = shell.run_program(&args.operands)?;
    shell.state.exit_trap = None;
    Err(Stop::Exit(status))
}

fn run_or_describe(shell: &mut Shell, args: &Args) -> Result<u8> {
    if !args.has("-v") {
        return shell.run_command(&args.operands);
    }
    let mut status = u8::from(!args.operands.is_empty());
    for name in &args.operands {
        let is_built_in = shell.commands.builtin(name).is_some() || BUILT_INTO_BASH.iter().any(|it| name == it);
        if is_built_in || shell.state.functions.contains_key(name) {
            shell.print_line(name);
        } else if shell.commands.tool(name).is_some() {
            shell.print_line(format!("/usr/bin/{name}"));
        } else if name.contains(&b'/') {
            return Err(args.refuse(format!("-v {name}")));
        } else {
            continue;
        }
        status = 0;
    }
    Ok(status)
}

fn trap(shell: &mut Shell, args: &Args) -> Result<u8> {
    let Some((action, events @ [_, ..])) = args.operands.split_first() else {
        return Err(args.refuse("without an action and an event"));
    };
    for event in events {
        if event.eq_ignore_ascii_case(b"EXIT") || event == "0" {
            shell.state.exit_trap = Some(action).filter(|action| *action != "-").cloned();
        } else if !SIGNALS.iter().any(|signal| event == signal) {
            return Err(args.refuse(format!("... {event}")));
        }
    }
    Ok(0)
}

fn wait(shell: &mut Shell, args: &Args) -> Result<u8> {
    let job_status = |job: &BString| {
        let index = job.to_str_lossy().parse::<usize>().ok()?.checked_sub(1)?;
        shell.state.jobs.get(index).copied()
    };
    let mut status = 0;
    for job in &args.operands {
        status = job_status(job).ok_or_else(|| args.refuse(job))?;
    }
    Ok(status)
}
