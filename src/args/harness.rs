//! The commands that join soulfs to a harness.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use soulfs_harness::Harness;

use super::upkeep::Agreement;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum HarnessCommand {
    /// Give a harness the identity, the memory and the gate, by editing its user settings
    #[command(after_help = example!("soulfs connect claude-code --soul ada", "soulfs connect codex --dry-run"))]
    Connect(ConnectArgs),
    /// Remove what `connect` added to a harness's settings, and give its own memory what was saved meanwhile
    #[command(after_help = example!("soulfs disconnect claude-code", "soulfs disconnect --all"))]
    Disconnect {
        /// The harness
        #[arg(value_parser = harness_name(), required_unless_present = "all")]
        harness: Option<&'static Harness>,
        /// Leave every harness
        #[arg(long, conflicts_with = "harness")]
        all: bool,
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
    /// Also let the agent have this vault, or with :ro only read it; may be repeated
    #[arg(long = "vault", value_name = "VAULT[:ro]")]
    pub(crate) vaults: Vec<String>,
    /// Show the changes, and make none
    #[arg(long)]
    pub(crate) dry_run: bool,
}

#[derive(Args)]
pub(crate) struct SetupArgs {
    /// Your agent's name, which is its soul's [default: the one in use, or else it asks]
    pub(crate) soul: Option<String>,
    #[command(flatten)]
    pub(crate) agreement: Agreement,
}

fn harness_name() -> impl TypedValueParser<Value = &'static Harness> {
    PossibleValuesParser::new(Harness::ALL.map(|harness| harness.name))
        .try_map(|name| Harness::named(&name).ok_or("unknown"))
}
