//! The arguments of the commands that mount folders and vaults.

use clap::Args;
use soulfs_door::VaultName;

#[derive(Args)]
pub(crate) struct MountArgs {
    /// Folders to mount; relative paths start from the first
    #[arg(value_name = "DIR[:ro]")]
    pub(crate) dirs: Vec<String>,
    /// Also mount this soul's notes, and the doctrine read-only
    #[arg(long)]
    pub(crate) soul: Option<String>,
    /// Also mount this vault; may be repeated
    #[arg(long = "vault", value_name = "VAULT[:ro]")]
    pub(crate) vaults: Vec<String>,
    /// Refuse every change
    #[arg(long)]
    pub(crate) read_only: bool,
    /// From `run --store`.
    #[arg(skip)]
    pub(crate) store_vault: Option<VaultName>,
    /// Whether the owner, and no agent, runs a script on these.
    #[arg(skip)]
    pub(crate) is_owners: bool,
}

#[derive(Args)]
pub(crate) struct McpArgs {
    #[command(flatten)]
    pub(crate) mounts: MountArgs,
    /// Keep these folders, instead of replacing them with the client's roots
    #[arg(long)]
    pub(crate) no_roots: bool,
    /// Cut replies at this size, or never if 0 [default: what the client takes]
    #[arg(long, value_name = "N")]
    pub(crate) max_reply_bytes: Option<usize>,
    /// The harness's hook asks about this server's tools by name, so the server need not ask again
    #[arg(long)]
    pub(crate) hooked: bool,
}

#[derive(Args)]
pub(crate) struct GrepArgs {
    /// A regular expression, in Rust's syntax
    pub(crate) pattern: String,
    /// A file, a folder, or soul://VAULT[/PATH] [default: the working directory]
    pub(crate) path: Option<String>,
    /// Ignore case
    #[arg(short, long)]
    pub(crate) ignore_case: bool,
    /// Take the pattern as plain text
    #[arg(short = 'F', long)]
    pub(crate) fixed_strings: bool,
    /// Also search .git and what .gitignore files name
    #[arg(long)]
    pub(crate) no_ignore: bool,
    /// Print only the first N matches
    #[arg(long, value_name = "N")]
    pub(crate) limit: Option<usize>,
}
