//! What the policy lets a command show in a harness's shell, of the notes that its line does not name.
//!
//! The hook has judged the line itself before the command starts, with the owner's approvals.

use std::path::Path;
use std::sync::Arc;

use soulfs_gate::{Gate, Query, Verdict};
use soulfs_harness::{HARNESSES, Harness};
use soulfs_vault::{NoteId, Vault, VaultName};
use soulfs_vfs::{self as vfs, Error, ErrorCode, Policy, Result};

use crate::act::{Act, ActTarget, Need};
use crate::trail::trail_of;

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
    pub(crate) fn authorize(&self, Need { act, subject }: Need<'_>, vault: &Vault) -> Result<()> {
        match subject {
            ActTarget::Note(id) if matches!(act, Act::Recall | Act::Restore) => {
                self.authorize_on(act, &id.to_string())?;
                // The refusal must not name the other id.
                let moved =
                    |_| denied(format!("the history of {id} is that of a note which has been moved, and is denied"));
                trail_of(vault, id.clone())?.iter().try_for_each(|other| self.authorize_on(act, other).map_err(moved))
            }
            ActTarget::Note(id) if act.is_filtered() => self.authorize_vault(act, id.vault()),
            ActTarget::Note(id) => self.authorize_on(act, &id.to_string()),
            ActTarget::Vault(name) => self.authorize_vault(act, name),
            // One that is not there is refused by the operation itself.
            ActTarget::Soul(name) => {
                vault.find_soul(Some(name)).map_or(Ok(()), |soul| self.authorize_vault(act, &soul))
            }
            ActTarget::Store => Ok(()),
        }
    }

    fn authorize_on(&self, act: Act, id: &str) -> Result<()> {
        let reads = !matches!(act, Act::Write | Act::Remove);
        let is_denied = (reads && self.verdict(id) == Verdict::Deny)
            || (act.is_change()
                && self.gate.note_change_verdict(id, shell_of(self.harness), self.harness) == Verdict::Deny);
        if is_denied { Err(denied(format!("the policy denies this agent that use of {id}"))) } else { Ok(()) }
    }

    /// An identity and a filtered answer do without the notes that the user's rules deny, but not without a whole soul.
    fn authorize_vault(&self, act: Act, vault: &VaultName) -> Result<()> {
        if !self.has_vault(vault) {
            return Err(denied(format!("{vault} is not among this agent's vaults")));
        }
        if act.is_filtered() { Ok(()) } else { self.authorize_on(act, &format!("soul://{vault}")) }
    }

    /// Whether it is its own, the doctrine, or one that it is connected with. An agent that no hook has given a soul has them all.
    pub(crate) fn has_vault(&self, vault: &VaultName) -> bool {
        !self.gate.is_of_another_soul(&format!("soul://{vault}"), self.harness)
    }

    /// Refuses a change that a rule asks about, to a note that the command does not name. No hook has put that question.
    pub(crate) fn authorize_unnamed(&self, id: &NoteId) -> Result<()> {
        let id = id.to_string();
        let on_change = self.gate.note_change_verdict(&id, shell_of(self.harness), self.harness);
        if on_change.max(self.verdict(&id)) != Verdict::Ask {
            return Ok(());
        }
        let message = format!("the policy asks before this agent uses {id}, and this command cannot put the question");
        Err(Error::new(
            ErrorCode::ApprovalNeeded,
            message,
            "use the soulfs tool of the same name, or ask the user to run it",
        ))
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

pub(crate) fn denied(message: String) -> Error {
    Error::new(ErrorCode::Denied, message, "do the work another way, or ask the user")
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
