//! The `soulfs` command: parse arguments, call the door, print. It holds no rule of its own.

#![forbid(unsafe_code)]

mod args;
mod caller;
mod commands;
mod context;
mod gate_rows;
mod input;
mod output;
mod time;
mod usage;

use std::process::ExitCode;

use clap::Parser;
use soulfs_door::scripts;

use crate::args::{Cli, Command};
use crate::context::Context;

fn main() -> ExitCode {
    // A script's worker has no use for the argument parser, which then names the mistake if no run started it.
    if std::env::args_os().nth(1).is_some_and(|command| command == scripts::WORKER_COMMAND) {
        let _ = scripts::work();
    }
    let parsed = Cli::of_usual_hook().map_or_else(Cli::try_parse, Ok);
    let mut cli = parsed.unwrap_or_else(|error| usage::without_secrets(error).exit());
    // A server's stdout is for its protocol alone.
    cli.global.json &= !matches!(cli.command, Command::Mcp(_));
    let context = Context::new(cli.global);
    match commands::run(&context, cli.command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            context.out.error(&error);
            ExitCode::FAILURE
        }
    }
}
