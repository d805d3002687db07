//! Each command's work, grouped by what it is about.

mod backup;
mod care;
mod changes;
mod check;
mod completions;
mod conflicts;
mod connecting;
mod console;
mod edit;
mod exec;
mod files;
mod gate;
mod grep;
mod harness;
mod held;
mod history;
mod identity;
mod lasting;
mod links;
mod memory;
mod notes;
mod overview;
mod policy;
mod project;
mod receipt;
mod redact;
mod reverting;
mod scripts;
mod search;
mod serve;
mod setup;
mod store;
mod sync;
mod transfer;
mod vaults;

use soulfs_door::Result;

pub(crate) use self::exec::wrap;
pub(crate) use self::overview::overview;
use crate::args::Command;
use crate::context::Context;

pub(crate) fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::Setup(args) => setup::run(context, args),
        Command::Vault(command) => vaults::run(context, command),
        Command::Redact(args) => redact::run(context, args),
        Command::Backup(args) => backup::run(context, args),
        Command::Sync(args) => sync::run(context, args),
        Command::Attach(args) => sync::attach(context, args),
        Command::Conflicts { command } => conflicts::run(context, command),
        Command::Init(args) => transfer::init(context, args),
        Command::Import(args) => transfer::import(context, args),
        Command::Export { vault, dir, force } => transfer::export(context, &vault, &dir, force),
        Command::Memory(command) => memory::run(context, command),
        Command::Project(args) => project::run(context, args),
        Command::Note(command) => notes::run(context, command),
        Command::Changes(args) => changes::run(context, args),
        Command::Mcp(args) => files::mcp(context, args),
        Command::Script(command) => scripts::run(context, command),
        Command::Gate(command) => gate::run(context, command),
        Command::Policy(command) => policy::run(context, command),
        Command::Exec(args) => exec::run(context, &args.words),
        // `main` has taken it.
        Command::Relay(_) => Ok(()),
        Command::Harness(command) => harness::run(context, command),
        Command::Status => care::status(context),
        Command::Held { command } => held::run(context, command),
        Command::Probe => care::probe(context),
        Command::Doctor { repair } => care::doctor(context, repair),
        Command::Fence { path } => care::fence(context, &path),
        Command::Store(command) => store::run(context, command),
        Command::Serve(command) => serve::run(context, command),
        Command::Completions { shell } => completions::run(context, shell),
    }
}
