//! Running a command confined: by `soulfs exec`, or as a harness's wrapper.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Command};

use soulfs_door::gate::Gate;
use soulfs_door::{Error, ErrorCode, GateOptions, Result, absolute, open_gate};
use soulfs_exec::Launch;
use soulfs_exec::relay::{Relay, Sender};
use soulfs_harness::{Agent, Harness, Wrapped};

use crate::context::{Context, program};

pub(super) fn run(context: &Context, words: &[OsString]) -> Result<()> {
    let home = absolute(&context.home_or_none())?;
    let command = match Policy::here(&home, None)? {
        Some(policy) => policy.confine(&home, words)?.ok_or_else(|| {
            let message = "this machine allows neither user namespaces nor Landlock, so nothing can be hidden";
            Error::new(
                ErrorCode::Unsupported,
                message,
                "nothing was run; `soulfs doctor` says which rules that leaves open",
            )
        })?,
        None => plain(words),
    };
    become_command(context, command, words)
}

/// What the wrapper of `harness` in `home` does. Where no means is allowed the command runs all the same: the person has
/// been told so at the start of the conversation.
pub(crate) fn wrap(context: &Context, harness: &'static Harness, home: &Path, wrapped: Wrapped) -> Result<Infallible> {
    let Wrapped { words, is_agents } = wrapped;
    let policy = if is_agents { Policy::here(home, Some(harness))? } else { None };
    let policy = policy.filter(|policy| policy.gates.iter().any(|gate| gate.confines(harness)));
    let confined = policy.map(|policy| policy.confine(home, &words)).transpose()?.flatten();
    become_command(context, confined.unwrap_or_else(|| plain(&words)), &words)
}

/// The rules that hold for this process.
struct Policy {
    agent: Option<Agent>,
    /// That of the agent's project, and that of the working directory if it is another.
    gates: Vec<Gate>,
}

impl Policy {
    /// `None` if the process is confined already. It can then no longer read the rules, and cannot get past them either.
    fn here(home: &Path, harness: Option<&'static Harness>) -> Result<Option<Self>> {
        if Relay::is_only_way_to(home) {
            return Ok(None);
        }
        let unannounced = |harness| Agent { harness, conversation: None, soul: None, project: None };
        let agent = Agent::of_this_command(home)?.or(harness.map(unannounced));
        // A shell must start even in a folder that has been removed.
        let cwd = std::env::current_dir().unwrap_or_else(|_| "/".into());
        let mut gates = vec![open_gate(home, &cwd, &GateOptions::default())?];
        if let Some(project) =
            agent.as_ref().and_then(|it| it.project.as_deref()).filter(|it| *it != gates[0].project())
        {
            gates.insert(0, open_gate(home, project, &GateOptions::default())?);
        }
        Ok(Some(Self { agent, gates }))
    }

    fn confine(&self, home: &Path, words: &[OsString]) -> Result<Option<Command>> {
        let program = &program()?;
        let sender = Sender::new(self.agent.as_ref(), self.gates[0].project());
        Launch { home, program, gates: &self.gates, sender }.command(words)
    }
}

fn plain(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// Replaces this process, so that the signals, the terminal and the exit status are the command's own.
fn become_command(context: &Context, mut command: Command, words: &[OsString]) -> ! {
    let cause = command.exec();
    context.out.error(&Error::io(format!("run {}", words[0].display()), &cause));
    // As a shell does.
    process::exit(if cause.kind() == ErrorKind::NotFound { 127 } else { 126 })
}
