//! Answering a harness's hook: the identity at a start, the notes that bear on a prompt, the gate's verdict before a tool,
//! and the project's history around it. And checking that the hooks will run.
//!
//! It names no harness. All that differs between them is in a [`Harness`].
//!
//! This crate is internal to soulfs and may change in any release.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod before_tool;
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
pub use failure::{block, block_on_failure, refuse};
pub use kernel::Kernel;
pub use setup::{HookAnswer, Setup};
use soulfs_door::Result;
use soulfs_harness::{Harness, HookEvent};

/// A payload past this is refused unread.
pub const PAYLOAD_BYTES: usize = 64 << 20;

/// What to say to a payload. An error must [`block`].
pub fn answer(harness: &'static Harness, payload: &[u8], setup: Setup) -> Result<HookAnswer> {
    let read = match harness.read_payload(payload) {
        // As with half an emoji in it. A prompt goes on without its notes.
        Err(_) if harness.is_prompt(payload) => return Ok(HookAnswer::Silence),
        read => read?,
    };
    match read {
        (HookEvent::Start, payload) => Ok(start::answer(harness, &payload, setup)),
        (HookEvent::BeforeTool, payload) => before_tool::answer(harness, &payload, setup),
        (HookEvent::Prompt { ends_turn }, payload) => Ok(prompt::answer(harness, &payload, setup, ends_turn)),
        (HookEvent::Other, _) => Ok(HookAnswer::Silence),
        (later, payload) => Ok(recording::answer(harness, &later, &payload, &setup)),
    }
}
