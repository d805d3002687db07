//! The grammar of `changes`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

#[derive(Args)]
#[command(group = ArgGroup::new("setting").args(["off", "on", "keep_days", "keep_mib"]).multiple(true).conflicts_with_all(["by", "since"]))]
#[command(group = ArgGroup::new("switch").args(["off", "on"]))]
pub(crate) struct ChangesArgs {
    /// A project, or a folder in one [default: the working directory]
    pub(crate) dir: Option<PathBuf>,
    /// Only this actor's steps; a harness's name means all its conversations
    #[arg(long, value_name = "ACTOR")]
    pub(crate) by: Option<String>,
    /// Only those from this time on: 2h, 2031-04-09, or 2031-04-09T14:00:00Z
    #[arg(long, value_name = "TIME")]
    pub(crate) since: Option<String>,
    /// Keep no history of this project from now on
    #[arg(long, help_heading = "Settings")]
    pub(crate) off: bool,
    /// Keep one again
    #[arg(long, help_heading = "Settings")]
    pub(crate) on: bool,
    /// With --off or --on: for every project
    #[arg(long, requires = "switch", conflicts_with = "dir", help_heading = "Settings")]
    pub(crate) everywhere: bool,
    /// How long steps are kept, in every project [default: 14]
    #[arg(long, value_name = "DAYS", help_heading = "Settings")]
    pub(crate) keep_days: Option<u32>,
    /// The room for all histories together [default: 2048]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..), help_heading = "Settings")]
    pub(crate) keep_mib: Option<u32>,
    /// Do what a hook has left for the background
    #[arg(long, hide = true)]
    pub(crate) tend: bool,
}
