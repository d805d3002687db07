//! An identity: the notes that an agent starts with, all read from one snapshot.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vfs::{Encoding, Error, ErrorCode, Glob, Result};

use crate::conflicts::conflicts_in;
use crate::json;
use crate::remote::{Delivery, Message};
use crate::soul::{DOCTRINE_NOTE, LoadRules, MEMORY_NOTE};
use crate::storage::{Remote, Scope, Snapshot};
use crate::vault::some_of;
use crate::{NoteId, ProjectName, Revision, Vault, VaultName};

/// How often to look again when what loads keeps changing under a load.
const ATTEMPTS: usize = 8;

/// Which identity to load.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct IdentityRequest {
    /// The soul; may be left out when the store holds only one.
    pub soul: Option<VaultName>,
    /// Also loads `harness/NAME.md`, from the doctrine vault and from the soul.
    pub harness: Option<String>,
    /// Loads this preset in place of the soul's `load`.
    pub preset: Option<String>,
    /// Also loads this project's memory.
    pub project: Option<ProjectName>,
}

impl IdentityRequest {
    /// Asks for what `soul` loads with no harness and no preset.
    #[doc(hidden)]
    pub fn of_soul(soul: VaultName) -> Self {
        Self { soul: Some(soul), ..Self::default() }
    }
}

impl Message for IdentityRequest {
    type Answer = Identity;
    const ROUTE: &'static str = "identity";
    const DELIVERY: Delivery = Delivery::Cached;

    fn is_answered_by(&self, identity: &Identity) -> bool {
        identity.documents.iter().all(Document::has_its_revision)
    }
}

/// One loaded note.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Document {
    /// The note.
    pub id: NoteId,
    /// Its revision.
    pub revision: Revision,
    /// Its whole text.
    pub text: String,
}

impl Document {
    /// Its text is decoded, and its revision is that of the bytes as stored.
    fn has_its_revision(&self) -> bool {
        let encodings = [Encoding::Utf8, Encoding::Utf8Bom, Encoding::Utf16Le, Encoding::Utf16Be];
        encodings.iter().any(|encoding| Revision::of(&encoding.encode(&self.text)) == self.revision)
    }
}

/// A listed note that did not load.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Omission {
    /// The id as it was listed, which may not be a valid one.
    pub id: String,
    /// `note_not_found`, `not_text`, or `denied` if the policy keeps it from the agent.
    #[serde(with = "json::error_code")]
    #[schemars(with = "String")]
    pub cause: ErrorCode,
}

impl std::fmt::Display for Omission {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let why = match self.cause {
            ErrorCode::NotText => "not text",
            ErrorCode::Denied => "left out: the policy denies it to you",
            ErrorCode::BackendUnavailable => "this machine has no copy of it",
            _ => "missing",
        };
        write!(f, "{} ({why})", self.id)
    }
}

/// The notes that an agent starts with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Identity {
    /// The soul's identity note.
    pub note: NoteId,
    /// The harness that was asked for.
    pub harness: Option<String>,
    /// The preset that was asked for.
    pub preset: Option<String>,
    /// The project that was asked for.
    pub project: Option<ProjectName>,
    /// Every preset that the soul has.
    pub presets: Vec<String>,
    /// The ids and globs that load, in order.
    pub patterns: Vec<String>,
    /// The notes, in load order, each once.
    pub documents: Vec<Document>,
    /// Listed notes that are missing, not text, or left out.
    pub omissions: Vec<Omission>,
    /// Ids, among those that load, whose files have outside changes that are not part of this identity.
    pub held: Vec<String>,
    /// Ids, in the soul's vault and the doctrine, of the notes in which a sync has met a clash that nobody has settled.
    #[serde(default)]
    pub conflicts: Vec<String>,
    /// Every vault in the store.
    pub vaults: Vec<VaultName>,
    /// How old this copy is, if it came from a cache because its server was out of reach.
    #[serde(skip)]
    pub offline_age: Option<Duration>,
    /// Every spelling of the old roots of the server that it came from, if it did.
    #[doc(hidden)]
    pub old_roots: Option<Vec<String>>,
}

impl Identity {
    /// What loads this identity again.
    #[doc(hidden)]
    pub fn request(&self) -> IdentityRequest {
        let Self { harness, preset, project, .. } = self;
        let soul = Some(self.note.vault().clone());
        IdentityRequest { soul, harness: harness.clone(), preset: preset.clone(), project: project.clone() }
    }

    /// Makes it what would have loaded with no project.
    #[doc(hidden)]
    pub fn leave_project(&mut self) {
        let Some(project) = self.project.take() else { return };
        let folder = self.note.vault().url(&project.folder());
        self.documents.retain(|document| !document.id.to_string().starts_with(&folder));
        self.patterns.retain(|pattern| !pattern.starts_with(&folder));
        self.omissions.retain(|omission| !omission.id.starts_with(&folder));
        self.held.retain(|id| !id.starts_with(&folder));
    }

    /// Names the memory of `project` among the omissions, since there is no copy of it while the store is out of reach.
    fn lack_memory_of(&mut self, project: &ProjectName) {
        let id = self.note.vault().url(&format!("{}{MEMORY_NOTE}", project.folder()));
        self.omissions.push(Omission { id, cause: ErrorCode::BackendUnavailable });
    }

    /// Takes out the notes whose ids are denied, and names them among the omissions.
    #[doc(hidden)]
    pub fn leave_out(&mut self, is_denied: impl Fn(&str) -> bool) {
        let denied = self.documents.extract_if(.., |document| is_denied(&document.id.to_string()));
        self.omissions
            .extend(denied.map(|document| Omission { id: document.id.to_string(), cause: ErrorCode::Denied }));
        self.held.retain(|id| !is_denied(id));
        self.conflicts.retain(|id| !is_denied(id));
    }

    /// The memory note as this soul spells it, unless neither this identity nor the soul's own `load` would load it.
    #[doc(hidden)]
    pub fn memory_note(&self) -> Option<String> {
        let vault = self.note.vault();
        let is_memory = |path: &str| path.eq_ignore_ascii_case(MEMORY_NOTE);
        let mut loaded = self.documents.iter().map(|document| &document.id);
        if let Some(id) = loaded.find(|id| id.vault() == vault && is_memory(id.path())) {
            return Some(id.to_string());
        }
        let listed_by = |glob: &Glob| match glob.as_str() {
            path if is_memory(path) => Some(vault.url(path)),
            _ => glob.matches(MEMORY_NOTE).then(|| vault.url(MEMORY_NOTE)),
        };
        let root = vault.url("");
        let mut patterns = self.patterns.iter().filter_map(|pattern| Glob::new(pattern.strip_prefix(&root)?).ok());
        patterns.find_map(|glob| listed_by(&glob)).or_else(|| {
            // What is saved under a preset is still there for the next ordinary start.
            self.preset.as_ref()?;
            let own = self.documents.iter().find(|document| document.id == self.note)?;
            match LoadRules::read(vault, own.id.path(), own.text.as_bytes()).ok()?.load {
                Some(load) => load.iter().find_map(listed_by),
                None => Some(vault.url(MEMORY_NOTE)),
            }
        })
    }
}

impl Vault {
    /// Loads an identity: the doctrine, the identity note, what that note lists, the project's memory, and the harness notes.
    ///
    /// It looks only at what loads, so its cost does not grow with the vault.
    pub fn load_identity(&self, request: &IdentityRequest) -> Result<Identity> {
        self.load(request, |snapshot| {
            let is_named = |vault: &VaultName| self.is_visible(vault) || vault == self.doctrine();
            Ok(snapshot.vaults()?.into_iter().filter(is_named).collect())
        })
    }

    /// [`load_identity`](Self::load_identity) for a caller that loads every soul, and so must not have the vaults
    /// listed for each. The identity's `vaults` is empty, unless a server has sent them.
    #[doc(hidden)]
    pub fn load_identity_without_vaults(&self, request: &IdentityRequest) -> Result<Identity> {
        self.load(request, |_| Ok(Vec::new()))
    }

    fn load(
        &self,
        request: &IdentityRequest,
        list_vaults: impl Fn(&dyn Snapshot) -> Result<Vec<VaultName>>,
    ) -> Result<Identity> {
        if let Some(remote) = self.remote() {
            return load_from(&*remote, request);
        }
        let soul = self.find_soul(request.soul.as_ref())?;
        let vaults = [self.doctrine(), &soul];
        let mut looked_at: Option<[Scope; 2]> = None;
        let mut held = Vec::new();
        for _ in 0..ATTEMPTS {
            let snapshot = self.storage.snapshot()?;
            // Front matter decides what to look at, and may itself have been edited by hand.
            let scopes = match self.plan_identity(&*snapshot, vaults, request) {
                Ok(plan) => {
                    let scopes = vaults.map(|vault| plan.scope(vault));
                    if looked_at.as_ref() != Some(&scopes) {
                        scopes
                    } else if let Some(identity) = self.gather(&*snapshot, plan, request)? {
                        let conflicts = self.clashed_notes(&*snapshot, vaults)?;
                        return Ok(Identity { held, conflicts, vaults: list_vaults(&*snapshot)?, ..identity });
                    } else {
                        continue;
                    }
                }
                Err(error) if looked_at.is_some() => return Err(error),
                Err(_) => {
                    let note = self.stored_identity_path(&*snapshot, &soul)?;
                    [Scope::paths([DOCTRINE_NOTE]), Scope::paths(note.as_deref())]
                }
            };
            drop(snapshot);
            held.clear();
            for (vault, scope) in vaults.into_iter().zip(&scopes) {
                held.extend(self.refresh_and_list_held(vault, scope)?);
            }
            looked_at = Some(scopes);
        }
        Err(Error::new(ErrorCode::Busy, format!("what {soul} loads kept changing during the load"), "try again"))
    }

    fn clashed_notes(&self, snapshot: &dyn Snapshot, vaults: [&VaultName; 2]) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for vault in vaults.into_iter().filter(|vault| self.is_visible(vault)) {
            ids.extend(conflicts_in(snapshot, vault)?.iter().map(|conflict| conflict.subject().to_string()));
        }
        ids.dedup();
        Ok(ids)
    }

    /// The soul that a name stands for, a guest's bare name included; with no name, the only soul.
    pub fn find_soul(&self, named: Option<&VaultName>) -> Result<VaultName> {
        let Some(named) = named else {
            return match &self.souls()?[..] {
                [only] => Ok(only.clone()),
                [] => Err(Error::new(ErrorCode::VaultNotFound, "the store holds no soul", "run `soulfs init NAME`")),
                souls => {
                    let message = format!("the store holds several souls: {}", some_of(souls));
                    Err(Error::new(ErrorCode::InvalidConfig, message, "choose one with --soul or SOULFS_SOUL"))
                }
            };
        };
        let found = self.identity_path(named);
        // A server does not say so of a vault outside a token's rights, and nor does its cache.
        let is_absent = |error: &Error| {
            error.code() == ErrorCode::VaultNotFound || self.vaults().is_ok_and(|all| !all.contains(named))
        };
        if found.as_ref().is_err_and(is_absent)
            && let Ok(guest) = VaultName::guest(named.as_str())
            && let Ok(Some(_)) = self.identity_path(&guest)
        {
            return Ok(guest);
        }
        found?.map(|_| named.clone()).ok_or_else(|| self.not_a_soul(named))
    }

    pub(crate) fn not_a_soul(&self, vault: &VaultName) -> Error {
        let (why, hint) = if vault == self.doctrine() {
            ("it is the doctrine vault, which every soul inherits", "choose a soul with --soul".to_owned())
        } else {
            ("it has no identity note", format!("`soulfs init {vault}` adds one"))
        };
        Error::new(ErrorCode::InvalidIdentity, format!("{vault} is not a soul: {why}"), hint)
    }
}

/// Away from its server, a soul still starts in a project for which there is no copy.
fn load_from(remote: &(dyn Remote + 'static), request: &IdentityRequest) -> Result<Identity> {
    let ask =
        |request| remote.send_noting_age(request).map(|(identity, offline_age)| Identity { offline_age, ..identity });
    let without_project = IdentityRequest { project: None, ..request.clone() };
    match (ask(request), &request.project) {
        (Err(error), Some(project)) if error.code() == ErrorCode::BackendUnavailable => {
            let mut identity = ask(&without_project).ok().filter(|copy| copy.offline_age.is_some()).ok_or(error)?;
            identity.lack_memory_of(project);
            Ok(identity)
        }
        (loaded, _) => loaded,
    }
}
