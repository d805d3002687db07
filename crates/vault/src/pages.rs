//! Browsing a page at a time, at a cost that follows the page and not the vault.
//!
//! Nothing here looks for outside changes: the pages show what is committed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::events::event;
use crate::json;
use crate::remote::{Delivery, Message};
use crate::{Capability, Event, NoteId, Vault, VaultName};

/// The longest page.
const PAGE: usize = 1000;
/// How many of a batch's changes an outline has.
const OUTLINED: usize = 8;

/// A batch with only a few of its changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Outline {
    /// The batch.
    pub event: Event,
    /// How many changes it has in all.
    pub total: u64,
}

/// A note on both sides of one batch; `None` where it did not exist.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Sides {
    /// What the batch found, under the note's earlier id if it was moved.
    #[serde(with = "json::optional_bytes")]
    #[schemars(with = "Option<json::Bytes>")]
    pub before: Option<Vec<u8>>,
    /// What it left.
    #[serde(with = "json::optional_bytes")]
    #[schemars(with = "Option<json::Bytes>")]
    pub after: Option<Vec<u8>>,
}

/// A page of batches, newest first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReadTimeline {
    /// The vault.
    pub vault: VaultName,
    /// The last batch of the page before.
    pub before: Option<u64>,
    /// The length of the page; 100 by default.
    #[schemars(range(min = 1, max = PAGE))]
    pub count: Option<usize>,
}

impl Message for ReadTimeline {
    type Answer = Timeline;
    const ROUTE: &'static str = "timeline";
    const DELIVERY: Delivery = Delivery::Fresh;
}

/// A page of batches.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Timeline {
    /// Newest first.
    pub batches: Vec<Outline>,
}

/// A note before and after one batch.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReadSides {
    /// The note.
    pub id: NoteId,
    /// The batch's number.
    pub seq: u64,
}

impl Message for ReadSides {
    type Answer = Sides;
    const ROUTE: &'static str = "change";
    const DELIVERY: Delivery = Delivery::Fresh;
}

#[doc(hidden)]
impl Vault {
    /// Up to `limit` names in `folder` that sort bytewise after the name `after`. A folder's name ends in `/`, and the
    /// vault's top is the empty folder.
    pub fn folder(&self, vault: &VaultName, folder: &str, after: &str, limit: usize) -> Result<Vec<String>> {
        let is_name = !after.contains(char::is_control) && !after.strip_suffix('/').unwrap_or(after).contains('/');
        if !is_name || !(folder.is_empty() || folder.ends_with('/')) {
            let hint = "end a folder with `/`, and go on after a name that the last page gave";
            return Err(Error::new(ErrorCode::InvalidRange, "that is no place in a folder", hint));
        }
        vault.note(&format!("{folder}a.md"))?;
        self.snapshot_of(vault)?.children(vault, folder, after, page(limit)?)
    }

    /// Up to `limit` of the batches numbered below `before`, newest first.
    pub fn timeline(&self, vault: &VaultName, before: u64, limit: usize) -> Result<Vec<Outline>> {
        let limit = page(limit)?;
        if let Some(remote) = self.remote() {
            return Ok(remote
                .send(&ReadTimeline { vault: vault.clone(), before: Some(before), count: Some(limit) })?
                .batches);
        }
        self.capabilities().require(Capability::ReplayableEvents)?;
        let snapshot = self.snapshot_of(vault)?;
        let newest = snapshot.cursors(vault)?.last.min(before.saturating_sub(1));
        let outline = |seq| {
            let Some((batch, total)) = snapshot.batch_outline(vault, seq, OUTLINED)? else { return Ok(None) };
            Ok(Some(Outline { event: event(vault, seq, batch)?, total }))
        };
        (1..=newest).rev().filter_map(|seq| outline(seq).transpose()).take(limit).collect()
    }

    /// What batch `seq` did at `id`.
    pub fn sides(&self, id: &NoteId, seq: u64) -> Result<Sides> {
        if let Some(remote) = self.remote() {
            return remote.send(&ReadSides { id: id.clone(), seq });
        }
        self.capabilities().require(Capability::DurableHistory)?;
        let (vault, snapshot) = (id.vault(), self.snapshot_of(id.vault())?);
        let next = seq.saturating_add(1);
        let version =
            snapshot.versions(vault, id.path(), next, 1)?.pop().filter(|it| it.seq == seq).ok_or_else(|| {
                let hint = "`soulfs history` lists the batches that did";
                Error::new(ErrorCode::NotFound, format!("batch {seq} did not change {id}"), hint)
            })?;
        let earlier_path = version.change.moved_from.as_deref().unwrap_or(id.path());
        Ok(Sides {
            before: snapshot.bytes_before(vault, earlier_path, seq)?,
            after: snapshot.bytes_before(vault, id.path(), next)?,
        })
    }
}

fn page(limit: usize) -> Result<usize> {
    if (1..=PAGE).contains(&limit) {
        return Ok(limit);
    }
    Err(Error::new(ErrorCode::InvalidRange, format!("a page cannot hold {limit}"), format!("ask for 1 to {PAGE}")))
}
