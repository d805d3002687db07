//! Answering a harness's hook: the identity at a start, and the gate's verdict before a tool. And checking that the
//! hooks will run.
//!
//! It names no harness. All that differs between them is in a [`Harness`].
//!
//! This crate is internal to soulfs and may change in any release.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod before_tool;
mod doctor;
mod failure;
mod own_server;
mod setup;
mod start;

pub use doctor::{check_connections, check_policy, working_folders};
pub use failure::{block, block_on_failure, refuse};
pub use setup::{Answer, Setup};
use soulfs_door::Result;
use soulfs_harness::{Event, Harness};

/// A payload past this is refused unread.
pub const PAYLOAD_BYTES: usize = 64 << 20;

/// What to say to a payload. An error must [`block`].
pub fn answer(harness: &'static Harness, payload: &[u8], setup: Setup) -> Result<Answer> {
    match harness.read_payload(payload)? {
        (Event::Start, payload) => Ok(start::answer(harness, &payload, setup)),
        (Event::BeforeTool, payload) => before_tool::answer(harness, &payload, setup),
        (Event::Other, _) => Ok(Answer::Silence),
    }
}
