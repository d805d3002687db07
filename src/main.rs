//! The `soulfs` command: parse arguments, call the door, print. It holds no rule of its own.

#![forbid(unsafe_code)]

mod args;
mod batch_json;
mod commands;
mod context;
mod diff;
mod input;
mod json;
mod output;
mod time;

use std::process::ExitCode;

use clap::Parser;

use crate::args::{Cli, Command};
use crate::context::Context;

fn main() -> ExitCode {
    let mut cli = Cli::parse();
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
