use clap::Subcommand;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum ScriptCommand {}
