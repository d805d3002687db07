//! The one road of an operation: authorise it, perform it, filter its answer.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use soulfs_search::Index;
use soulfs_vault::messages::Message;
use soulfs_vault::{Change, Identity, NoteId, Vault, Warnings};
use soulfs_vfs::Result;

use crate::act::{Act, ActTarget, Need};
use crate::caller::Caller;
use crate::upkeep::Keeper;

/// Something that a caller can do with notes. Its doc comments are its description in OpenAPI.
pub trait Operation: Message<Answer: JsonSchema> + DeserializeOwned + JsonSchema + 'static {
    /// What it does. The gate judges a command by this, since it may not know the command's arguments.
    const ACT: Act;

    /// All that this call of it reads and writes. With none, it reaches only the vaults that its caller can see.
    fn needs(&self) -> Vec<Need<'_>>;

    /// Does the work, which has been authorised.
    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer>;

    /// Takes out of an answer what `caller` may not see.
    fn filter(_answer: &mut Self::Answer, _caller: &Caller<'_>) {}
}

/// What a surface makes of each operation, such as a route.
pub trait FromOperation {
    /// The entry for `O`.
    fn of<O: Operation>() -> Self;
}

/// What a home has for operations besides its vault. Each answer follows the home's record.
pub trait Site {
    /// The search index of the current store.
    fn index(&self) -> Result<Arc<Index>>;

    /// The folder with the store's notes and their attachments, if it has one.
    fn notes_dir(&self) -> Result<Option<PathBuf>>;

    /// Every spelling of the folders that the notes of `identity` once lived in.
    fn old_roots(&self, identity: &Identity) -> Result<Vec<String>>;
}

/// A home, opened for one caller.
pub struct Layer<'a> {
    pub(crate) site: &'a dyn Site,
    pub(crate) vault: Vault,
    pub(crate) caller: Caller<'a>,
    pub(crate) keeper: Option<&'a dyn Keeper>,
}

impl<'a> Layer<'a> {
    /// Opens the notes in `vault` for `caller`.
    pub fn new(site: &'a dyn Site, vault: &Vault, caller: Caller<'a>) -> Self {
        let mut vault = vault.clone();
        if let Caller::Token { rights, .. } = caller {
            let rights = rights.clone();
            vault = vault.seen_by(move |name| rights.may_read(name));
        }
        Self { site, vault, caller, keeper: None }
    }

    /// Lets it run the operations on a home as a whole.
    #[must_use]
    pub fn kept_by(self, keeper: &'a dyn Keeper) -> Self {
        Self { keeper: Some(keeper), ..self }
    }

    /// Sends the vault's warnings to `warnings` in place of the home's.
    #[must_use]
    pub fn warning_to(self, warnings: Warnings) -> Self {
        Self { vault: self.vault.warning_to(warnings), ..self }
    }

    /// Runs `operation` for the caller.
    pub fn run<O: Operation>(&self, operation: O) -> Result<O::Answer> {
        self.authorize(&operation)?;
        let mut answer = operation.perform(self)?;
        O::filter(&mut answer, &self.caller);
        Ok(answer)
    }

    /// Fails as [`run`](Self::run) would if the caller may not do this.
    pub fn authorize(&self, operation: &impl Operation) -> Result<()> {
        operation.needs().into_iter().try_for_each(|need| self.caller.authorize(need, &self.vault))
    }

    /// Fails unless the caller may make `changes` to notes that its command has not named, such as its memory.
    pub fn authorize_unnamed(&self, changes: &[Change]) -> Result<()> {
        let Caller::Agent(agent) = &self.caller else { return Ok(()) };
        changes.iter().flat_map(Change::ids).try_for_each(|id| agent.authorize_unnamed(id))
    }

    /// Whether the caller may be shown the text of a note that it has not named.
    pub fn may_read(&self, id: &NoteId) -> bool {
        self.caller.may_read(id)
    }

    /// The vault itself, for what only the owner does and no server offers, such as answering a held change.
    pub fn as_owner(&self) -> Result<&Vault> {
        self.caller.authorize(Act::Administer.on(ActTarget::Store), &self.vault).map(|()| &self.vault)
    }
}
