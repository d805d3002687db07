//! What a console keeps from one request to the next, and who is signed in to it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use soulfs_door::operations::Caller;
use soulfs_door::{Error, ErrorCode, GateOptions, Result, Token};
use tokio::sync::Semaphore;

use super::guard::Guard;
use super::passes::Passes;
use crate::app::App;

/// A harness, and the soul that it is connected to.
type ConnectedAgent = (String, String);

/// What the console needs beyond the store.
#[derive(Clone, Default)]
pub struct ConsoleOptions {
    /// How the gate is opened, to try a command against it.
    pub gate: GateOptions,
    /// Finds each connected harness with its soul, to try a command as that agent.
    pub agents: Option<fn() -> Vec<ConnectedAgent>>,
    /// Names, each with its port if it has one, by which browsers reach the server through a proxy or a VPN.
    pub hosts: Vec<String>,
    /// Given for `soulfs console`, which takes no tokens and has no `/v1`.
    pub local: Option<LocalConsole>,
}

/// A console for the person at this machine.
#[derive(Clone)]
pub struct LocalConsole {
    /// Whose the writes and answers are.
    pub actor: String,
    /// The folder in which it was started.
    pub folder: Option<PathBuf>,
    /// What signs in.
    pub passes: Arc<Passes>,
}

pub(super) struct Console {
    pub(super) app: Arc<App>,
    pub(super) options: ConsoleOptions,
    pub(super) guard: Guard,
    pub(super) workers: Arc<Semaphore>,
    /// The gate keeps nothing of a project in the default mode, but the owner who named one still wants its switch.
    pub(super) named_projects: Mutex<BTreeSet<PathBuf>>,
}

/// Who is signed in.
pub(super) struct Owner {
    pub(super) name: String,
    token: Option<Token>,
}

impl Owner {
    pub(super) fn caller(&self) -> Caller<'_> {
        self.token.as_ref().map_or(Caller::Owner, Token::caller)
    }
}

impl Console {
    /// A token is checked against the store each time, so that revoking it signs its pages out.
    pub(super) fn owner(&self, secret: &str) -> Result<Owner> {
        let owner = match &self.options.local {
            Some(local) => local.passes.admits(secret).then(|| Owner { name: local.actor.clone(), token: None }),
            None => self.app.authenticate(secret)?.map(|token| Owner { name: token.name.clone(), token: Some(token) }),
        };
        let owner = owner.ok_or_else(|| self.signed_out())?;
        self.app.door.open_for(owner.caller()).as_owner()?;
        Ok(owner)
    }

    /// `sign_in` tells the page what to ask for.
    pub(super) fn signed_out(&self) -> Error {
        let (way, message, hint) = match self.options.local {
            Some(_) => ("link", "this link has been used, or has expired", "run `soulfs console` again for a new one"),
            None => {
                ("token", "the server does not accept this token", "make one with `soulfs token create NAME --all`")
            }
        };
        Error::new(ErrorCode::Unauthorized, message, hint).with("cause", "token").with("sign_in", way)
    }
}
