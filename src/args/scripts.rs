//! The arguments of `run` and `sh`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand, value_parser};
use soulfs_door::scripts::WORKER_COMMAND;

use super::files::MountArgs;
use super::shared::WriteArgs;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum ScriptCommand {
    /// Run a Lua script on folders and vaults, and apply its changes together
    #[command(after_help = example!("soulfs run retag.lua --soul ada --arg from=todo --arg to=open --dry-run"))]
    Run(RunArgs),
    /// Run a shell script on folders and vaults, and apply its changes together
    #[command(after_help = example!("soulfs sh -c 'grep -rl colour . | xargs sed -i s/colour/color/g' ~/project"))]
    Sh(ShArgs),
    #[command(name = WORKER_COMMAND, hide = true)]
    Worker,
}

#[derive(Args)]
pub(crate) struct RunArgs {
    /// The script's file, or - for standard input
    #[arg(value_name = "SCRIPT.lua")]
    pub(crate) script: PathBuf,
    /// The folder, or soul://VAULT/FOLDER, that `store` works in [default: memory]
    #[arg(long, value_name = "DIR-OR-ID")]
    pub(crate) store: Option<String>,
    #[command(flatten)]
    pub(crate) common: ScriptArgs,
    /// The most arms at once [default: 10000]
    #[arg(long, value_name = "N")]
    pub(crate) max_arms: Option<usize>,
}

#[derive(Args)]
pub(crate) struct ShArgs {
    /// The script
    #[arg(short = 'c', value_name = "SCRIPT", allow_hyphen_values = true)]
    pub(crate) script: String,
    /// Give the script this command's standard input
    #[arg(long)]
    pub(crate) stdin: bool,
    #[command(flatten)]
    pub(crate) common: ScriptArgs,
}

#[derive(Args)]
pub(crate) struct ScriptArgs {
    #[command(flatten)]
    pub(crate) mounts: MountArgs,
    /// Set args.NAME in Lua, or $NAME in the shell; may be repeated
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = named_value)]
    pub(crate) args: Vec<(String, String)>,
    /// Print the diff, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    #[command(flatten)]
    pub(crate) write: WriteArgs,
    /// The longest that it may run [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) timeout: Option<Duration>,
    /// The most memory for the script, and for the files that it reads and writes [default: 256]
    #[arg(long, value_name = "MIB", value_parser = value_parser!(u32).range(1..))]
    pub(crate) max_memory: Option<u32>,
    /// The most output [default: 16]
    #[arg(long, value_name = "MIB", value_parser = value_parser!(u32).range(1..))]
    pub(crate) max_output: Option<u32>,
}

fn named_value(text: &str) -> Result<(String, String), &'static str> {
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    match text.split_once('=') {
        Some((name, value)) if is_name(name) => Ok((name.to_owned(), value.to_owned())),
        _ => Err("give a name of letters, digits and _, then = and the value"),
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("give a number of seconds above 0")
}
