//! The command line's grammar. Ids and revisions stay strings here, so that a bad one is a named error.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use soulfs_harness::Harness;

macro_rules! example {
    ($($line:literal),+) => { concat!("Example:" $(, "\n  ", $line)+) };
}

pub(crate) mod changes;
pub(crate) mod edit;
pub(crate) mod files;
pub(crate) mod gate;
pub(crate) mod groups;
pub(crate) mod harness;
pub(crate) mod held;
pub(crate) mod memory;
pub(crate) mod notes;
pub(crate) mod policy;
pub(crate) mod scripts;
pub(crate) mod search;
pub(crate) mod serve;
mod shared;
pub(crate) mod store;
pub(crate) mod sync;
pub(crate) mod transfer;
pub(crate) mod upkeep;

pub(crate) use self::shared::{IdentityArgs, WriteArgs};

/// One door between AI agents and their files: a versioned identity and memory, kept as Markdown
#[derive(Parser)]
#[command(name = "soulfs", version, after_help = example!("soulfs setup", "soulfs card"))]
pub(crate) struct Cli {
    #[command(flatten)]
    pub(crate) global: Global,
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
}

impl Cli {
    /// The command line that `connect` writes for a hook, if this is that. It runs twice for each tool call, and building
    /// the parser would take a tenth of its time.
    pub(crate) fn of_usual_hook() -> Option<Self> {
        let args: Vec<String> = std::env::args_os().skip(1).map(|arg| arg.into_string().ok()).collect::<Option<_>>()?;
        let args: Vec<&str> = args.iter().map(String::as_str).collect();
        let (name, soul, home) = match args[..] {
            ["hook", name, "--soul", soul, "--home", home] => (name, soul, Some(home)),
            ["hook", name, "--soul", soul] => (name, soul, None),
            _ => return None,
        };
        if [soul].into_iter().chain(home).any(|value| value.is_empty() || value.starts_with('-')) {
            return None;
        }
        let args = harness::HarnessArgs { harness: Harness::named(name)?, soul: Some(soul.to_owned()), preset: None };
        let global = Global { home: home.map(PathBuf::from), json: false, actor: None };
        Some(Self { global, command: Some(Command::Harness(harness::HarnessCommand::Hook(args))) })
    }
}

#[derive(Args, Default)]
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

// Deferred, so that starting builds the arguments of one command and not of all.
#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Start here: give the harnesses that you use one soul, with the instructions and memories that they have
    #[command(after_help = example!("soulfs setup", "soulfs setup ada --yes"))]
    Setup(harness::SetupArgs),
    /// Make a soul, and the home if need be, and print its card
    #[command(after_help = example!("soulfs init ada --from ~/notes/ada"))]
    Init(transfer::InitArgs),
    /// Copy a folder's notes, or one file, into a vault, making the vault if need be
    #[command(after_help = example!("soulfs import ~/notes/recipes recipes", "soulfs import style.md soul://ada/core/"))]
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
    /// Copy the home with all its notes, history, rules and settings to a folder, or restore it
    #[command(after_help = example!("soulfs backup ~/backups/monday", "soulfs backup restore ~/backups/monday"))]
    Backup(upkeep::BackupArgs),
    /// Sync the notes with your other machines now, or choose how
    #[command(after_help = example!("soulfs sync add git@github.com:you/soul.git", "soulfs sync"))]
    Sync(sync::SyncArgs),
    /// Keep a vault in step with a folder of yours, such as an Obsidian vault
    #[command(after_help = example!("soulfs attach ~/Obsidian/work work"))]
    Attach(sync::AttachArgs),
    /// List the notes that two machines changed at once, or settle one
    #[command(after_help = example!("soulfs conflicts", "soulfs conflicts settle --all"))]
    Conflicts {
        #[command(subcommand)]
        command: Option<sync::ConflictsCommand>,
    },
    /// Rename, remove, restore or purge a soul or a vault
    #[command(subcommand, after_help = example!("soulfs vault rename adda ada"))]
    Vault(upkeep::VaultCommand),
    /// Erase a text, or a note, from the notes, their history and all else that soulfs keeps
    #[command(after_help = example!("soulfs redact < key.txt", "soulfs redact soul://ada/passwords.md --dry-run"))]
    Redact(upkeep::RedactArgs),
    #[command(flatten)]
    Memory(memory::MemoryCommand),
    /// Show which project this is, or choose its soul, its preset and whether prompts recall notes
    #[command(after_help = example!("soulfs project --soul kit --preset review", "soulfs project --recall off --everywhere"))]
    Project(memory::ProjectArgs),
    #[command(flatten)]
    Note(notes::NoteCommand),
    /// List what agents and others have changed in a project's files, newest first
    #[command(after_help = example!("soulfs changes --by codex --since 2h"))]
    Changes(changes::ChangesArgs),
    /// Serve folders and vaults to an agent, by MCP on standard input and output
    #[command(after_help = example!("soulfs mcp ~/project ~/reference:ro --soul ada"))]
    Mcp(files::McpArgs),
    #[command(flatten)]
    Script(scripts::ScriptCommand),
    #[command(flatten)]
    Gate(gate::GateCommand),
    /// Show the rules in force, or write your own
    #[command(subcommand, after_help = example!("soulfs policy show"))]
    Policy(policy::PolicyCommand),
    /// Run a command with the denied paths, the stores and the secrets hidden from it
    #[command(after_help = example!("soulfs exec -- npm test"))]
    Exec(policy::ExecArgs),
    #[command(name = soulfs_exec::relay::RELAY_COMMAND, hide = true)]
    Relay(policy::RelayArgs),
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
