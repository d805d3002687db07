//! The [`Vault`] type and its plain reads.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use soulfs_vfs::{Error, ErrorCode, Glob, Result, decode_text};

use crate::serving::Visible;
use crate::storage::{Entry, Scope, Snapshot, Storage, everything};
use crate::{Capabilities, NoteId, Revision, VaultName, Warnings, id};

/// What to do with files that were edited, added or deleted by hand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutsideEdits {
    /// Commit each as a batch by the actor `outside`, unless it looks like damage.
    #[default]
    Adopt,
    /// Hold each until the owner accepts or discards it.
    Hold,
}

/// The settings of a [`Vault`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VaultOptions {
    /// The vault that every soul inherits; `shared` by default.
    pub doctrine: VaultName,
    /// What to do with outside changes.
    pub outside_edits: OutsideEdits,
    /// Where warnings go.
    pub warnings: Warnings,
}

impl Default for VaultOptions {
    fn default() -> Self {
        Self {
            doctrine: VaultName::new("shared").expect("`shared` is a valid vault name"),
            outside_edits: OutsideEdits::default(),
            warnings: Warnings::default(),
        }
    }
}

/// A note's revision and size.
#[derive(Clone, Debug, PartialEq, Eq)]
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
#[derive(Clone, Debug, PartialEq, Eq)]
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

/// Every operation on the notes of one store, and every rule about them. Cheap to clone.
#[derive(Clone)]
pub struct Vault {
    pub(crate) storage: Arc<dyn Storage>,
    pub(crate) options: VaultOptions,
    pub(crate) visible: Option<Visible>,
    /// Outweighs every setting.
    pub(crate) forced_outside_edits: Option<OutsideEdits>,
}

impl Vault {
    /// Puts the rules in front of `storage`.
    pub fn new(storage: Arc<dyn Storage>, options: VaultOptions) -> Self {
        Self { storage, options, visible: None, forced_outside_edits: None }
    }

    /// What the store can do.
    pub fn capabilities(&self) -> Capabilities {
        self.storage.capabilities()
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
        Ok(self.storage.snapshot()?.vaults()?.into_iter().filter(|vault| self.is_visible(vault)).collect())
    }

    /// Makes an empty vault, unless it exists. A write never does, so that a mistyped name fails.
    pub fn create_vault(&self, vault: &VaultName) -> Result<()> {
        if self.storage.snapshot()?.has_vault(vault)? { Ok(()) } else { self.storage.create_vault(vault) }
    }

    /// The notes of a vault, sorted bytewise by path.
    ///
    /// `filter` is empty for all of them, a glob if it has a star, and otherwise a folder or the start of a path.
    pub fn list(&self, vault: &VaultName, filter: &str) -> Result<Vec<NoteStat>> {
        let folder = filter.strip_suffix('/');
        if !filter.is_empty() {
            id::check_pattern(vault, folder.unwrap_or(filter))?;
        }
        let glob = match folder {
            _ if !filter.contains('*') => None,
            Some(folder) => Some(Glob::new(&format!("{folder}/**"))?),
            None => Some(Glob::new(filter)?),
        };
        let snapshot = self.fresh_snapshot(vault, &Scope::all())?;
        let entries = match glob {
            Some(glob) => snapshot.list(vault, &glob)?,
            None => in_folder_or_starting_with(&*snapshot, vault, filter)?,
        };
        entries.into_iter().map(|entry| note_stat(vault, entry)).collect()
    }

    /// A note's revision and size.
    pub fn stat(&self, id: &NoteId) -> Result<NoteStat> {
        let snapshot = self.fresh_snapshot(id.vault(), &Scope::paths([id.path()]))?;
        let entry = snapshot.stat(id.vault(), id.path())?;
        note_stat(id.vault(), entry.ok_or_else(|| note_not_found(&*snapshot, id))?)
    }

    /// A note's current bytes.
    pub fn read(&self, id: &NoteId) -> Result<Note> {
        match self.storage.read_unchanged(id.vault(), id.path())? {
            Some(content) => Ok(Note { id: id.clone(), revision: content.revision, bytes: content.bytes.into_owned() }),
            None => read_note(&*self.fresh_snapshot(id.vault(), &Scope::paths([id.path()]))?, id),
        }
    }

    /// Hands each note of a vault to `visit`, in order of path and all from one snapshot.
    pub fn for_each_note(&self, vault: &VaultName, mut visit: impl FnMut(Note) -> Result<()>) -> Result<()> {
        let snapshot = self.fresh_snapshot(vault, &Scope::all())?;
        for entry in snapshot.list(vault, &everything())? {
            visit(read_note(&*snapshot, &vault.note(&entry.path)?)?)?;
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
        let hint = match &self.vaults()?[..] {
            [] => create,
            vaults => format!("the vaults are {}; {create}", some_of(vaults)),
        };
        Err(Error::new(ErrorCode::VaultNotFound, format!("there is no vault named {vault}"), hint))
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

pub(crate) fn read_note(snapshot: &dyn Snapshot, id: &NoteId) -> Result<Note> {
    let content = snapshot.read(id.vault(), id.path())?.ok_or_else(|| note_not_found(snapshot, id))?;
    Ok(Note { id: id.clone(), revision: content.revision, bytes: content.bytes.into_owned() })
}

pub(crate) fn note_not_found(snapshot: &dyn Snapshot, id: &NoteId) -> Error {
    let hint = match snapshot.find_folded(id.vault(), id.path(), &|_| false) {
        Ok(Some(stored)) => format!("ids are exact; did you mean {}?", id.vault().url(&stored)),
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
