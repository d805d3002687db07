//! The [`Vault`] type and its plain reads.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vfs::{Error, ErrorCode, Glob, Result, decode_text};

use crate::json::Bytes;
use crate::remote::Remote;
use crate::storage::{Entry, Scope, Snapshot, Storage, Writer, everything};
use crate::{Capabilities, Capability, NoteId, OutsideEdits, RemovedVault, Revision, VaultName, VaultOptions, id};

/// A note's revision and size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NoteStat {
    /// The note.
    pub id: NoteId,
    /// The SHA-256 of its bytes.
    pub revision: Revision,
    /// Its length in bytes.
    pub size: u64,
}

/// A note with its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "NoteFields", try_from = "NoteFields")]
#[non_exhaustive]
pub struct Note {
    /// The note.
    pub id: NoteId,
    /// The SHA-256 of its bytes.
    pub revision: Revision,
    /// The bytes, exactly as they were stored.
    pub bytes: Vec<u8>,
}

impl Note {
    /// The note as text, or `not_text`.
    pub fn text(&self) -> Result<Cow<'_, str>> {
        decode_text(&self.bytes).map_err(|error| error.about(&self.id))
    }
}

/// A note as JSON.
#[derive(Serialize, Deserialize, JsonSchema)]
struct NoteFields {
    #[serde(flatten)]
    stat: NoteStat,
    #[serde(flatten)]
    bytes: Bytes,
}

impl From<Note> for NoteFields {
    fn from(Note { id, revision, bytes }: Note) -> Self {
        Self { stat: NoteStat { id, revision, size: bytes.len() as u64 }, bytes: bytes.into() }
    }
}

impl TryFrom<NoteFields> for Note {
    type Error = &'static str;

    fn try_from(NoteFields { stat, bytes }: NoteFields) -> Result<Self, Self::Error> {
        let bytes = bytes.decode().ok().filter(|bytes| Revision::of(bytes) == stat.revision);
        Ok(Self { id: stat.id, revision: stat.revision, bytes: bytes.ok_or("the bytes do not have their revision")? })
    }
}

/// Says which vaults a caller may know of.
type Visible = Arc<dyn Fn(&VaultName) -> bool + Send + Sync>;

/// Every operation on the notes of one store, and every rule about them. Cheap to clone.
#[derive(Clone)]
pub struct Vault {
    pub(crate) storage: Arc<dyn Storage>,
    pub(crate) options: VaultOptions,
    pub(crate) visible: Option<Visible>,
    /// The name of the token that is recorded with a write whose request has none.
    pub(crate) token: Option<String>,
    /// Outweighs every setting.
    pub(crate) forced_outside_edits: Option<OutsideEdits>,
    /// Whether a write that adds a credential fails, and is not just warned of.
    pub(crate) refuses_credentials: bool,
    /// Whether the removed vaults exist, under the names that the store keeps them by.
    pub(crate) sees_removed: bool,
}

impl Vault {
    /// Puts the rules in front of `storage`.
    pub fn new(storage: Arc<dyn Storage>, options: VaultOptions) -> Self {
        Self {
            storage,
            options,
            visible: None,
            token: None,
            forced_outside_edits: None,
            refuses_credentials: false,
            sees_removed: false,
        }
    }

    /// What the store can do.
    pub fn capabilities(&self) -> Capabilities {
        self.storage.capabilities()
    }

    /// The server that decides in place of this `Vault`, if the store is a remote one.
    #[doc(hidden)]
    pub fn remote(&self) -> Option<Arc<dyn Remote>> {
        self.storage.remote()
    }

    /// The vault that every soul inherits.
    pub fn doctrine(&self) -> &VaultName {
        &self.latest_options().doctrine
    }

    pub(crate) fn outside_edits(&self) -> OutsideEdits {
        self.forced_outside_edits.unwrap_or(self.latest_options().outside_edits)
    }

    fn latest_options(&self) -> &VaultOptions {
        self.storage.latest_options().unwrap_or(&self.options)
    }

    /// Every vault, sorted.
    pub fn vaults(&self) -> Result<Vec<VaultName>> {
        self.vaults_in(&*self.storage.snapshot()?)
    }

    /// [`vaults`](Self::vaults), in a snapshot that the caller has.
    #[doc(hidden)]
    pub fn vaults_in(&self, snapshot: &dyn Snapshot) -> Result<Vec<VaultName>> {
        Ok(snapshot.vaults()?.into_iter().filter(|vault| self.is_visible(vault)).collect())
    }

    /// Makes an empty vault, unless it exists. A write never does, so that a mistyped name fails.
    pub fn create_vault(&self, vault: &VaultName) -> Result<()> {
        if RemovedVault::stored_as(vault).is_some() {
            let message = format!("{vault} is named as a removed vault is");
            let hint = "choose another name; before a move to a server, restore or purge the removed vaults";
            return Err(Error::new(ErrorCode::InvalidNoteId, message, hint).with("cause", "vault_name"));
        }
        if self.storage.snapshot()?.has_vault(vault)? { Ok(()) } else { self.storage.create_vault(vault) }
    }

    /// The notes of a vault, sorted bytewise by path.
    ///
    /// `filter` is empty for all of them, a glob if it has a star, and otherwise a folder or the start of a path.
    pub fn list(&self, vault: &VaultName, filter: &str) -> Result<Vec<NoteStat>> {
        // A bad filter is refused before the vault is looked at.
        glob_of(vault, filter)?;
        Self::list_in(&*self.fresh_snapshot(vault, &Scope::all())?, vault, filter)
    }

    /// [`list`](Self::list), in a snapshot that the caller has.
    #[doc(hidden)]
    pub fn list_in(snapshot: &dyn Snapshot, vault: &VaultName, filter: &str) -> Result<Vec<NoteStat>> {
        let entries = match glob_of(vault, filter)? {
            Some(glob) => snapshot.list(vault, &glob)?,
            None => in_folder_or_starting_with(snapshot, vault, filter)?,
        };
        entries.into_iter().map(|entry| note_stat(vault, entry)).collect()
    }

    /// [`read`](Self::read), in a snapshot that the caller has.
    #[doc(hidden)]
    pub fn read_in(snapshot: &dyn Snapshot, id: &NoteId) -> Result<Note> {
        let content = snapshot.read(id.vault(), id.path())?.ok_or_else(|| note_not_found(snapshot, id))?;
        Ok(Note { id: id.clone(), revision: content.revision, bytes: content.bytes.into_owned() })
    }

    /// Keeps writers out of a vault whose snapshots would otherwise show their changes, until the result is dropped.
    #[doc(hidden)]
    pub fn hold_still(&self, vault: &VaultName) -> Result<Option<Box<dyn Writer>>> {
        if self.capabilities().has(Capability::AtomicBatch) {
            return Ok(None);
        }
        match self.lock(vault) {
            // Where no lock can be had, as on some network volumes, no writer has one either.
            Err(error) if matches!(error.code(), ErrorCode::ReadOnly | ErrorCode::IoError) => Ok(None),
            locked => locked.map(Some),
        }
    }

    /// A note's revision and size.
    pub fn stat(&self, id: &NoteId) -> Result<NoteStat> {
        let snapshot = self.fresh_snapshot(id.vault(), &Scope::paths([id.path()]))?;
        let entry = snapshot.stat(id.vault(), id.path())?;
        note_stat(id.vault(), entry.ok_or_else(|| note_not_found(&*snapshot, id))?)
    }

    /// A note's current bytes.
    pub fn read(&self, id: &NoteId) -> Result<Note> {
        self.look_at_attached(id.vault());
        match self.storage.read_unchanged(id.vault(), id.path())? {
            Some(content) => Ok(Note { id: id.clone(), revision: content.revision, bytes: content.bytes.into_owned() }),
            None => Self::read_in(&*self.fresh_snapshot(id.vault(), &Scope::paths([id.path()]))?, id),
        }
    }

    /// Hands each note of a vault to `visit`, in order of path and all from one snapshot.
    pub fn for_each_note(&self, vault: &VaultName, mut visit: impl FnMut(Note) -> Result<()>) -> Result<()> {
        let snapshot = self.fresh_snapshot(vault, &Scope::all())?;
        for entry in snapshot.list(vault, &everything())? {
            visit(Self::read_in(&*snapshot, &vault.note(&entry.path)?)?)?;
        }
        Ok(())
    }

    /// A snapshot of an existing vault, taken once the outside changes in `scope` have been dealt with.
    pub(crate) fn fresh_snapshot(&self, vault: &VaultName, scope: &Scope) -> Result<Box<dyn Snapshot>> {
        self.refresh(vault, scope)?;
        self.snapshot_of(vault)
    }

    /// A snapshot in which `vault` exists.
    #[doc(hidden)]
    pub fn snapshot_of(&self, vault: &VaultName) -> Result<Box<dyn Snapshot>> {
        let snapshot = self.storage.snapshot()?;
        if self.is_visible(vault) && snapshot.has_vault(vault)? {
            return Ok(snapshot);
        }
        drop(snapshot);
        let create = format!("`soulfs init {vault}` makes a soul and `soulfs import DIR {vault}` a plain vault");
        let removed =
            if self.is_visible(vault) && self.remote().is_none() { self.removed_vaults()? } else { Vec::new() };
        let is_removed = removed.iter().any(|removed| removed.name == *vault);
        let hint = match &self.vaults()?[..] {
            _ if is_removed => format!("it has been removed; `soulfs vault restore {vault}` brings it back"),
            [] => create,
            vaults => format!("the vaults are {}; {create}", some_of(vaults)),
        };
        Err(Error::new(ErrorCode::VaultNotFound, format!("there is no vault named {vault}"), hint))
    }
}

/// Checks a listing's filter, and gives its glob if it has a star.
fn glob_of(vault: &VaultName, filter: &str) -> Result<Option<Glob>> {
    let folder = filter.strip_suffix('/');
    if !filter.is_empty() {
        id::check_pattern(vault, folder.unwrap_or(filter))?;
    }
    match folder {
        _ if !filter.contains('*') => Ok(None),
        Some(folder) => Glob::new(&format!("{folder}/**")).map(Some),
        None => Glob::new(filter).map(Some),
    }
}

fn in_folder_or_starting_with(snapshot: &dyn Snapshot, vault: &VaultName, prefix: &str) -> Result<Vec<Entry>> {
    // A prefix too long to make this glob is too long to be a folder with a note in it.
    if !prefix.is_empty()
        && let Ok(below) = Glob::new(&format!("{}/**", prefix.trim_end_matches('/')))
    {
        let entries = snapshot.list(vault, &below)?;
        if !entries.is_empty() {
            return Ok(entries);
        }
    }
    let mut entries = snapshot.list(vault, &everything())?;
    entries.retain(|entry| entry.path.starts_with(prefix));
    Ok(entries)
}

fn note_stat(vault: &VaultName, entry: Entry) -> Result<NoteStat> {
    Ok(NoteStat { id: vault.note(&entry.path)?, revision: entry.revision, size: entry.size })
}

/// How the note or folder `path` is really spelled. It names no note within a folder, which the caller may not know of.
pub(crate) fn stored_spelling(snapshot: &dyn Snapshot, vault: &VaultName, path: &str) -> Result<Option<String>> {
    let note = snapshot.find_folded(vault, path, &|_| false)?;
    Ok(note.map(|note| note.split('/').take(path.split('/').count()).collect::<Vec<_>>().join("/")))
}

pub(crate) fn note_not_found(snapshot: &dyn Snapshot, id: &NoteId) -> Error {
    let hint = match stored_spelling(snapshot, id.vault(), id.path()) {
        Ok(Some(stored)) if stored != id.path() => format!("ids are exact; did you mean {}?", id.vault().url(&stored)),
        _ => format!("`soulfs ls soul://{}` lists the notes", id.vault()),
    };
    Error::new(ErrorCode::NoteNotFound, format!("there is no note {id}"), hint).with("id", id.to_string())
}

/// The first few items, for a message that must stay short.
pub(crate) fn some_of(items: &[impl fmt::Display]) -> String {
    const SHOWN: usize = 10;
    let list = items.iter().take(SHOWN).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if items.len() > SHOWN { format!("{list} and {} more", items.len() - SHOWN) } else { list }
}
