//! The clashes that a sync has met. Each is a small note, so it reaches every machine, and deleting it settles it.
//!
//! Such a note names the note that clashed only by a hash, since it may be read by an agent to which that one is denied.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vfs::Result;

use crate::remote::{Delivery, Message};
use crate::storage::{Snapshot, everything};
use crate::{NoteId, Revision, Vault, VaultName};

/// The folder of those notes, in each vault.
pub const CONFLICTS: &str = "_conflicts/";

/// What two machines did to one note meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ClashKind {
    /// They changed the same line.
    Line,
    /// One changed what the other deleted.
    Deleted,
    /// They gave it different names.
    Renamed,
    /// They gave one name to different notes, or to a note that cannot be merged.
    Name,
    /// Together, their changes would keep a soul from loading.
    Identity,
}

impl ClashKind {
    const ALL: [Self; 5] = [Self::Line, Self::Deleted, Self::Renamed, Self::Name, Self::Identity];

    fn word(self) -> &'static str {
        match self {
            Self::Line => "line",
            Self::Deleted => "deleted",
            Self::Renamed => "renamed",
            Self::Name => "name",
            Self::Identity => "identity",
        }
    }

    /// What happened, and what became of it.
    pub fn outcome(self) -> &'static str {
        match self {
            Self::Line => "two machines changed the same line; both versions are in the note",
            Self::Deleted => "one machine changed what another deleted; the change has stayed",
            Self::Renamed => "two machines renamed the note; the name that was synced first has stayed",
            Self::Name => "another note has its name, so this one has a number",
            Self::Identity => "a change would have kept the soul from loading; the valid note has stayed",
        }
    }

    /// The path of the record of such a clash in the note at `path`.
    pub fn record_path(self, path: &str) -> String {
        format!("{CONFLICTS}{}-{}.md", self.word(), hash_of(path))
    }
}

fn hash_of(path: &str) -> String {
    Revision::of(path.as_bytes()).short()
}

/// A clash that nobody has settled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Conflict {
    /// The note that clashed; null if it has since been moved or deleted.
    pub id: Option<NoteId>,
    /// What happened.
    pub kind: ClashKind,
    /// The note that records it, with any text that was held. Deleting that note settles it.
    pub record: NoteId,
}

impl Conflict {
    /// The note that clashed, or else the record.
    pub fn subject(&self) -> &NoteId {
        self.id.as_ref().unwrap_or(&self.record)
    }
}

/// The clashes that a sync has met in a vault, and that nobody has settled.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListConflicts {
    /// The vault.
    pub vault: VaultName,
}

/// Some clashes.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Conflicts {
    /// Sorted by note.
    pub conflicts: Vec<Conflict>,
}

impl Message for ListConflicts {
    type Answer = Conflicts;
    const ROUTE: &'static str = "conflicts";
    const DELIVERY: Delivery = Delivery::Fresh;
}

impl Vault {
    /// The vault's unsettled clashes.
    #[doc(hidden)]
    pub fn conflicts(&self, vault: &VaultName) -> Result<Vec<Conflict>> {
        if let Some(remote) = self.remote() {
            return Ok(remote.send(&ListConflicts { vault: vault.clone() })?.conflicts);
        }
        self.look_at_attached(vault);
        conflicts_in(&*self.snapshot_of(vault)?, vault)
    }
}

pub(crate) fn conflicts_in(snapshot: &dyn Snapshot, vault: &VaultName) -> Result<Vec<Conflict>> {
    let names = snapshot.children(vault, CONFLICTS, "", crate::limits::BATCH_CHANGES)?;
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let notes = snapshot.list(vault, &everything())?;
    let by_hash: HashMap<_, _> = notes.iter().map(|note| (hash_of(&note.path), &note.path)).collect();
    let mut conflicts = Vec::new();
    for name in &names {
        let Some((word, hash)) = name.strip_suffix(".md").and_then(|stem| stem.split_once('-')) else { continue };
        let Some(kind) = ClashKind::ALL.into_iter().find(|kind| kind.word() == word) else { continue };
        let id = by_hash.get(hash).map(|path| vault.note(path)).transpose()?;
        conflicts.push(Conflict { id, kind, record: vault.note(&format!("{CONFLICTS}{name}"))? });
    }
    conflicts.sort_by(|one, other| (one.subject(), one.kind).cmp(&(other.subject(), other.kind)));
    Ok(conflicts)
}
