//! Before a tool: the gate's verdict, in the harness's words.

use std::path::{Path, PathBuf};

use soulfs_door::changes::ToolUse;
use soulfs_door::gate::{Asking, Call, Decision, Gate, Verdict};
use soulfs_door::{Result, absolute, open_gate};
use soulfs_exec::relay::{Relay, Sender};
use soulfs_harness::{Action, Agent, Channel, Harness, Payload, Proposal, Ruling, ToolCall};

use crate::conversation::chosen_soul;
use crate::memory_command::only_saves_a_memory;
use crate::own_server;
use crate::recording::{Recording, conversations_folder};
use crate::setup::{HookAnswer, Setup, project_left};

pub(crate) fn answer(harness: &'static Harness, payload: &Payload, setup: Setup) -> Result<HookAnswer> {
    let recording = Recording::new(harness, payload, &setup);
    let Decision { verdict, reason, is_built_in, approval, .. } = decide(harness, payload, setup, &recording)?;
    // A question that waits for `soulfs approve` refuses this call.
    let verdict = if approval.is_some() { Verdict::Deny } else { verdict };
    let reply = (harness.dialect.reply)(Ruling { verdict, reason: &reason, is_built_in });
    Ok(recording.reported_in(reply.map_or(HookAnswer::Silence, HookAnswer::Reply)))
}

fn decide(harness: &'static Harness, payload: &Payload, setup: Setup, recording: &Recording) -> Result<Decision> {
    // A user without a home folder has no store to fence, and the project's policy still holds.
    let home = absolute(&setup.home.unwrap_or_else(|_| "/nonexistent/.soulfs".into()))?;
    let (tool, cwd, mut options) = (payload.tool()?, payload.cwd()?, setup.gate?);
    options.soul = chosen_soul(harness, payload, &home)?.or(options.soul);
    let project = project_left(harness, payload, &cwd);
    let gate = open_gate(&home, project.as_deref().unwrap_or(&cwd), &options)?;
    let agent = Agent {
        harness,
        conversation: payload.conversation.clone(),
        soul: options.soul.as_ref().map(ToString::to_string),
        project: Some(gate.project().to_owned()),
    };
    let actions = match own_server::action(harness, payload, &home, &cwd) {
        Some(action) => vec![action],
        None => (harness.tools.actions)(&ToolCall {
            tool,
            input: &payload.input,
            cwd: &cwd,
            is_away: project.is_some(),
            bundles: &home.join("bundles").join(agent.soul.as_deref().unwrap_or_default()),
            spellings: harness.tools.spellings,
        })?,
    };
    let is_shell = matches!(actions[..], [Action::Shell { .. }, ..]);
    let is_announced = announce(&agent, &home, tool, is_shell);
    if let Some(program) = &setup.door.program {
        // Its sandbox keeps a command from writing to the home, whatever the policy says.
        let names_soulfs = matches!(&actions[..], [Action::Shell { command, .. }, ..] if command.contains("soulfs"));
        let needs_relay = is_shell && harness.has_own_sandbox() && (names_soulfs || gate.confines(harness));
        prepare_confinement(&agent, &home, program, needs_relay);
    }
    let call = Call {
        tool: tool.to_owned(),
        proposal: Proposal::of(&actions, &payload.input),
        sought: (harness.tools.sought)(&payload.input),
        actions,
        harness: Some(harness.name.to_owned()),
        conversation: agent.conversation,
        id: payload.call_id.clone(),
        input: if is_shell { String::new() } else { payload.input.to_string() },
        passes_for_owner: !is_announced || (harness.shell.lacks_mark)(payload),
        ..Call::default()
    };
    let can_ask = harness.dialect.can_ask && payload.has_ui != Some(false);
    let asking = if can_ask { Asking::Prompt } else { Asking::Queue };
    let folders = [conversations_folder(harness, payload)?];
    let command = call.host_script().unwrap_or_default();
    let (author, key) = (&recording.author, payload.key());
    let mut decision = decide_and_record(
        &gate,
        &call,
        asking,
        recording,
        &ToolUse { author, folders: &folders, key: &key, tool, command, turn: payload.turn() },
    )?;
    if decision.verdict == Verdict::Pass && decision.approval.is_none() && only_saves_a_memory(command, &home) {
        (decision.verdict, decision.is_built_in) = (Verdict::Allow, true);
        "soulfs: it only changes the agent's memory".clone_into(&mut decision.reason);
    }
    Ok(decision)
}

/// The history saves what a call may change, and may object to it. A call that is refused leaves nothing there.
fn decide_and_record(
    gate: &Gate,
    call: &Call,
    asking: Asking,
    recording: &Recording,
    used: &ToolUse<'_>,
) -> Result<Decision> {
    let mut begun = None;
    let decision = gate
        .decide_with(call, asking, |effects| recording.attempt(|recorder| recorder.begin(used, begun.insert(effects))));
    let will_run = decision.as_ref().is_ok_and(|it| it.verdict != Verdict::Deny && it.approval.is_none());
    let is_asked_about = decision.as_ref().is_ok_and(|it| it.verdict == Verdict::Ask);
    if let Some(effects) = begun {
        recording.attempt(|recorder| match will_run {
            true => recorder.note_shown(used, &effects, is_asked_about),
            false => recorder.cancel(used.author, used.key),
        });
    }
    decision
}

/// Nothing here is a reason to refuse the call: without a wrapper or a relay, the command itself fails by name.
fn prepare_confinement(agent: &Agent, home: &Path, program: &Path, needs_relay: bool) {
    let is_lost = |wrapper: &PathBuf| !wrapper.exists() && std::env::vars_os().any(|(_, value)| value == *wrapper);
    if agent.harness.wrapper(home).filter(is_lost).is_some() {
        let _ = agent.harness.make_wrapper(home, program);
    }
    // A command in the harness's own sandbox cannot start one that is outside.
    if let Some(project) = agent.project.as_ref().filter(|_| needs_relay) {
        let sender = Sender::new(Some(agent), project);
        let _ = Relay::of(home, &sender).keep_running(program, &sender);
    }
}

/// Leaves word of the agent if its call may reach soulfs. Gives false if that was needed and has failed.
fn announce(agent: &Agent, home: &Path, tool: &str, is_shell: bool) -> bool {
    let channel = if is_shell { Channel::Shell } else { Channel::Server };
    // Each harness has its own way of joining the server's name to a tool's, and one leaves it out.
    let may_be_our_tool = tool.contains("soulfs") || tool.starts_with("MCP:");
    // Without a home there are no notes to reach.
    let may_reach_notes = (is_shell || may_be_our_tool) && home.is_dir();
    !may_reach_notes || agent.announce(home, channel).is_ok()
}
