//! The command line's grammar. Ids and revisions stay strings here, so that a bad one is a named error.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

macro_rules! example {
    ($($line:literal),+) => { concat!("Example:" $(, "\n  ", $line)+) };
}

pub(crate) mod files;
pub(crate) mod gate;
pub(crate) mod harness;
pub(crate) mod held;
pub(crate) mod notes;
pub(crate) mod scripts;
pub(crate) mod search;
pub(crate) mod serve;
pub(crate) mod store;
pub(crate) mod transfer;

/// One door between AI agents and their files: a versioned identity and memory, kept as Markdown
#[derive(Parser)]
#[command(name = "soulfs", version, after_help = example!("soulfs init ada --from ~/notes/ada", "soulfs card"))]
pub(crate) struct Cli {
    #[command(flatten)]
    pub(crate) global: Global,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// The soulfs home [env: SOULFS_HOME] [default: ~/.soulfs]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) home: Option<PathBuf>,
    /// Print results and errors as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Who is writing [env: SOULFS_ACTOR] [default: the agent, or the OS user]
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) actor: Option<String>,
}

#[derive(Args)]
pub(crate) struct WriteArgs {
    /// Makes a retry apply once [default: a new random id]
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    pub(crate) request_id: Option<String>,
    /// Why, for the history
    #[arg(short, long, allow_hyphen_values = true)]
    pub(crate) message: Option<String>,
}

#[derive(Args)]
pub(crate) struct IdentityArgs {
    /// The soul; needed only if there are several [env: SOULFS_SOUL]
    #[arg(long)]
    pub(crate) soul: Option<String>,
    /// Also load harness/HARNESS.md, for a harness that `connect` knows or your own
    #[arg(long)]
    pub(crate) harness: Option<String>,
    /// Load this preset in place of the soul's usual notes
    #[arg(long)]
    pub(crate) preset: Option<String>,
}

// Deferred, so that starting builds the arguments of one command and not of all.
#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Make a soul, and the home if need be, and print its card
    #[command(after_help = example!("soulfs init ada --from ~/notes/ada"))]
    Init(transfer::InitArgs),
    /// Copy a folder's notes into a vault, making the vault if need be
    #[command(after_help = example!("soulfs import ~/notes/recipes recipes"))]
    Import(transfer::ImportArgs),
    /// Copy a vault's notes into a folder, byte for byte
    #[command(after_help = example!("soulfs export ada ~/backup/ada"))]
    Export {
        /// The vault's bare name
        vault: String,
        /// The folder, which is made if need be
        dir: PathBuf,
        /// Replace files there that have other bytes
        #[arg(long)]
        force: bool,
    },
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
    Read(notes::ReadArgs),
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
        change: notes::ChangeArgs,
        /// Replace whatever is there
        #[arg(long, conflicts_with = "expect")]
        force: bool,
    },
    /// Add standard input to the end of a note, starting on a new line; it creates the note if need be
    #[command(after_help = example!("echo '- Deploys are on Tuesdays.' | soulfs append soul://ada/MEMORY.md"))]
    Append {
        #[command(flatten)]
        change: notes::ChangeArgs,
        /// Add just these bytes, and start no new line
        #[arg(long)]
        raw: bool,
    },
    /// Replace the one occurrence of a text in a note
    #[command(after_help = example!("soulfs edit soul://ada/MEMORY.md --old Tuesdays --new Thursdays"))]
    Edit {
        #[command(flatten)]
        change: notes::ChangeArgs,
        /// The exact text to replace
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        old: String,
        /// What takes its place
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        new: String,
    },
    /// Move a note within its vault; its history follows
    #[command(after_help = example!("soulfs mv soul://ada/plan.md soul://ada/archive/plan.md --update-links"))]
    Mv {
        #[command(flatten)]
        change: notes::ChangeArgs,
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
    Rm(notes::ChangeArgs),
    /// Apply the JSON changes on standard input, all or nothing
    #[command(after_help = example!(
        r#"echo '{"changes": [{"op": "put", "id": "soul://ada/a.md", "text": "A"},"#,
        r#"                   {"op": "delete", "id": "soul://ada/b.md"}]}' | soulfs batch"#
    ))]
    Batch(WriteArgs),
    /// List a note's changes, newest first
    #[command(after_help = example!("soulfs history soul://ada/MEMORY.md"))]
    History {
        /// The note, as soul://VAULT/PATH.md
        id: String,
    },
    /// Show a note's last change, or the difference between two revisions
    #[command(after_help = example!("soulfs diff soul://ada/MEMORY.md 3f9a1c27b04e"))]
    Diff {
        /// The note, as soul://VAULT/PATH.md
        id: String,
        /// The older revision [default: the one before the last change]
        #[arg(value_name = "REV")]
        from: Option<String>,
        /// The newer revision [default: the current one]
        #[arg(value_name = "REV")]
        to: Option<String>,
    },
    /// Bring an earlier revision back, as a new write
    #[command(after_help = example!("soulfs restore soul://ada/MEMORY.md --rev 3f9a1c27b04e"))]
    Restore(notes::RestoreArgs),
    /// Reverse batches, keeping other people's later work
    #[command(after_help = example!("soulfs undo ada --by codex --since 2h --dry-run"))]
    Undo(notes::UndoArgs),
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
    Grep(files::GrepArgs),
    /// Find the notes that best answer a question, each with its best passage
    #[command(after_help = example!("soulfs search 'when did we drop the Redis cache?' --vault ada"))]
    Search(search::SearchArgs),
    /// Serve folders and vaults to an agent, by MCP on standard input and output
    #[command(after_help = example!("soulfs mcp ~/project ~/reference:ro --soul ada"))]
    Mcp(files::McpArgs),
    #[command(flatten)]
    Script(scripts::ScriptCommand),
    #[command(flatten)]
    Gate(gate::GateCommand),
    #[command(flatten)]
    Harness(harness::HarnessCommand),
    #[command(flatten)]
    Serve(serve::ServeCommand),
    /// Show what needs attention
    #[command(after_help = example!("soulfs status"))]
    Status,
    /// List, show, accept or discard outside changes that are held
    #[command(after_help = example!("soulfs held show soul://ada/Ada.md", "soulfs held accept --all"))]
    Held {
        #[command(subcommand)]
        command: Option<held::HeldCommand>,
    },
    /// Check that every identity loads, also for a reader that cannot write
    #[command(after_help = example!("soulfs probe"))]
    Probe,
    /// Check that everything is intact
    #[command(after_help = example!("soulfs doctor --repair"))]
    Doctor {
        /// Rebuild what is damaged; no note is changed
        #[arg(long)]
        repair: bool,
    },
    /// Say whether a path is inside the store, contains it, or neither
    #[command(after_help = example!("soulfs fence ~/.soulfs/store/notes"))]
    Fence {
        /// Any path; it need not exist
        path: PathBuf,
    },
    /// Show the store, or move to another
    #[command(subcommand, after_help = example!("soulfs store show"))]
    Store(store::StoreCommand),
    /// Print a shell's completion script
    #[command(after_help = example!("soulfs completions zsh > ~/.zfunc/_soulfs"))]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}
