//! The `soulfs` command: parse arguments, call the door, print. It holds no rule of its own.

#![forbid(unsafe_code)]

mod args;
mod caller;
mod commands;
mod confirm;
mod context;
mod gate_rows;
mod input;
mod output;
mod relayed;
mod time;
mod usage;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use soulfs_door::{Result, scripts};
use soulfs_harness::Harness;

use crate::args::{Cli, Command, Global};
use crate::context::Context;

fn main() -> ExitCode {
    if let Some(status) = act_as_helper() {
        return status;
    }
    let parsed = Cli::of_usual_hook().map_or_else(Cli::try_parse, Ok);
    let mut cli = parsed.unwrap_or_else(|error| usage::for_people(error).exit());
    // A server's stdout is for its protocol alone.
    cli.global.json &= !matches!(cli.command, Some(Command::Mcp(_)));
    let context = Context::new(cli.global);
    status_of(&context, run(&context, cli.command))
}

fn run(context: &Context, command: Option<Command>) -> Result<ExitCode> {
    let Some(command) = command else { return commands::overview(context).map(|()| ExitCode::SUCCESS) };
    if let Some(status) = relayed::hand_over(context, &command)? {
        return Ok(status);
    }
    match command {
        Command::Relay(args) => relayed::run(args),
        command => commands::run(context, command),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// Does the work of a wrapper, a probe or a script's worker, if this process is one. None of them can afford the argument
/// parser, which names the mistake if a person has typed such a command.
fn act_as_helper() -> Option<ExitCode> {
    let mut args = std::env::args_os();
    let (program, args) = (args.next()?, Vec::from_iter(args));
    if let Some((harness, home)) = Harness::of_wrapper(Path::new(&program)) {
        let context = Context::new(Global::default());
        let Err(error) = commands::wrap(&context, harness, home, harness.unwrapped(args)?);
        return Some(status_of(&context, Err(error)));
    }
    match args.first()?.to_str()? {
        soulfs_exec::PROBE_COMMAND => Some(if soulfs_exec::probe() { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
        scripts::WORKER_COMMAND => scripts::work().ok().map(|()| ExitCode::SUCCESS),
        _ => None,
    }
}

fn status_of(context: &Context, ended: Result<ExitCode>) -> ExitCode {
    ended.unwrap_or_else(|error| {
        context.out.error(&error);
        ExitCode::FAILURE
    })
}
