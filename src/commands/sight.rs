//! What a command may show of the notes that its line does not name.
//!
//! In an agent's shell the gate judges only the line, and the command cannot tell an agent from the owner.

use soulfs_door::gate::{Gate, Query, Verdict};
use soulfs_door::{NoteId, Result, VaultName, open_gate, working_folder};

use crate::context::Context;

/// What the policy lets the agent of one soul read.
pub(super) struct Sight(Gate);

impl Sight {
    pub(super) fn of(context: &Context, soul: &VaultName) -> Result<Self> {
        let options = context.gate_options(Some(soul.to_string()))?;
        open_gate(&context.home()?, &working_folder(None)?, &options).map(Self)
    }

    /// Whether it may read a note without anyone being asked.
    pub(super) fn is_open(&self, id: &NoteId) -> bool {
        matches!(self.verdict(id), Verdict::Allow | Verdict::Pass)
    }

    pub(super) fn is_denied(&self, id: &NoteId) -> bool {
        self.verdict(id) == Verdict::Deny
    }

    fn verdict(&self, id: &NoteId) -> Verdict {
        self.0.check(&Query::Read(id.to_string()).into_call(None, None)).map_or(Verdict::Deny, |it| it.verdict)
    }
}
