//! Answering a harness's hook: the identity at a start, the notes that bear on a prompt, the gate's verdict before a tool,
//! and the project's history around it. And checking that the hooks will run.
//!
//! It names no harness. All that differs between them is in a [`Harness`].
//!
//! This crate is internal to soulfs and may change in any release.
//!
//! | Event | Answer |
//! |---|---|
//! | Start of a conversation or subagent | The bundle or the card, and for you one line with the soul and the project. If neither loads, you and the model are told why |
//! | A resume | In Claude Code and Codex, only the lines that have changed. The others keep no earlier copy, and get it whole |
//! | A prompt | The passages that bear on it, if any. It never blocks |
//! | Before a tool | The verdict in the harness's form; nothing for `pass`, except in Cursor |
//! | After a tool, and at the end of a turn | Nothing, or a message for you if the step could not be recorded |
//! | An unknown event that announces a tool call | Status 2, which blocks the call |
//! | Any other | Nothing |
//!
//! For a tool that soulfs does not know, such as another MCP server's, the gate sees the name and each one-line
//! argument that has a key like `path`, `file` or `dir`, or starts with `/`, `~`, `./`, `../`, `file://` or `soul://`.
//! It does not see into a script passed to such a tool, nor below a folder, and cannot tell whether the tool reads or
//! writes. An unknown built-in tool that has a `command` is judged as a shell.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod before_tool;
mod compaction;
mod conversation;
mod doctor;
mod failure;
mod indexing;
mod kernel;
mod memory_command;
mod own_server;
mod prompt;
mod recording;
mod setup;
mod start;

pub use doctor::{check_connections, check_histories, check_policy, connection_problems, working_folders};
pub use failure::{block, block_on_failure};
pub use kernel::Kernel;
pub use setup::Setup;
use soulfs_door::gate::Verdict;
use soulfs_door::{Result, absolute};
use soulfs_harness::{Harness, HookEvent, Received, Ruling};

use crate::setup::HookAnswer;

/// A payload past this is refused unread.
pub const PAYLOAD_BYTES: usize = 64 << 20;

/// What to print for a payload that is sent to the hook of `harness`. An error must [`block`].
pub fn answer(harness: &'static Harness, payload: &[u8], setup: Setup) -> Result<String> {
    let received = match harness.read_payload(payload) {
        // As with half an emoji in it. A prompt goes on without its notes.
        Err(_) if harness.is_prompt(payload) => return Ok(String::new()),
        received => received?,
    };
    let sender = received.sender;
    let is_borrowed = sender.name != harness.name;
    let answer = if is_borrowed { answer_borrower(received, setup)? } else { answer_event(received, setup)? };
    Ok(match answer {
        HookAnswer::Silence => String::new(),
        HookAnswer::Reply(reply) => (sender.dialect.print)(reply),
    })
}

/// A harness that runs another's hook gets what its own would give, unless it runs that too.
fn answer_borrower(received: Received, mut setup: Setup) -> Result<HookAnswer> {
    let sender = received.sender;
    let home = setup.home.as_ref().ok().and_then(|home| absolute(home).ok());
    if home.is_some_and(|home| sender.runs_own_hooks(&home)) {
        let no_opinion = Ruling { verdict: Verdict::Pass, reason: "left to its own hook", is_built_in: true };
        let reply = (sender.dialect.reply)(no_opinion).filter(|_| received.event == HookEvent::BeforeTool);
        return Ok(reply.map_or(HookAnswer::Silence, HookAnswer::Reply));
    }
    failure::word_failures_for(sender);
    if let Ok(identity) = &mut setup.identity {
        identity.harness = Some(sender.name.to_owned());
    }
    answer_event(received, setup)
}

fn answer_event(Received { sender: harness, event, payload }: Received, setup: Setup) -> Result<HookAnswer> {
    let payload = &payload;
    let may_bring_identity = matches!(event, HookEvent::Prompt { .. } | HookEvent::AfterTool);
    if may_bring_identity && let Some(identity) = compaction::restored(harness, payload, &setup) {
        let of_history = recording::answer(harness, &event, payload, &setup);
        return Ok(identity.telling(of_history.into_message()));
    }
    Ok(match event {
        HookEvent::Start => start::answer(harness, payload, setup),
        HookEvent::BeforeTool => before_tool::answer(harness, payload, setup)?,
        HookEvent::Prompt { ends_turn } => prompt::answer(harness, payload, setup, ends_turn),
        HookEvent::AfterTool | HookEvent::AfterBatch | HookEvent::BetweenTurns => {
            recording::answer(harness, &event, payload, &setup)
        }
        HookEvent::Compacting => {
            compaction::note(harness, payload, &setup);
            HookAnswer::Silence
        }
        HookEvent::Other => HookAnswer::Silence,
    })
}
