//! Listing, reading and writing notes and vaults.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vault::messages::{BatchBody, Delivery, Done, Message, ReadNote, RehearseBatch, WriteBatch};
use soulfs_vault::{Capabilities, NoteId, NoteStat, Vault, VaultName};
use soulfs_vfs::Result;

use crate::act::{Act, Need};
use crate::caller::Caller;
use crate::layer::{FromOperation, Layer, Operation};

/// The length of a page, unless another is asked for.
pub(crate) const PAGE: usize = 100;

pub(crate) fn all<T: FromOperation>() -> Vec<T> {
    vec![
        T::of::<DescribeStore>(),
        T::of::<ListVaults>(),
        T::of::<CreateVault>(),
        T::of::<FindVault>(),
        T::of::<ListNotes>(),
        T::of::<ListFolder>(),
        T::of::<ReadNote>(),
        T::of::<StatNote>(),
        T::of::<FindSpelling>(),
        T::of::<WriteBatch>(),
        T::of::<RehearseBatch>(),
    ]
}

/// The doctrine vault, and what the store can do.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DescribeStore {}

impl Message for DescribeStore {
    type Answer = StoreTraits;
    const ROUTE: &'static str = "store";
    const DELIVERY: Delivery = Delivery::Cached;
}

impl Operation for DescribeStore {
    const ACT: Act = Act::Look;

    fn needs(&self) -> Vec<Need<'_>> {
        Vec::new()
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        let token = match layer.caller {
            Caller::Token { name, .. } => name.to_owned(),
            _ => String::new(),
        };
        Ok(StoreTraits { doctrine: layer.vault.doctrine().clone(), capabilities: layer.vault.capabilities(), token })
    }
}

/// What a client must know of a store.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StoreTraits {
    /// The vault that every soul inherits.
    pub doctrine: VaultName,
    /// What the store can do.
    #[schemars(with = "BTreeMap<String, bool>")]
    pub capabilities: Capabilities,
    /// The name of the token that asked.
    pub token: String,
}

/// The vaults that the token may read.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListVaults {}

impl Message for ListVaults {
    type Answer = Vaults;
    const ROUTE: &'static str = "vaults";
    const DELIVERY: Delivery = Delivery::Cached;
}

impl Operation for ListVaults {
    const ACT: Act = Act::Look;

    fn needs(&self) -> Vec<Need<'_>> {
        Vec::new()
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        Ok(Vaults { vaults: layer.vault.vaults()? })
    }

    fn filter(answer: &mut Vaults, caller: &Caller<'_>) {
        if let Caller::Agent(agent) = caller {
            answer.vaults.retain(|vault| agent.has_vault(vault));
        }
    }
}

/// Some vaults.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Vaults {
    /// Sorted.
    pub vaults: Vec<VaultName>,
}

/// Make a vault, unless it exists.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CreateVault {
    /// The vault.
    pub vault: VaultName,
}

impl Message for CreateVault {
    type Answer = ExistingVault;
    const ROUTE: &'static str = "vaults";
    const DELIVERY: Delivery = Delivery::Repeatable;
}

impl Operation for CreateVault {
    const ACT: Act = Act::Write;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.vault)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        layer.vault.create_vault(&self.vault).map(|()| ExistingVault { vault: self.vault })
    }
}

/// Whether a vault exists.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FindVault {
    /// The vault.
    pub vault: VaultName,
}

impl Message for FindVault {
    type Answer = ExistingVault;
    const ROUTE: &'static str = "vault";
    const DELIVERY: Delivery = Delivery::Cached;
}

impl Operation for FindVault {
    const ACT: Act = Act::Look;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.vault)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        layer.vault.check_vault(&self.vault).map(|()| ExistingVault { vault: self.vault })
    }
}

/// A vault that exists.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ExistingVault {
    /// Its name.
    pub vault: VaultName,
}

/// List notes, all from one snapshot.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListNotes {
    /// The vault.
    pub vault: VaultName,
    /// A folder, the start of a path, or a glob.
    #[serde(default)]
    pub filter: String,
}

impl Message for ListNotes {
    type Answer = Notes;
    const ROUTE: &'static str = "notes";
    const DELIVERY: Delivery = Delivery::Cached;
}

impl Operation for ListNotes {
    const ACT: Act = Act::List;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.vault)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        Ok(Notes { notes: layer.vault.list(&self.vault, &self.filter)?, unlisted: 0 })
    }

    fn filter(answer: &mut Notes, caller: &Caller<'_>) {
        answer.unlisted = answer.notes.extract_if(.., |note| !caller.may_know_of(&note.id)).count();
    }
}

/// A listing.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Notes {
    /// Sorted bytewise by path.
    pub notes: Vec<NoteStat>,
    /// How many more the policy keeps from the agent that asked, if any.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unlisted: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// A page of the names in one folder.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListFolder {
    /// The vault.
    pub vault: VaultName,
    /// A folder, ending in `/`; the vault's top unless given.
    #[serde(default)]
    pub path: String,
    /// The last name of the page before.
    #[serde(default)]
    pub after: String,
    /// The length of the page; 100 by default.
    #[schemars(range(min = 1, max = 1000))]
    pub count: Option<usize>,
}

impl Message for ListFolder {
    type Answer = Names;
    const ROUTE: &'static str = "folder";
    const DELIVERY: Delivery = Delivery::Cached;
}

impl Operation for ListFolder {
    const ACT: Act = Act::Review;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.vault)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        Ok(Names { names: layer.vault.folder(&self.vault, &self.path, &self.after, self.count.unwrap_or(PAGE))? })
    }
}

/// A page of names.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Names {
    /// Committed names, sorted bytewise. A folder's ends in `/`.
    pub names: Vec<String>,
}

impl Operation for ReadNote {
    const ACT: Act = Act::Read;

    fn needs(&self) -> Vec<Need<'_>> {
        let act = if self.rev.is_some() { Act::Recall } else { Self::ACT };
        vec![act.on(&self.id)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        match &self.rev {
            Some(revision) => layer.vault.read_revision(&self.id, revision),
            None => layer.vault.read(&self.id),
        }
    }
}

/// A note's revision and size.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StatNote {
    /// The note.
    pub id: NoteId,
}

impl Message for StatNote {
    type Answer = NoteStat;
    const ROUTE: &'static str = "stat";
    const DELIVERY: Delivery = Delivery::Cached;
}

impl Operation for StatNote {
    const ACT: Act = Act::Look;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.id)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        layer.vault.stat(&self.id)
    }
}

/// A note at or below a name, in any case.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FindSpelling {
    /// The vault.
    pub vault: VaultName,
    /// A note's or a folder's path.
    #[schemars(example = &"memory.md")]
    pub name: String,
}

impl Message for FindSpelling {
    type Answer = Spelling;
    const ROUTE: &'static str = "spelling";
    const DELIVERY: Delivery = Delivery::Cached;
}

impl Operation for FindSpelling {
    const ACT: Act = Act::Review;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.vault)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        Ok(Spelling { path: layer.vault.stored_spelling(&self.vault, &self.name)? })
    }
}

/// How a name is stored.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Spelling {
    /// The note's path, if there is one.
    pub path: Option<String>,
}

impl Layer<'_> {
    /// An agent never stores a credential, and a server's client only if it says that the owner means to.
    fn vault_for(&self, body: &BatchBody) -> Vault {
        self.vault.clone().refusing_credentials(match self.caller {
            Caller::Tool { .. } | Caller::Agent(_) => true,
            Caller::Token { .. } => !body.allow_secrets,
            Caller::Owner | Caller::MaybeAgent(_) => false,
        })
    }
}

impl Operation for WriteBatch {
    const ACT: Act = Act::Batch;

    fn needs(&self) -> Vec<Need<'_>> {
        Need::of_changes(&self.body.changes)
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        let vault = layer.vault_for(&self.body);
        let (request, changes) = self.body.split();
        vault.write_batch(&layer.caller.sign(request)?, &changes)
    }
}

impl Operation for RehearseBatch {
    const ACT: Act = Act::Batch;

    fn needs(&self) -> Vec<Need<'_>> {
        Need::of_changes(&self.body.changes)
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        let vault = layer.vault_for(&self.body);
        let (request, changes) = self.body.split();
        vault.rehearse_batch(&layer.caller.sign(request)?, &changes).map(|()| Done { ok: true })
    }
}
