//! `completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;
use soulfs_door::Result;

use crate::args::Cli;
use crate::context::Context;

pub(super) fn run(context: &Context, shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    // The generator would offer hidden commands too.
    let all = Cli::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set());
    let mut shown =
        clap::Command::new("soulfs").version(env!("CARGO_PKG_VERSION")).args(all.get_arguments()).subcommands(shown);
    clap_complete::generate(shell, &mut shown, "soulfs", &mut script);
    let script = String::from_utf8_lossy(&script);
    context.out.result(|| json!({ "shell": shell.to_string(), "script": script }), || script.to_string())
}
