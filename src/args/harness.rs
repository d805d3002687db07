//! The commands that join soulfs to a harness.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use soulfs_harness::Harness;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum HarnessCommand {
    /// Give a harness the identity, the memory and the gate, by editing its user settings
    #[command(after_help = example!("soulfs connect claude-code --soul ada", "soulfs connect codex --dry-run"))]
    Connect(ConnectArgs),
    /// Remove what `connect` added to a harness's settings
    #[command(after_help = example!("soulfs disconnect claude-code"))]
    Disconnect {
        /// The harness
        #[arg(value_parser = harness_name())]
        harness: &'static Harness,
    },
    /// Answer a harness's hook, whose payload is on standard input; `connect` sets this up
    #[command(after_help = example!("soulfs hook claude-code --soul ada < payload.json"))]
    Hook(HarnessArgs),
}

#[derive(Args)]
pub(crate) struct HarnessArgs {
    /// The harness
    #[arg(value_parser = harness_name())]
    pub(crate) harness: &'static Harness,
    /// The soul; needed only if there are several [env: SOULFS_SOUL]
    #[arg(long)]
    pub(crate) soul: Option<String>,
    /// Load this preset in place of the soul's usual notes
    #[arg(long, allow_hyphen_values = true)]
    pub(crate) preset: Option<String>,
}

#[derive(Args)]
pub(crate) struct ConnectArgs {
    #[command(flatten)]
    pub(crate) to: HarnessArgs,
    /// Let the MCP server reach the project's files as well as the notes
    #[arg(long)]
    pub(crate) files: bool,
    /// Show the changes, and make none
    #[arg(long)]
    pub(crate) dry_run: bool,
}

fn harness_name() -> impl TypedValueParser<Value = &'static Harness> {
    PossibleValuesParser::new(Harness::ALL.map(|harness| harness.name))
        .try_map(|name| Harness::named(&name).ok_or("unknown"))
}
