//! The grammar of `held`.

use clap::{Args, Subcommand};

use super::shared::WriteArgs;

#[derive(Subcommand)]
pub(crate) enum HeldCommand {
    /// List the held changes (the default)
    #[command(after_help = example!("soulfs held list"))]
    List {
        /// List earlier ones instead, with the revisions that `read --rev` still finds
        #[arg(long)]
        past: bool,
    },
    /// Show a held change as a diff
    #[command(after_help = example!("soulfs held show soul://ada/Ada.md"))]
    Show {
        /// The id, as `soulfs held list` prints it
        id: String,
    },
    /// Commit held changes, merging where the note has moved on
    #[command(after_help = example!("soulfs held accept soul://ada/MEMORY.md"))]
    Accept {
        #[command(flatten)]
        choice: HeldChoice,
        #[command(flatten)]
        write: WriteArgs,
    },
    /// Drop held changes and restore their files; the dropped bytes stay recoverable
    #[command(after_help = example!("soulfs held discard --all"))]
    Discard(HeldChoice),
}

#[derive(Args)]
pub(crate) struct HeldChoice {
    /// The ids, as `soulfs held list` prints them
    #[arg(value_name = "ID", required_unless_present = "all")]
    pub(crate) ids: Vec<String>,
    /// Every held change
    #[arg(long, conflicts_with = "ids")]
    pub(crate) all: bool,
    /// Go ahead only if the one ID still holds what `held show` showed with this code
    #[arg(long, value_name = "CODE", conflicts_with = "all")]
    pub(crate) confirm: Option<String>,
}
