//! Telling when an identity nears or passes what a harness takes whole.

use std::fmt;

use serde::Serialize;
use soulfs_bundle::Rendered;
use soulfs_harness::Harness;
use soulfs_home::Home;
use soulfs_vault::{Document, Identity, IdentityRequest, NoteId, ProjectName, VaultName};
use soulfs_vfs::Result;

/// From this share of a limit on, an identity is near it.
const NEAR_PERCENT: usize = 80;
const LARGEST_NAMED: usize = 3;

/// An identity that is near a harness's limit, or past it.
#[derive(Clone, Debug, Serialize)]
pub struct Crowding {
    /// The soul.
    pub soul: VaultName,
    /// The project in which it is so, unless it is so without one.
    pub project: Option<ProjectName>,
    /// The bundle's size.
    pub bytes: usize,
    /// The lowest limit.
    pub limit: usize,
    /// The harnesses that have it.
    pub harnesses: Vec<&'static str>,
    /// The largest notes, largest first.
    pub largest: Vec<NoteSize>,
}

/// How much of an identity one note is.
#[derive(Clone, Debug, Serialize)]
pub struct NoteSize {
    id: NoteId,
    bytes: usize,
}

/// The least that any of `harnesses` takes whole.
pub(crate) fn lowest_limit(harnesses: &[&Harness]) -> usize {
    harnesses.iter().map(|harness| harness.start.limit).min().unwrap_or(usize::MAX)
}

impl Crowding {
    /// That of an identity whose bundle has so many `bytes`. No harness counts more units than there are bytes.
    pub fn of(identity: &Identity, bytes: usize, harnesses: &[&'static Harness]) -> Option<Self> {
        let limit = lowest_limit(harnesses);
        if bytes < limit / 100 * NEAR_PERCENT {
            return None;
        }
        let size_of = |document: &Document| NoteSize { id: document.id.clone(), bytes: document.text.len() };
        let mut largest: Vec<_> = identity.documents.iter().map(size_of).collect();
        largest.sort_by_key(|note| std::cmp::Reverse(note.bytes));
        largest.truncate(LARGEST_NAMED);
        let harnesses = harnesses.iter().filter(|it| it.start.limit == limit).map(|it| it.name).collect();
        let (soul, project) = (identity.note.vault().clone(), identity.project.clone());
        Some(Self { soul, project, bytes, limit, harnesses, largest })
    }

    /// What is so, without what to do about it.
    pub fn finding(&self) -> String {
        let Self { soul, bytes, limit, .. } = self;
        let place = self.project.as_ref().map(|it| format!(" in {}", it.readable())).unwrap_or_default();
        let how_close = if bytes > limit { "past" } else { "near" };
        let largest: Vec<_> = self.largest.iter().map(|note| format!("{} ({} bytes)", note.id, note.bytes)).collect();
        format!(
            "The identity of {soul}{place} is {bytes} bytes, {how_close} the {limit} that fit inline in {}; past that, \
             the agent must read it from a file. The largest notes: {}.",
            self.harnesses.join(" and "),
            largest.join(", "),
        )
    }
}

impl fmt::Display for Crowding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = self.project.as_ref().map_or_else(|| "--global".to_owned(), |it| format!("--project {it}"));
        write!(f, "{} `soulfs tidy --soul {} {whose}` moves old memories to an archive.", self.finding(), self.soul)
    }
}

/// Where `soul` is crowded in the harnesses that are in use: everywhere, or else in which of its projects.
pub fn crowded_identities(home: &Home, soul: &VaultName) -> Result<Vec<Crowding>> {
    let (harnesses, generation) = (Harness::in_use(), home.generation()?);
    let crowding_in = |project: Option<ProjectName>| {
        let mut request = IdentityRequest::of_soul(soul.clone());
        request.project = project;
        let identity = home.vault().load_identity_without_vaults(&request)?;
        let bytes = Rendered::new(&identity, &generation.record.old_roots(&identity)).bytes();
        Ok(Crowding::of(&identity, bytes, &harnesses))
    };
    if let Some(everywhere) = crowding_in(None)? {
        return Ok(vec![everywhere]);
    }
    let projects = home.vault().projects_of(soul)?;
    projects.into_iter().filter_map(|project| crowding_in(Some(project)).transpose()).collect()
}
