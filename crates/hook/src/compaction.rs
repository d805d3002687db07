//! Giving the identity again, where a harness drops it from a conversation that it compacts and does not start anew.
//!
//! Such a harness tells only that it is about to compact, and takes no text then. So the next prompt or the next tool's
//! result brings the identity.

use soulfs_door::absolute;
use soulfs_door::memory::Briefing;
use soulfs_harness::{Harness, Payload};

use crate::conversation::Conversation;
use crate::setup::{HookAnswer, Setup};
use crate::start;

/// The conversation with its briefing. A subagent has none of its own.
fn briefed(harness: &Harness, payload: &Payload, setup: &Setup) -> Option<(Conversation, Briefing)> {
    if !harness.drops_identity() || payload.is_of_subagent() {
        return None;
    }
    let home = absolute(setup.home.as_ref().ok()?).ok()?;
    let mut conversation = Conversation::of(harness, payload, &home).ok()?;
    let briefing = conversation.briefing.take()?;
    Some((conversation, briefing))
}

/// Notes that the conversation is about to lose its identity.
pub(crate) fn note(harness: &Harness, payload: &Payload, setup: &Setup) {
    if let Some((conversation, briefing)) = briefed(harness, payload, setup) {
        conversation.keep(&Briefing { is_compacted: true, ..briefing });
    }
}

/// The identity, if the conversation has lost it.
pub(crate) fn restored(harness: &Harness, payload: &Payload, setup: &Setup) -> Option<HookAnswer> {
    let (_, briefing) = briefed(harness, payload, setup)?;
    let limit = harness.start.later_limit;
    briefing.is_compacted.then(|| start::identity(harness, &payload.as_after_compaction(), setup.clone(), limit))
}
