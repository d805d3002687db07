//! What every command works with: the global options, with their defaults from the environment.

use std::ffi::OsString;
use std::path::PathBuf;

use soulfs_door::operations::RequestBody;
use soulfs_door::{
    Door, DoorOptions, Error, ErrorCode, GateOptions, IdentityRequest, Request, Result, StoreKind, absolute,
    working_folder,
};
use soulfs_exec::relay::Sender;
use soulfs_harness::{ACTOR_VARIABLE, Agent, Harness};

use crate::args::{Global, IdentityArgs, WriteArgs};
use crate::output::Output;

pub(crate) struct Context {
    pub(crate) out: Output,
    global: Global,
    /// Whose command this is, if a relay runs it. The environment is then the relay's, and says nothing.
    sender: Option<Sender>,
}

impl Context {
    pub(crate) fn new(global: Global) -> Self {
        Self { out: Output::new(global.json), global, sender: None }
    }

    /// For a command that the relay of `sender` in `home` was handed.
    pub(crate) fn of_relay(global: Global, home: PathBuf, sender: Sender) -> Self {
        Self { sender: Some(sender), ..Self::new(Global { home: Some(home), ..global }) }
    }

    pub(crate) fn is_relayed(&self) -> bool {
        self.sender.is_some()
    }

    /// The folder whose policy holds. A confined command does not shed its project's by going elsewhere.
    pub(crate) fn policy_folder(&self) -> Result<PathBuf> {
        self.sender.as_ref().map_or_else(|| working_folder(None), |sender| Ok(sender.project.clone()))
    }

    pub(crate) fn home(&self) -> Result<PathBuf> {
        let chosen = self.global.home.clone().or_else(|| variable("SOULFS_HOME").map(PathBuf::from));
        chosen.or_else(|| Some(std::env::home_dir().filter(|it| it.is_absolute())?.join(".soulfs"))).ok_or_else(|| {
            Error::new(ErrorCode::InvalidConfig, "this user has no home folder", "give --home or set SOULFS_HOME")
        })
    }

    /// A user without a home folder, as in many containers, has no stores to fence and no policy of their own.
    pub(crate) fn home_or_none(&self) -> PathBuf {
        self.home().unwrap_or_else(|_| "/nonexistent/.soulfs".into())
    }

    pub(crate) fn gate_options(&self, soul: Option<String>) -> Result<GateOptions> {
        let mut options = GateOptions::default();
        options.soul = soul.map(|soul| soul.parse()).transpose()?;
        options.own_rows = Some(crate::gate_rows::row);
        options.guarded = soulfs_harness::config_files().into_iter().chain(std::env::current_exe()).collect();
        Ok(options)
    }

    pub(crate) fn door_options(&self) -> DoorOptions {
        let mut options = DoorOptions::default();
        options.warnings = self.out.warnings.clone();
        options.program = std::env::current_exe().ok();
        options
    }

    pub(crate) fn door(&self) -> Result<Door> {
        Door::open(&self.home()?, &self.door_options())
    }

    /// Only the option: a server inherits the variable, and would give all its clients one name.
    pub(crate) fn actor_option(&self) -> Option<String> {
        self.global.actor.clone()
    }

    /// The agent that runs this command, or `None` for the owner. The gate asks before an agent hides what this goes by.
    ///
    /// A server inherits its starter's variables, so this says nothing about its clients.
    pub(crate) fn agent(&self) -> Result<Option<Agent>> {
        match &self.sender {
            Some(sender) => Ok(sender.agent()),
            None => Agent::of_this_command(&absolute(&self.home_or_none())?),
        }
    }

    /// The name on writes. An agent comes before the variable, which it may have inherited from the owner.
    pub(crate) fn actor(&self) -> Result<String> {
        match &self.global.actor {
            Some(actor) => Ok(actor.clone()),
            None => Ok(self.agent()?.map_or_else(owners_name, |agent| agent.actor())),
        }
    }

    /// The name on what a person does, whoever has started the command for them.
    pub(crate) fn person(&self) -> String {
        self.global.actor.clone().unwrap_or_else(owners_name)
    }

    pub(crate) fn request(&self, args: WriteArgs) -> Result<Request> {
        RequestBody { request_id: args.request_id, actor: None, message: args.message }.into_request(&self.actor()?)
    }
}

/// This binary, by its name on `PATH` if it has one: a package manager keeps that link while the file behind it moves.
pub(crate) fn program() -> Result<PathBuf> {
    let real =
        std::env::current_exe().and_then(|it| it.canonicalize()).map_err(|it| Error::io("find soulfs itself", &it))?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut named = std::env::split_paths(&path).filter(|dir| dir.is_absolute()).map(|dir| dir.join("soulfs"));
    Ok(named.find(|link| link.canonicalize().is_ok_and(|it| it == real)).unwrap_or(real))
}

fn owners_name() -> String {
    // A Raspberry Pi's user is `pi`, whose writes `undo --by pi` must leave alone.
    let is_no_harness = |name: &OsString| Harness::ALL.iter().all(|harness| name != harness.name);
    let name = variable(ACTOR_VARIABLE)
        .or_else(|| uzers::get_current_username().or_else(|| variable("USER")).filter(is_no_harness));
    name.map_or_else(|| format!("uid-{}", uzers::get_current_uid()), |name| name.to_string_lossy().into_owned())
}

pub(crate) fn identity_request(args: IdentityArgs) -> Result<IdentityRequest> {
    let soul = soul_or_variable(args.soul);
    let mut request = IdentityRequest::default();
    (request.soul, request.harness, request.preset) =
        (soul.map(|soul| soul.parse()).transpose()?, args.harness, args.preset);
    Ok(request)
}

pub(crate) fn soul_or_variable(option: Option<String>) -> Option<String> {
    option.or_else(|| variable("SOULFS_SOUL").map(|soul| soul.to_string_lossy().into_owned()))
}

pub(crate) fn store_kind(name: &str) -> Result<StoreKind> {
    // The name is not repeated: someone may have given a URL with a password in it.
    StoreKind::named(name).ok_or_else(|| {
        Error::new(
            ErrorCode::InvalidConfig,
            "unknown kind of store",
            "use delta or folder; a server or a database is named by its URL",
        )
    })
}

/// An empty variable counts as unset.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
