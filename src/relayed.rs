//! A command on notes that is run where the store is hidden: handing it to the agent's relay, and running it there.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use soulfs_door::gate::{Action, Call, Verdict};
use soulfs_door::{Error, ErrorCode, Result, absolute, limits};
use soulfs_exec::relay::{self, Relay, Request};

use crate::args::gate::GateCommand;
use crate::args::harness::HarnessCommand;
use crate::args::notes::{NoteCommand, Relaying};
use crate::args::policy::RelayArgs;
use crate::args::{Cli, Command};
use crate::commands;
use crate::context::{Context, program};
use crate::input::read_stdin;

/// Whether a relay runs `command`. Those that it does reach no file of the host but through the policy.
fn is_for_relay(command: &Command) -> bool {
    match command {
        Command::Note(NoteCommand::Grep(args)) => args.path.as_ref().is_some_and(|path| path.starts_with("soul:")),
        Command::Changes(args) => !(args.on || args.off || args.tend || args.keep_days.or(args.keep_mib).is_some()),
        Command::Note(_) | Command::Memory(_) | Command::Gate(GateCommand::Check(_)) => true,
        _ => false,
    }
}

fn reads_input(command: &Command) -> bool {
    match command {
        Command::Note(command) => command.relaying() == Relaying::WithInput,
        Command::Gate(GateCommand::Check(args)) => args.batch,
        _ => false,
    }
}

/// Has the relay run `command`, if this process cannot reach the store itself. Gives how that ended.
pub(crate) fn hand_over(context: &Context, command: &Command) -> Result<Option<ExitCode>> {
    let home = absolute(&context.home_or_none())?;
    if !is_for_relay(command) {
        return refuse_if_confined(command, &home).map(|()| None);
    }
    let Some(relay) = Relay::needed_here(&home) else { return Ok(None) };
    let input =
        if reads_input(command) { read_stdin(limits::BATCH_BYTES, limits::batch_too_large)? } else { Vec::new() };
    let cwd = std::env::current_dir().unwrap_or_else(|_| "/".into());
    let reply = relay::send(relay, &Request { cwd, input, args: std::env::args_os().skip(1).collect() })?;
    let _ = io::stderr().write_all(&reply.stderr);
    context.out.exact(&reply.stdout)?;
    Ok(Some(reply.status.into()))
}

/// A command that needs the home, and that no relay runs, would otherwise blame the mode of some file.
fn refuse_if_confined(command: &Command, home: &Path) -> Result<()> {
    // A hook must fail in its harness's own way.
    let is_exempt =
        matches!(command, Command::Exec(_) | Command::Completions { .. } | Command::Harness(HarnessCommand::Hook(_)));
    if is_exempt || !Relay::is_only_way_to(home) {
        return Ok(());
    }
    let message = "this command is confined, and soulfs's own files are hidden from it";
    let hint = "ask the user to run it, outside the confinement; commands on notes, `changes` and `check` work here";
    Err(Error::new(ErrorCode::Denied, message, hint))
}

/// The relay itself, or with arguments, one command that it was handed.
pub(crate) fn run(RelayArgs { folder, args }: RelayArgs) -> Result<()> {
    let (relay, failed) = (Relay::at(folder), |cause| Error::io("relay a command", &cause));
    if args.is_empty() {
        return relay::serve(&relay, &program()?).map_err(failed);
    }
    let cli = Cli::parse_from(["soulfs".into()].into_iter().chain(args.clone()));
    let context = Context::of_relay(cli.global, relay.home().to_owned(), relay.sender().map_err(failed)?);
    let run = |command| check(&context, &command, &args).and_then(|()| commands::run(&context, command));
    if let Err(error) = cli.command.map_or(Ok(()), run) {
        context.out.error(&error);
        std::process::exit(1);
    }
    Ok(())
}

/// A program may have sent this, which no hook has seen. So the policy's denials are applied here again.
fn check(context: &Context, command: &Command, args: &[OsString]) -> Result<()> {
    let refused = |why: &str| Error::new(ErrorCode::Denied, why, "ask the user to run it, outside the confinement");
    let is_endless = matches!(command, Command::Note(NoteCommand::Events { follow: true, .. }));
    if !is_for_relay(command) || is_endless {
        return Err(refused("this command cannot be run for a confined agent"));
    }
    let agent = context.agent()?;
    if agent
        .as_ref()
        .zip(context.actor_option())
        .is_some_and(|(agent, actor)| actor != agent.actor() && actor != agent.harness.name)
    {
        return Err(refused("a confined agent writes only under its own name"));
    }
    let words = args.iter().map(|arg| format!(" '{}'", arg.to_string_lossy().replace('\'', r"'\''")));
    let folder = std::env::current_dir().ok().map(|cwd| cwd.to_string_lossy().into_owned());
    let gate = context.gate(agent.as_ref().and_then(|agent| agent.soul.clone()))?;
    let call = Call {
        tool: agent.as_ref().map_or("", |agent| agent.harness.tools.shell).to_owned(),
        actions: vec![Action::Shell { command: format!("soulfs{}", words.collect::<String>()), folder }],
        harness: agent.map(|agent| agent.harness.name.to_owned()),
        ..Call::default()
    };
    let decision = gate.check(&call)?;
    let is_owners = matches!(command, Command::Note(command) if command.relaying() == Relaying::Owners);
    match decision.verdict {
        Verdict::Deny => {
            Err(Error::new(ErrorCode::Denied, decision.reason, "do the work another way, or ask the user"))
        }
        Verdict::Ask if is_owners || gate.may_reach_denied_note(&call)? => Err(refused(&decision.reason)),
        _ => Ok(()),
    }
}
