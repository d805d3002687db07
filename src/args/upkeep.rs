//! The commands that reach all of a home: `vault`, `redact` and `backup`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum VaultCommand {
    /// Give a soul or a vault another name; its history, ids in notes, rules, tokens and connections follow
    #[command(after_help = example!("soulfs vault rename adda ada"))]
    Rename {
        /// The soul or the vault
        vault: String,
        /// Its new name
        name: String,
        #[command(flatten)]
        agreement: Agreement,
    },
    /// Take a soul or a vault away; it can be restored until it is purged
    #[command(after_help = example!("soulfs vault remove recipes"))]
    Remove {
        /// The soul or the vault
        vault: String,
        #[command(flatten)]
        agreement: Agreement,
    },
    /// List the removed ones
    #[command(after_help = example!("soulfs vault removed"))]
    Removed,
    /// Bring a removed one back
    #[command(after_help = example!("soulfs vault restore recipes"))]
    Restore {
        /// The name that it had
        vault: String,
    },
    /// Delete a removed one and its history for good
    #[command(after_help = example!("soulfs vault purge recipes"))]
    Purge {
        /// The name that it had
        vault: String,
        #[command(flatten)]
        agreement: Agreement,
    },
}

#[derive(Args)]
pub(crate) struct Agreement {
    /// Go ahead without asking
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Show what it would do, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
}

#[derive(Args)]
pub(crate) struct RedactArgs {
    /// Erase every revision of this note [default: the text on standard input, wherever it occurs]
    #[arg(value_name = "soul://VAULT/PATH.md")]
    pub(crate) id: Option<String>,
    #[command(flatten)]
    pub(crate) agreement: Agreement,
}

#[derive(Args)]
#[command(
    subcommand_negates_reqs = true,
    override_usage = "soulfs backup [OPTIONS] <DIR>\n       soulfs backup restore [OPTIONS] <DIR>"
)]
pub(crate) struct BackupArgs {
    /// A new folder for it
    #[arg(required = true)]
    pub(crate) dir: Option<PathBuf>,
    #[command(subcommand)]
    pub(crate) command: Option<BackupCommand>,
}

#[derive(Subcommand)]
pub(crate) enum BackupCommand {
    /// Make the home what it was at a backup
    #[command(after_help = example!("soulfs backup restore ~/backups/monday"))]
    Restore {
        /// The backup's folder
        dir: PathBuf,
        /// If there is a home, keep it under another name and go ahead
        #[arg(long)]
        replace: bool,
    },
}
