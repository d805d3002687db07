//! Held changes: what they are, and listing them.

mod answer;
mod renames;

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vfs::{Error, ErrorCode, Result};
use unicode_normalization::UnicodeNormalization;

pub use self::answer::Accepted;
use crate::confirmation::changed_since_shown;
use crate::history::never_had;
use crate::remote::{Delivery, Message};
use crate::storage::{Aside, AsideState, FileState, OutsideChange, Scope, Snapshot};
use crate::{Confirmation, Revision, Vault, VaultName};

/// What an outside change did to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum HeldKind {
    /// It changed a note's bytes.
    Modified,
    /// It made a file where no note is.
    Added,
    /// It removed a note's file.
    Deleted,
}

impl HeldKind {
    /// `modified`, `added` or `deleted`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Modified => "modified",
            Self::Added => "added",
            Self::Deleted => "deleted",
        }
    }
}

/// An outside change that awaits the owner. Readers get the committed bytes meanwhile.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "HeldElsewhere")]
#[non_exhaustive]
pub struct Held {
    /// The file as a `soul://` id, which may not be a valid one.
    pub id: String,
    /// What was done to it.
    pub kind: HeldKind,
    /// Why it is held.
    pub reason: String,
    /// The revision that it was made on.
    pub base: Option<Revision>,
    /// The revision of the held bytes.
    pub revision: Option<Revision>,
    /// If this is half of a rename, the id of the other half. Accepting either accepts both.
    pub other_half: Option<String>,
    #[serde(skip)]
    vault: VaultName,
    #[serde(skip)]
    source: HeldSource,
}

/// A held change that a server has listed, and that can be answered only there.
#[derive(Deserialize, JsonSchema)]
struct HeldElsewhere {
    id: String,
    kind: HeldKind,
    reason: String,
    base: Option<Revision>,
    revision: Option<Revision>,
    other_half: Option<String>,
}

impl TryFrom<HeldElsewhere> for Held {
    type Error = Error;

    fn try_from(HeldElsewhere { id, kind, reason, base, revision, other_half }: HeldElsewhere) -> Result<Self> {
        let (vault, path) = VaultName::split_url(&id)?;
        let aside = Aside { key: String::new(), path: path.to_owned(), base, revision };
        Ok(Self { kind, other_half, ..Self::new(&vault, HeldSource::SetAside(aside), reason) })
    }
}

/// The outside changes that await the owner.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListHeld {
    /// The vault.
    pub vault: VaultName,
}

impl Message for ListHeld {
    type Answer = HeldChanges;
    const ROUTE: &'static str = "held";
    const DELIVERY: Delivery = Delivery::Fresh;
}

/// A vault's held changes.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct HeldChanges {
    /// Sorted by id.
    pub held: Vec<Held>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum HeldSource {
    InPlace(OutsideChange),
    SetAside(Aside),
}

/// The two sides of a held change.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeldVersions {
    /// The note that the change was made on.
    pub base: Option<Vec<u8>>,
    /// What the person saved.
    pub held: Option<Vec<u8>>,
}

impl Held {
    fn new(vault: &VaultName, source: HeldSource, reason: String) -> Self {
        let (path, base, revision, deleted) = match &source {
            HeldSource::InPlace(it) => (&it.path, it.committed, it.found.revision(), it.found == FileState::Missing),
            HeldSource::SetAside(it) => (&it.path, it.base, it.revision, it.revision.is_none()),
        };
        let kind = match (base, deleted) {
            (_, true) => HeldKind::Deleted,
            (None, _) => HeldKind::Added,
            _ => HeldKind::Modified,
        };
        Self { id: vault.url(path), kind, reason, base, revision, other_half: None, vault: vault.clone(), source }
    }

    fn is_same_as(&self, aside: &Aside) -> bool {
        (self.path(), self.base, self.revision) == (&aside.path, aside.base, aside.revision)
    }

    fn check_usable(&self) -> Result<()> {
        let HeldSource::InPlace(OutsideChange { found: FileState::Unusable(why), .. }) = &self.source else {
            return Ok(());
        };
        let message = format!("{} cannot be a note: {why}", self.id);
        Err(Error::new(ErrorCode::Unsupported, message, "correct the file, or drop it with `soulfs held discard ID`"))
    }

    fn is_set_aside(&self) -> bool {
        matches!(self.source, HeldSource::SetAside(_))
    }

    fn path(&self) -> &str {
        match &self.source {
            HeldSource::InPlace(change) => &change.path,
            HeldSource::SetAside(aside) => &aside.path,
        }
    }
}

impl Confirmation {
    /// Makes the confirmation of these held changes, for accepting or discarding them.
    pub fn of_held(held: &[Held]) -> Self {
        let named = |it: &Held| format!("{}\0{}\0{}", it.id, it.kind.as_str(), it.other_half.as_deref().unwrap_or(""));
        Self::of(held.iter().map(|it| (named(it), it.base, it.revision)))
    }
}

impl Vault {
    /// Looks at a whole vault, adopts the outside changes that it may, and gives the rest, sorted by id.
    pub fn held(&self, vault: &VaultName) -> Result<Vec<Held>> {
        if let Some(remote) = self.remote() {
            return Ok(remote.send(&ListHeld { vault: vault.clone() })?.held);
        }
        drop(self.snapshot_of(vault)?);
        let in_place = self.catch_up(vault, &Scope::all())?.hold;
        self.with_set_aside(vault, in_place)
    }

    /// The held changes at one id, which need not be valid; `not_found` if there are none.
    pub fn held_at(&self, id: &str) -> Result<Vec<Held>> {
        let (vault, _) = VaultName::split_url(id)?;
        choose(self.held(&vault)?, &[id])
    }

    /// The bytes on both sides of a held change.
    pub fn held_versions(&self, held: &Held) -> Result<HeldVersions> {
        if self.remote().is_some() {
            return Err(crate::remote::only_on_the_server());
        }
        Ok(HeldVersions { base: base_bytes(&*self.storage.snapshot()?, held)?, held: self.held_bytes(held)? })
    }

    /// The outside changes of a vault that have been accepted after being set aside, or discarded, oldest first.
    pub fn past_held(&self, vault: &VaultName) -> Result<Vec<Held>> {
        drop(self.snapshot_of(vault)?);
        self.closed(vault)
    }

    fn closed(&self, vault: &VaultName) -> Result<Vec<Held>> {
        let closed = self.storage.set_aside(vault, AsideState::Closed)?.into_iter();
        Ok(closed.map(|aside| Held::new(vault, HeldSource::SetAside(aside), "no longer held".to_owned())).collect())
    }

    fn with_set_aside(&self, vault: &VaultName, in_place: Vec<(OutsideChange, String)>) -> Result<Vec<Held>> {
        let mut held: Vec<_> =
            in_place.into_iter().map(|(it, why)| Held::new(vault, HeldSource::InPlace(it), why)).collect();
        for aside in self.storage.set_aside(vault, AsideState::Held)? {
            // Each write that failed after saving a held file left another copy of the same change.
            if !held.iter().any(|it| it.is_same_as(&aside)) {
                held.push(Held::new(vault, HeldSource::SetAside(aside), "the note was written since".to_owned()));
            }
        }
        held.sort_by(|a, b| a.id.cmp(&b.id));
        renames::pair_halves(vault, &mut held);
        Ok(held)
    }

    fn held_bytes(&self, held: &Held) -> Result<Option<Vec<u8>>> {
        held.check_usable()?;
        match &held.source {
            HeldSource::SetAside(aside) => {
                aside.revision.map(|revision| self.storage.aside_bytes(&revision)).transpose()
            }
            HeldSource::InPlace(change) => {
                let bytes = self.storage.outside_bytes(&held.vault, &change.path)?;
                // No lock keeps a person from saving the file again.
                let is_as_listed = bytes.as_deref().map(Revision::of) == held.revision;
                if is_as_listed { Ok(bytes) } else { Err(changed_since_shown().about(&held.id)) }
            }
        }
    }
}

/// The bytes of the note that a change was made on.
fn base_bytes(snapshot: &dyn Snapshot, held: &Held) -> Result<Option<Vec<u8>>> {
    let Some(base) = held.base else { return Ok(None) };
    let (vault, path) = (&held.vault, held.path());
    if let Some(current) = snapshot.read(vault, path)?.filter(|current| current.revision == base) {
        return Ok(Some(current.bytes.into_owned()));
    }
    let versions = snapshot.versions(vault, path, u64::MAX, usize::MAX)?;
    match versions.iter().find(|version| version.change.revision == Some(base)) {
        Some(version) => snapshot.read_version(vault, path, version.seq).map(Some),
        None => Err(never_had(&vault.note(path)?, &base.into())),
    }
}

/// The changes at `ids`; every id must have one.
fn choose(mut held: Vec<Held>, ids: &[&str]) -> Result<Vec<Held>> {
    let listed: HashSet<&str> = held.iter().map(|held| held.id.as_str()).collect();
    let mut wanted = HashSet::new();
    for &id in ids {
        let spelling = if listed.contains(id) { id.to_owned() } else { id.nfc().collect() };
        if !listed.contains(spelling.as_str()) {
            let message = format!("no change to {id} is held");
            return Err(Error::new(ErrorCode::NotFound, message, "`soulfs held list` shows the held changes"));
        }
        wanted.insert(spelling);
    }
    held.retain(|held| wanted.contains(&held.id));
    Ok(held)
}
