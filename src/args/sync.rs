//! The commands that keep a home in step with others: `sync`, `attach` and `conflicts`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct SyncArgs {
    #[command(subcommand)]
    pub(crate) command: Option<SyncCommand>,
    /// Send history that looks as if it held a credential
    #[arg(long)]
    pub(crate) allow_secrets: bool,
    #[arg(long, hide = true)]
    pub(crate) background: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum SyncCommand {
    /// Sync with a git remote or a soulfs server from now on; on a new machine, this fetches the notes
    #[command(after_help = example!("soulfs sync add git@github.com:you/soul.git", "soulfs sync add https://desk.example:7685 --server"))]
    Add(AddArgs),
    /// Show each peer, what is unsent, and what has gone wrong
    #[command(after_help = example!("soulfs sync status"))]
    Status,
    /// Stop syncing with a peer, or detach a folder; every note stays on both sides
    #[command(after_help = example!("soulfs sync remove git@github.com:you/soul.git"))]
    Remove {
        /// Its URL, its folder, or the vault that is attached to it [default: the only one]
        peer: Option<String>,
    },
    /// Do here what is held: a peer's mass deletion, or its rewritten history
    #[command(after_help = example!("soulfs sync accept"))]
    Accept,
    /// Keep this machine's notes instead, and send them back
    #[command(after_help = example!("soulfs sync keep"))]
    Keep,
}

#[derive(Args)]
pub(crate) struct AddArgs {
    /// A URL or a path that git takes, or a server's URL
    pub(crate) url: String,
    /// Sync only this vault; it can be repeated [default: all]
    #[arg(long = "vault", value_name = "VAULT")]
    pub(crate) vaults: Vec<String>,
    /// Sync only when `soulfs sync` is run
    #[arg(long)]
    pub(crate) manual: bool,
    /// It is a `soulfs serve`; the token is asked for, or taken from SOULFS_TOKEN
    #[arg(long)]
    pub(crate) server: bool,
    /// Trust this private authority for the server's certificate
    #[arg(long, value_name = "FILE", requires = "server")]
    pub(crate) ca: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct AttachArgs {
    /// The folder, such as an Obsidian vault
    pub(crate) dir: PathBuf,
    /// The vault's name; it is made if need be
    pub(crate) vault: String,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum ConflictsCommand {
    /// Say that a note is as it should be, on every machine
    #[command(after_help = example!("soulfs conflicts settle soul://ada/MEMORY.md"))]
    Settle {
        /// The note, as `soulfs conflicts` names it
        #[arg(value_name = "soul://VAULT/PATH.md", required_unless_present = "all")]
        id: Option<String>,
        /// Settle them all
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
}
