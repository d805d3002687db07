//! What the policy lets a command show in a harness's shell, of the notes that its line does not name.
//!
//! The hook has judged the line itself before the command starts, with the owner's approvals.

use std::path::Path;
use std::sync::Arc;

use soulfs_gate::{Gate, Query, Verdict};
use soulfs_harness::{HARNESSES, Harness};
use soulfs_vault::{NoteId, VaultName};
use soulfs_vfs::{self as vfs, Error, ErrorCode, Policy, Result};

use crate::act::{Act, ActTarget, Need};

/// A harness's shell tool, for the rules that have `tools`.
fn shell_of(harness: &str) -> &'static str {
    Harness::named(harness).map_or("", |harness| harness.tools.shell)
}

/// An agent that is known to be running the command.
#[derive(Clone)]
pub struct Agent {
    /// The gate of its project and its soul.
    pub gate: Arc<Gate>,
    /// Its harness, as rules name it.
    pub harness: &'static str,
    /// The vaults and folders that the command names. If a rule asks about one, the owner has said yes to it.
    pub named: Vec<String>,
}

impl Agent {
    /// Questions are for the hook. A denial also holds for a program that the agent has started, which no hook has seen.
    pub(crate) fn authorize(&self, Need { act, subject }: Need<'_>) -> Result<()> {
        let ActTarget::Note(id) = subject else { return Ok(()) };
        let (id, tool) = (id.to_string(), shell_of(self.harness));
        let reads = !matches!(act, Act::Write | Act::Remove) && !act.is_filtered();
        let is_denied = (reads && self.verdict(&id) == Verdict::Deny)
            || (act.is_change() && self.gate.note_change_verdict(&id, tool, self.harness) == Verdict::Deny);
        if is_denied {
            let message = format!("the policy denies this agent that use of {id}");
            return Err(Error::new(ErrorCode::Denied, message, "do the work another way, or ask the user"));
        }
        Ok(())
    }

    /// Refuses a change that a rule asks about, to a note that the command does not name. No hook has put that question.
    pub(crate) fn authorize_unnamed(&self, id: &NoteId) -> Result<()> {
        let id = id.to_string();
        let on_change = self.gate.note_change_verdict(&id, shell_of(self.harness), self.harness);
        if on_change.max(self.verdict(&id)) != Verdict::Ask {
            return Ok(());
        }
        let message = format!("the policy asks before this agent uses {id}, and this command cannot put the question");
        Err(Error::new(ErrorCode::ApprovalNeeded, message, "use the soulfs tool of the same name, or ask the user to run it"))
    }

    /// Only rules count. The policy's default has had its say on the command.
    pub(crate) fn verdict(&self, id: &str) -> Verdict {
        let by_rules = |id: &str| self.gate.note_verdict(id, shell_of(self.harness), self.harness);
        let was_approved = |url: &String| Path::new(id).starts_with(url) && by_rules(url) == Verdict::Ask;
        match by_rules(id) {
            Verdict::Ask if self.named.iter().any(was_approved) => Verdict::Pass,
            verdict => verdict,
        }
    }
}

/// For a search through a mounted vault, which passes over the notes that are refused here.
impl Policy for Agent {
    fn check(&self, _: vfs::Operation, path: &str, _: &vfs::Caller) -> vfs::Verdict {
        let id = path.replacen("/soul/", "soul://", 1);
        match self.verdict(&id) {
            Verdict::Allow | Verdict::Pass => vfs::Verdict::Allow,
            Verdict::Ask | Verdict::Deny => vfs::Verdict::Deny("the policy keeps it from this agent".to_owned()),
        }
    }
}

/// Whoever runs a command in which no agent shows: most likely the owner, but perhaps an agent of any harness.
pub struct MaybeAgent {
    /// The gate of the soul that the command is about.
    pub gate: Gate,
    /// A vault that the hook would have asked about as a whole, and the strictest verdict that is still shown there.
    pub cleared: Option<(VaultName, Verdict)>,
}

impl MaybeAgent {
    /// The strictest verdict on reading a note from any harness's shell.
    pub(crate) fn verdict(&self, id: &NoteId) -> Verdict {
        let strictest = || HARNESSES.iter().map(|harness| self.verdict_in(harness, id)).max().unwrap_or(Verdict::Deny);
        match self.cleared.as_ref().filter(|(vault, _)| vault == id.vault()) {
            Some((_, shown)) if *shown == Verdict::Deny || strictest() <= *shown => Verdict::Pass,
            _ => strictest(),
        }
    }

    fn verdict_in(&self, harness: &str, id: &NoteId) -> Verdict {
        if self.gate.denies_note(&id.to_string(), shell_of(harness), harness) {
            return Verdict::Deny;
        }
        let call = Query::Read(id.to_string()).into_call(None, Some(harness.to_owned()));
        self.gate.check(&call).map_or(Verdict::Deny, |decision| decision.verdict)
    }
}
