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

use crate::args::Cli;
use crate::context::Context;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let context = Context::new(cli.global);
    match commands::run(&context, cli.command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            context.out.error(&error);
            ExitCode::FAILURE
        }
    }
}
