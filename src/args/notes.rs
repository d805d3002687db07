//! The arguments of the commands that read, change and undo notes.

use clap::{ArgGroup, Args};

use super::WriteArgs;

#[derive(Args)]
pub(crate) struct ChangeArgs {
    /// The note, as soul://VAULT/PATH.md
    pub(crate) id: String,
    /// Go ahead only if the note is at this revision (12 or more hex digits)
    #[arg(long, value_name = "REV")]
    pub(crate) expect: Option<String>,
    #[command(flatten)]
    pub(crate) write: WriteArgs,
}

#[derive(Args)]
pub(crate) struct ReadArgs {
    /// The note, as soul://VAULT/PATH.md
    pub(crate) id: String,
    /// Read this earlier revision
    #[arg(long)]
    pub(crate) rev: Option<String>,
    /// Only these lines, counted from 1, as UTF-8
    #[arg(long, value_name = "A:B", allow_hyphen_values = true)]
    pub(crate) lines: Option<String>,
    /// Put each line's number before it
    #[arg(long)]
    pub(crate) numbered: bool,
}

#[derive(Args)]
pub(crate) struct PreviewArgs {
    /// Show the differences and a code for --confirm, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Go ahead only if that does just what the dry run with this code showed
    #[arg(long, value_name = "CODE", conflicts_with = "dry_run")]
    pub(crate) confirm: Option<String>,
}

#[derive(Args)]
pub(crate) struct RestoreArgs {
    /// The note, as soul://VAULT/PATH.md; if it has moved, it is restored where it is now
    pub(crate) id: String,
    /// The revision (12 or more hex digits)
    #[arg(long)]
    pub(crate) rev: String,
    #[command(flatten)]
    pub(crate) preview: PreviewArgs,
    #[command(flatten)]
    pub(crate) write: WriteArgs,
}

#[derive(Args)]
#[command(group = ArgGroup::new("which").args(["request", "by"]).required(true))]
pub(crate) struct UndoArgs {
    /// The vault's bare name
    pub(crate) vault: String,
    /// Reverse the batch, or the import, with this request id
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    pub(crate) request: Option<String>,
    /// Reverse this actor's batches; a harness's name means all its conversations
    #[arg(long, value_name = "ACTOR")]
    pub(crate) by: Option<String>,
    /// Only those from this time on: 2h, 2031-04-09, or 2031-04-09T14:00:00Z
    #[arg(long, value_name = "TIME", conflicts_with = "request")]
    pub(crate) since: Option<String>,
    #[command(flatten)]
    pub(crate) preview: PreviewArgs,
    #[command(flatten)]
    pub(crate) write: WriteArgs,
}
