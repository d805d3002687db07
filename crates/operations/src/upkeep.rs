//! What only the owner does to a store as a whole: erasing a text, and renaming or removing a vault.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vault::messages::{Delivery, Message, RequestBody};
use soulfs_vault::replica::RedactionNotice;
use soulfs_vault::{NoteId, RemovedVault, Request, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::act::{Act, ActTarget, Need};
use crate::agent::denied;
use crate::caller::Caller;
use crate::layer::{FromOperation, Layer, Operation};

pub(crate) fn all<T: FromOperation>() -> Vec<T> {
    vec![T::of::<Redact>(), T::of::<AlterVault>(), T::of::<ListRemovedVaults>()]
}

/// Does the work of these operations, which reaches all of a home and not just its vaults.
pub trait Keeper {
    /// Performs [`Redact`].
    fn redact(&self, request: &Request, body: &RedactBody) -> Result<Redaction>;

    /// The notice of each redaction that the machines which sync with this one must repeat.
    fn redactions(&self) -> Result<Vec<RedactionNotice>>;

    /// Erases what another machine has, and keeps the notice for the others.
    fn repeat_redaction(&self, request: &Request, notice: &RedactionNotice) -> Result<()>;

    /// Performs [`AlterVault`].
    fn alter_vault(&self, request: &Request, body: &AlterationBody) -> Result<Altered>;
}

impl Layer<'_> {
    /// No approval lets an agent do these, since none of them can be undone.
    pub(crate) fn keeper(&self) -> Result<&dyn Keeper> {
        if matches!(self.caller, Caller::Agent(_) | Caller::Tool { .. }) {
            return Err(denied("only the owner may do this, in a terminal of their own".to_owned()));
        }
        self.keeper.ok_or_else(|| Error::new(ErrorCode::Unsupported, "this needs the whole home", "open it as a door"))
    }

    fn signed(&self, actor: Option<String>) -> Result<Request> {
        self.caller.sign(RequestBody { actor, ..RequestBody::default() })
    }
}

/// What to erase. It has either a text or an id.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
#[schemars(example = serde_json::json!({ "text": "the old door code is 4711", "dry_run": true }))]
pub struct RedactBody {
    /// A text, wherever it occurs.
    pub text: Option<String>,
    /// A note, in every revision.
    pub id: Option<NoteId>,
    /// Only say where it occurs.
    #[serde(default)]
    pub dry_run: bool,
    /// Who writes the markers into the notes; the token's name if left out.
    pub actor: Option<String>,
}

/// Erase a text or a note from all that the store and its home keep. It can be repeated.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Redact {
    /// What to erase.
    pub body: RedactBody,
}

/// Where a text was found. Nothing in this repeats it.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Redaction {
    /// Each place that held it, in words.
    pub places: Vec<String>,
    /// Each place that may still hold it, and why.
    pub unreached: Vec<String>,
    /// Whether an earlier redaction was cut short, so that there is work even with no place left.
    pub is_unfinished: bool,
}

impl Message for Redact {
    type Answer = Redaction;
    const ROUTE: &'static str = "redactions";
    const DELIVERY: Delivery = Delivery::Repeatable;
}

impl Operation for Redact {
    const ACT: Act = Act::Administer;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(ActTarget::Store)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        layer.keeper()?.redact(&layer.signed(self.body.actor.clone())?, &self.body)
    }
}

/// What to do to a vault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Alteration {
    /// Give it the name `to`, with its history.
    Rename,
    /// Hide it from every caller.
    Remove,
    /// Bring back the last one of this name that was removed.
    Restore,
    /// Delete the removed ones of this name for good.
    Purge,
}

/// An alteration of one vault.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
#[schemars(example = serde_json::json!({ "action": "rename", "vault": "ada", "to": "kit", "dry_run": true }))]
pub struct AlterationBody {
    /// What to do.
    pub action: Alteration,
    /// The vault.
    pub vault: VaultName,
    /// Its new name, for `rename`.
    pub to: Option<VaultName>,
    /// Fail as it would, and change nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// Who mends the ids in notes; the token's name if left out.
    pub actor: Option<String>,
}

/// Rename, remove, restore or purge a vault.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AlterVault {
    /// The alteration.
    pub body: AlterationBody,
}

/// An altered vault.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Altered {
    /// How many notes it has.
    pub notes: u64,
    /// The notes, in any vault, in which a rename has put the new name.
    pub mended: Vec<NoteId>,
}

impl Message for AlterVault {
    type Answer = Altered;
    const ROUTE: &'static str = "vault-alterations";
    const DELIVERY: Delivery = Delivery::Repeatable;
}

impl Operation for AlterVault {
    const ACT: Act = Act::Administer;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(ActTarget::Store)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        layer.keeper()?.alter_vault(&layer.signed(self.body.actor.clone())?, &self.body)
    }
}

/// The vaults that have been removed and not purged.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListRemovedVaults {}

/// Some removed vaults.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RemovedVaults {
    /// The last to be removed comes last.
    pub removed: Vec<RemovedVault>,
}

impl Message for ListRemovedVaults {
    type Answer = RemovedVaults;
    const ROUTE: &'static str = "removed-vaults";
    const DELIVERY: Delivery = Delivery::Fresh;
}

impl Operation for ListRemovedVaults {
    const ACT: Act = Act::Administer;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(ActTarget::Store)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        layer.keeper()?;
        match layer.vault.remote() {
            Some(remote) => remote.send(&self),
            None => Ok(RemovedVaults { removed: layer.vault.removed_vaults()? }),
        }
    }
}
