//! The grammar of the commands that read, change, undo and find notes.

use std::num::NonZeroUsize;

use clap::{ArgGroup, Args, Subcommand};
use soulfs_door::IdentityRequest;
use soulfs_door::gate::is_folder_operand;
use soulfs_door::operations::{
    Act, ListNotes, ListVaults, Operation, ReadBlame, ReadEvents, ReadHistory, ReadLinks, ReadNote, Restore, Seal,
    Search, StatNote, Undo, WriteBatch,
};

use super::edit::EditArgs;
use super::files::GrepArgs;
use super::search::SearchArgs;
use super::shared::{IdentityArgs, WriteArgs};

/// What a command does, as its operation declares it: one act for each id that it takes. The gate goes by this.
pub(crate) fn acts_of(command: &str) -> Option<&'static [Act]> {
    Some(match command {
        "vaults" => &[ListVaults::ACT],
        "ls" => &[ListNotes::ACT],
        "read" => &[ReadNote::ACT],
        "stat" => &[StatNote::ACT],
        "write" => Act::of_change("put"),
        "append" | "edit" => Act::of_change(command),
        "mv" => Act::of_change("move"),
        "rm" => Act::of_change("delete"),
        "links" => &[ReadLinks::ACT],
        "batch" => &[WriteBatch::ACT],
        "history" | "diff" => &[ReadHistory::ACT],
        "blame" => &[ReadBlame::ACT],
        "restore" => &[Restore::ACT],
        "undo" => &[Undo::ACT],
        "events" => &[ReadEvents::ACT],
        "seal" => &[Seal::ACT],
        "bundle" | "card" => &[IdentityRequest::ACT],
        "grep" => &[Act::Grep],
        "search" => &[Search::ACT],
        _ => return None,
    })
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum NoteCommand {
    /// List the vaults
    #[command(after_help = example!("soulfs vaults"))]
    Vaults,
    /// List the ids of notes, at every depth
    #[command(after_help = example!("soulfs ls soul://ada", "soulfs ls 'soul://ada/core/*.md'"))]
    Ls {
        /// A vault, a folder, the start of a path, or a glob with * and **
        #[arg(value_name = "soul://VAULT[/PREFIX-OR-GLOB]")]
        url: String,
    },
    /// Print a note's exact bytes
    #[command(after_help = example!("soulfs read soul://ada/MEMORY.md --lines 1:20 --numbered"))]
    Read(ReadArgs),
    /// Print a note's revision and size
    #[command(after_help = example!("soulfs stat soul://ada/MEMORY.md"))]
    Stat {
        /// The note, as soul://VAULT/PATH.md
        id: String,
    },
    /// Store standard input as a note; with neither --expect nor --force it only creates
    #[command(after_help = example!("echo '# Plan' | soulfs write soul://ada/plan.md"))]
    Write {
        #[command(flatten)]
        change: ChangeArgs,
        /// Replace whatever is there
        #[arg(long, conflicts_with = "expect")]
        force: bool,
    },
    /// Add standard input to the end of a note, starting on a new line; it creates the note if need be
    #[command(after_help = example!("echo '- Deploys are on Tuesdays.' | soulfs append soul://ada/MEMORY.md"))]
    Append {
        #[command(flatten)]
        change: ChangeArgs,
        /// Add just these bytes, and start no new line
        #[arg(long)]
        raw: bool,
    },
    /// Change one text, section or front-matter key of a note, and no other byte
    #[command(after_help = example!(
        "soulfs edit soul://ada/MEMORY.md --old Tuesdays --new Thursdays",
        "soulfs edit soul://ada/plan.md --section 'Plans > June' --append '- Paint the gauge.'",
        "soulfs edit soul://ada/plan.md --key status --new done"
    ))]
    Edit {
        #[command(flatten)]
        change: ChangeArgs,
        #[command(flatten)]
        edit: EditArgs,
    },
    /// Move a note; within its vault, its history follows
    #[command(after_help = example!("soulfs mv soul://ada/plan.md soul://ada/archive/plan.md --update-links"))]
    Mv {
        #[command(flatten)]
        change: ChangeArgs,
        /// The new id
        to: String,
        /// Rewrite the links that it affects, in the same batch, instead of listing them
        #[arg(long)]
        update_links: bool,
        /// Also list the links in notes that this vault's agent may not read
        #[arg(long)]
        all: bool,
    },
    /// Show a note's outgoing, incoming and broken links, or the broken links of a vault or folder
    #[command(after_help = example!("soulfs links soul://ada/MEMORY.md", "soulfs links soul://ada"))]
    Links {
        /// A note; or a vault, a folder or a glob
        #[arg(value_name = "soul://VAULT[/PATH]")]
        url: String,
        /// Also list the links from vaults that this vault's agent may not read
        #[arg(long)]
        all: bool,
    },
    /// Delete a note
    #[command(after_help = example!("soulfs rm soul://ada/plan.md"))]
    Rm(ChangeArgs),
    /// Apply the JSON changes on standard input, all or nothing
    #[command(after_help = example!(
        r#"echo '{"changes": [{"op": "put", "id": "soul://ada/a.md", "text": "A"},"#,
        r#"                   {"op": "delete", "id": "soul://ada/b.md"}]}' | soulfs batch"#
    ))]
    Batch(WriteArgs),
    /// List a note's or a project file's changes, newest first
    #[command(after_help = example!("soulfs history soul://ada/MEMORY.md"))]
    History {
        /// The note, as soul://VAULT/PATH.md, or the file's path
        id: String,
        /// Only this many of the newest
        #[arg(long, value_name = "N")]
        limit: Option<NonZeroUsize>,
    },
    /// Show who saved each line of a note, when, and in which revision
    #[command(after_help = example!("soulfs blame soul://ada/MEMORY.md"))]
    Blame {
        /// The note, as soul://VAULT/PATH.md
        id: String,
    },
    /// Show a note's or a project file's last change, or the difference between two revisions
    #[command(after_help = example!("soulfs diff soul://ada/MEMORY.md 3f9a1c27b04e"))]
    Diff {
        /// The note, as soul://VAULT/PATH.md, or the file's path
        id: String,
        /// The older revision [default: the one before the last change]
        #[arg(value_name = "REV")]
        older: Option<String>,
        /// The newer revision [default: the current one]
        #[arg(value_name = "REV")]
        newer: Option<String>,
    },
    /// Bring back an earlier revision of a note or a project file, as a new write
    #[command(after_help = example!("soulfs restore soul://ada/MEMORY.md --rev 3f9a1c27b04e"))]
    Restore(RestoreArgs),
    /// Reverse a vault's batches or a project's steps, keeping other people's later work
    #[command(after_help = example!("soulfs undo ada --by codex --since 2h --dry-run"))]
    Undo(UndoArgs),
    /// Replay a vault's batches, a line each
    #[command(after_help = example!("soulfs events ada --since 40 --follow --json"))]
    Events {
        /// The vault's bare name
        vault: String,
        /// Start after this batch
        #[arg(long, value_name = "SEQ", default_value_t = 0)]
        since: u64,
        /// Keep printing new batches as they are written
        #[arg(long)]
        follow: bool,
    },
    /// Bring the git history up to date
    #[command(after_help = example!("soulfs seal --label before-cleanup"))]
    Seal {
        /// Also tag the result
        #[arg(long, value_name = "NAME")]
        label: Option<String>,
    },
    /// Print the whole text of an identity
    #[command(after_help = example!("soulfs bundle --soul ada --harness codex"))]
    Bundle {
        #[command(flatten)]
        identity: IdentityArgs,
        /// Fail with bundle_changed unless the text has this digest
        #[arg(long)]
        digest: Option<String>,
    },
    /// Save an identity's text, and print the short card that points to it
    #[command(after_help = example!("soulfs card --soul ada --preset review"))]
    Card(IdentityArgs),
    /// Print the lines that match, in a vault or a folder
    ///
    /// A line over 400 bytes is clipped around its first match, and marked [...] where it was cut.
    /// Links below PATH are not followed.
    #[command(after_help = example!("soulfs grep -i 'spring tide' soul://ada"))]
    Grep(GrepArgs),
    /// Find the notes that best answer a question, each with its best passages
    #[command(after_help = example!("soulfs search 'when did we drop the Redis cache?' --vault ada"))]
    Search(SearchArgs),
}

/// What the relay of a confined agent must know of a command before it runs it.
#[derive(PartialEq, Eq)]
pub(crate) enum Relaying {
    /// Its arguments are all that it takes.
    Plain,
    /// It takes standard input too.
    WithInput,
    /// Nothing can be left out of what it shows, so it is for a person.
    Owners,
}

impl NoteCommand {
    pub(crate) fn relaying(&self) -> Relaying {
        match self {
            Self::Write { .. } | Self::Append { .. } | Self::Batch(_) => Relaying::WithInput,
            Self::Events { .. } | Self::Seal { .. } => Relaying::Owners,
            Self::Links { all: true, .. } | Self::Mv { all: true, .. } => Relaying::Owners,
            Self::Undo(args) if !is_folder_operand(&args.vault) => Relaying::Owners,
            Self::Blame { .. } => Relaying::Plain,
            Self::Vaults | Self::Ls { .. } | Self::Read(_) | Self::Stat { .. } | Self::Edit { .. } => Relaying::Plain,
            Self::Mv { .. } | Self::Links { .. } | Self::Rm(_) | Self::History { .. } | Self::Diff { .. } => {
                Relaying::Plain
            }
            Self::Restore(_)
            | Self::Undo(_)
            | Self::Bundle { .. }
            | Self::Card(_)
            | Self::Grep(_)
            | Self::Search(_) => Relaying::Plain,
        }
    }
}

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
    /// The note, as soul://VAULT/PATH.md, or the file's path; a note that has moved is restored where it is now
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
#[command(group = ArgGroup::new("which").args(["request", "by", "since", "last"]).required(true).multiple(true))]
pub(crate) struct UndoArgs {
    /// A vault's bare name; or a project's folder, as . or a path that starts with ./, ../, ~ or /
    #[arg(value_name = "VAULT|DIR")]
    pub(crate) vault: String,
    /// Reverse the batch or the import with this request id, or the step with this number
    #[arg(long, value_name = "ID", allow_hyphen_values = true, conflicts_with_all = ["by", "last"])]
    pub(crate) request: Option<String>,
    /// Reverse this actor's batches or steps; a harness's name means all its conversations
    #[arg(long, value_name = "ACTOR")]
    pub(crate) by: Option<String>,
    /// Only those from this time on: 2h, 2031-04-09, or 2031-04-09T14:00:00Z
    #[arg(long, value_name = "TIME", conflicts_with = "request")]
    pub(crate) since: Option<String>,
    /// In a project: reverse the newest turn of the newest agent
    #[arg(long)]
    pub(crate) last: bool,
    /// In a project: also reverse steps that are uncertain, or that moved git's HEAD
    #[arg(long)]
    pub(crate) include_uncertain: bool,
    /// In a project: leave the files that conflict as they are, and do the rest
    #[arg(long)]
    pub(crate) skip_conflicts: bool,
    #[command(flatten)]
    pub(crate) preview: PreviewArgs,
    #[command(flatten)]
    pub(crate) write: WriteArgs,
}
