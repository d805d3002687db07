//! What a command may show of the notes that its line does not name.
//!
//! In an agent's shell the gate judges only the line, and the command cannot tell an agent from the owner, or one
//! harness from another. So it shows what it could show to all of them.

use soulfs_door::gate::{Gate, HARNESSES, Query, Verdict};
use soulfs_door::{Identity, NoteId, Result, VaultName, open_gate, working_folder};
use soulfs_harness::Harness;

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

    /// Whether a `deny` rule keeps a note out of what this harness is given at a start.
    pub(super) fn is_denied_in(&self, harness: &str, id: &str) -> bool {
        // Any other harness reaches its notes as a client of the MCP server.
        self.0.denies_note(id, "", soulfs_harness::name_in_rules(harness))
    }

    /// Leaves out of an identity the notes that a `deny` rule keeps from any harness.
    pub(super) fn leave_out_denied(&self, identity: &mut Identity) {
        identity.leave_out(|id| HARNESSES.iter().any(|harness| self.is_denied_in(harness, id)));
    }

    /// The strictest verdict on reading a note from any harness's shell.
    fn verdict(&self, id: &NoteId) -> Verdict {
        let in_shell_of = |harness: &str| {
            let tool = Harness::named(harness).map_or("", |harness| harness.tools.shell);
            if self.0.denies_note(&id.to_string(), tool, harness) {
                return Verdict::Deny;
            }
            let call = Query::Read(id.to_string()).into_call(None, Some(harness.to_owned()));
            self.0.check(&call).map_or(Verdict::Deny, |decision| decision.verdict)
        };
        HARNESSES.into_iter().map(in_shell_of).max().unwrap_or(Verdict::Deny)
    }
}
