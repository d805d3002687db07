//! Who runs an operation, and so what they may do and see. No other place decides that.

use soulfs_gate::{FilePolicy, Verdict};
use soulfs_harness::HARNESSES;
use soulfs_vault::messages::RequestBody;
use soulfs_vault::{NoteId, Request, Vault};
use soulfs_vfs::{Access, Operation, Result};

use crate::act::{Act, ActTarget, Need};
use crate::agent::{Agent, MaybeAgent, denied};
use crate::rights::Rights;
use crate::trail::trail_of;

/// Who runs an operation.
pub enum Caller<'a> {
    /// The owner, who may do and see everything.
    Owner,
    /// A client of the server. To it, a vault outside its rights does not exist.
    Token {
        /// Recorded with each write.
        name: &'a str,
        /// What it may do.
        rights: &'a Rights,
    },
    /// An agent that calls one of soulfs's own tools. Its mounts and the policy are asked about each note.
    Tool {
        /// Its way into the mounts, which has its name.
        access: &'a Access,
        /// The policy of those mounts.
        policy: &'a FilePolicy,
    },
    /// An agent in its harness's shell.
    Agent(Agent),
    /// Someone at the command line who is shown only what every agent could be shown.
    MaybeAgent(Box<MaybeAgent>),
}

impl Caller<'_> {
    /// This caller, running a command that names these vaults or folders.
    #[must_use]
    pub fn naming(self, urls: impl IntoIterator<Item = String>) -> Self {
        match self {
            Self::Agent(agent) => Self::Agent(Agent { named: urls.into_iter().collect(), ..agent }),
            other => other,
        }
    }

    /// Refuses what this caller may not do to the notes in `vault`.
    pub fn authorize(&self, need: Need<'_>, vault: &Vault) -> Result<()> {
        match self {
            Self::Token { name, rights } => rights.authorize(name, need),
            Self::Tool { access, .. } => authorize_tool(access, need, vault),
            Self::Agent(agent) => agent.authorize(need, vault),
            Self::Owner | Self::MaybeAgent(_) => Ok(()),
        }
    }

    /// For an act on a whole vault that turns out to reach these notes: refuses if it is an agent's, and one is denied to it.
    pub(crate) fn authorize_reached<'n>(
        &self,
        act: Act,
        ids: impl IntoIterator<Item = &'n NoteId>,
        vault: &Vault,
    ) -> Result<()> {
        let Self::Agent(agent) = self else { return Ok(()) };
        let is_denied = ids.into_iter().any(|id| agent.authorize(act.on(id), vault).is_err());
        if is_denied {
            Err(denied("that would reach a note which the policy denies to this agent".to_owned()))
        } else {
            Ok(())
        }
    }

    /// Whether it may be shown the text of a note that it did not name.
    pub fn may_read(&self, id: &NoteId) -> bool {
        self.may(Operation::Read, id, Verdict::Ask)
    }

    /// Whether it may be told that a note exists. A name is never worth a question.
    pub(crate) fn may_know_of(&self, id: &NoteId) -> bool {
        self.may(Operation::Stat, id, Verdict::Deny)
    }

    fn may(&self, operation: Operation, id: &NoteId, hidden_from: Verdict) -> bool {
        match self {
            Self::Owner => true,
            Self::Token { rights, .. } => rights.may_read(id.vault()),
            Self::Tool { access, .. } => access.authorize(&id.to_string(), operation).is_ok(),
            Self::Agent(agent) => agent.verdict(&id.to_string()) < hidden_from,
            Self::MaybeAgent(someone) => someone.verdict(id) < hidden_from,
        }
    }

    /// Whether a `deny` rule keeps a note out of its identity. Nothing else does: not a default, and not a token's
    /// lack of rights to the doctrine.
    pub(crate) fn starts_without(&self, id: &str) -> bool {
        match self {
            Self::Owner | Self::Token { .. } => false,
            Self::Tool { policy, .. } => policy.denies_note(id),
            Self::Agent(agent) => agent.gate.denies_note(id, "", agent.harness),
            Self::MaybeAgent(someone) => HARNESSES.iter().any(|name| someone.gate.denies_note(id, "", name)),
        }
    }

    /// The request for a write of this caller's.
    pub fn sign(&self, body: RequestBody) -> Result<Request> {
        match self {
            Self::Token { name, .. } => Ok(body.into_request(name)?.through(name)),
            Self::Tool { access, .. } => body.into_request(access.caller().name()),
            // The command line and the console name their actor themselves.
            Self::Owner | Self::Agent(_) | Self::MaybeAgent(_) => body.into_request(""),
        }
    }
}

fn authorize_tool(access: &Access, Need { act, subject }: Need<'_>, vault: &Vault) -> Result<()> {
    let (id, operations): (_, &[_]) = match (subject, act) {
        _ if act.is_filtered() => return Ok(()),
        (ActTarget::Note(id), Act::Look) => (id, &[Operation::Stat]),
        (ActTarget::Note(id), Act::Read | Act::Recall) => (id, &[Operation::Read]),
        (ActTarget::Note(id), Act::Write) => (id, &[Operation::Write]),
        (ActTarget::Note(id), Act::Edit | Act::Restore) => (id, &[Operation::Write, Operation::Read]),
        (ActTarget::Note(id), Act::Remove) => (id, &[Operation::Remove]),
        (ActTarget::Note(id), Act::Move) => (id, &[Operation::Remove, Operation::Read]),
        _ => return Err(denied("that reaches notes which it does not name, so it is the owner's to do".to_owned())),
    };
    let allow = |id: &str| operations.iter().try_for_each(|&operation| access.authorize(id, operation));
    allow(&id.to_string())?;
    if !matches!(act, Act::Recall | Act::Restore) {
        return Ok(());
    }
    let trail = trail_of(vault, id.clone())?;
    // The policy's own refusal, or its question, would name the other id.
    if trail.iter().any(|other| access.authorize(other, Operation::Stat).is_err()) {
        return Err(denied(format!("the history of {id} is that of a note which has been moved, and may not be read")));
    }
    trail.iter().try_for_each(|other| allow(other))
}
