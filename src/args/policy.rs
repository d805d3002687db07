//! The grammar of the commands that show and write a policy, and that have the kernel hold it.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub(crate) enum PolicyCommand {
    /// Print the rules in force in a project, with their sources
    #[command(after_help = example!("soulfs policy show"))]
    Show {
        /// A folder of the project [default: the working directory]
        #[arg(long, value_name = "DIR")]
        cwd: Option<PathBuf>,
    },
    /// Write a policy file of your own that has only comments
    #[command(after_help = example!("soulfs policy init"))]
    Init,
    /// Add Claude Code's permission rules to your policy, and name those that have no equal
    #[command(after_help = example!("soulfs policy import --dry-run"))]
    Import {
        /// Its settings file [default: the user's settings.json]
        file: Option<PathBuf>,
        /// Show what would be added, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Args)]
pub(crate) struct ExecArgs {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    pub(crate) words: Vec<OsString>,
}

#[derive(Args)]
pub(crate) struct RelayArgs {
    /// The relay's folder
    pub(crate) folder: PathBuf,
    /// Run this one command for it, in place of serving
    #[arg(last = true)]
    pub(crate) args: Vec<OsString>,
}
