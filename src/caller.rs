//! Who is running this command.

use std::sync::Arc;

use soulfs_door::gate::{Gate, Verdict};
use soulfs_door::operations::{Agent, Caller, MaybeAgent, Operation};
use soulfs_door::{Result, VaultName, open_gate};

use crate::context::Context;

impl Context {
    /// Runs one operation for the [`caller`](Self::caller).
    pub(crate) fn run<O: Operation>(&self, operation: O) -> Result<O::Answer> {
        self.door()?.open_for(self.caller()?).run(operation)
    }

    /// The agent whose shell this is, or else the owner.
    pub(crate) fn caller(&self) -> Result<Caller<'static>> {
        match self.agent()? {
            Some(agent) => self.agent_of(agent.harness.name, agent.soul),
            // A person has confined it, so the rules for any agent hold.
            None if self.is_relayed() => self.agent_of("", None),
            None => Ok(Caller::Owner),
        }
    }

    /// For a command that shows notes which the hook does not ask about. An agent that does not show as one must not
    /// get them, so neither does the owner. See [`MaybeAgent::cleared`].
    pub(crate) fn caller_or_any_agent(&self, cleared: Option<(VaultName, Verdict)>) -> Result<Caller<'static>> {
        match self.caller()? {
            Caller::Owner => {
                let gate = self.gate(cleared.as_ref().map(|(soul, _)| soul.to_string()))?;
                Ok(Caller::MaybeAgent(Box::new(MaybeAgent { gate, cleared })))
            }
            agent => Ok(agent),
        }
    }

    /// An agent of `harness` at work in this folder.
    pub(crate) fn agent_of(&self, harness: &str, soul: Option<String>) -> Result<Caller<'static>> {
        let (gate, harness) = (Arc::new(self.gate(soul)?), soulfs_harness::name_in_rules(harness));
        Ok(Caller::Agent(Agent { gate, harness, named: Vec::new() }))
    }

    pub(crate) fn gate(&self, soul: Option<String>) -> Result<Gate> {
        open_gate(&self.home()?, &self.policy_folder()?, &self.gate_options(soul)?)
    }
}
