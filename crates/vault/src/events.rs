//! A vault's batches, replayed in order from a cursor.

use std::collections::VecDeque;
use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::json;
use crate::remote::{Delivery, Message};
use crate::storage::{Batch, Origin, Snapshot};
use crate::write::note_changes;
use crate::{BatchId, Capability, NoteChange, Vault, VaultName};

/// A page of events ends at this many batches,
const PAGE_BATCHES: usize = 256;
/// or once it has this many changes.
const PAGE_CHANGES: usize = 10_000;

/// One batch of a vault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Event {
    /// The batch's number: from 1, without gaps.
    pub seq: u64,
    /// The batch's id.
    pub batch_id: BatchId,
    /// Who wrote.
    pub actor: String,
    /// The name of the token that was used, if the batch came through a server.
    pub token: Option<String>,
    /// When.
    #[serde(with = "json::time")]
    #[schemars(with = "json::Time")]
    pub time: SystemTime,
    /// Why.
    pub message: String,
    /// The batch's request id.
    pub request_id: String,
    /// What changed, sorted by id.
    pub changes: Vec<NoteChange>,
}

/// The next batches; ask again until there are none.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReadEvents {
    /// The vault.
    pub vault: VaultName,
    /// The last batch already seen.
    #[serde(default)]
    pub since: u64,
}

impl Message for ReadEvents {
    type Answer = EventPage;
    const ROUTE: &'static str = "events";
    const DELIVERY: Delivery = Delivery::Fresh;

    /// Batches are numbered without gaps.
    fn is_answered_by(&self, page: &EventPage) -> bool {
        page.events.iter().zip(1..).all(|(event, nth)| event.seq.checked_sub(nth) == Some(self.since))
    }
}

/// A few batches.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct EventPage {
    /// Oldest first.
    pub events: Vec<Event>,
}

/// A vault's batches in order. After `None`, it goes on with whatever has been written since.
pub struct Events {
    vault: Vault,
    name: VaultName,
    cursor: u64,
    /// The lowest valid cursor when reading began; it moves only in a repair.
    first: u64,
    /// The request id of the cursor's batch, and a generation of the store that is known to have it there.
    anchor: (Option<String>, u64),
    /// What a server has sent ahead.
    page: VecDeque<Event>,
}

impl Events {
    /// The next few batches; none if there are no more yet.
    #[doc(hidden)]
    pub fn next_page(&mut self) -> Result<EventPage> {
        let (mut events, mut changes) = (Vec::new(), 0);
        while events.len() < PAGE_BATCHES
            && changes < PAGE_CHANGES
            && let Some(event) = self.read_next()?
        {
            changes += event.changes.len();
            events.push(event);
        }
        Ok(EventPage { events })
    }

    fn read_next(&mut self) -> Result<Option<Event>> {
        if let Some(remote) = self.vault.remote() {
            if self.page.is_empty() {
                self.page = remote.send(&ReadEvents { vault: self.name.clone(), since: self.cursor })?.events.into();
            }
            return Ok(self.page.pop_front().inspect(|event| self.cursor = event.seq));
        }
        let generation = self.vault.storage.generation();
        let snapshot = self.vault.storage.snapshot()?;
        if self.vault.storage.generation() != self.anchor.1 {
            self.vault.capabilities().require(Capability::ReplayableEvents)?;
            if request_at(&*snapshot, &self.name, self.cursor)? != self.anchor.0 {
                let message = format!("the event cursor {} is from a store whose history was dropped", self.cursor);
                return Err(Error::new(ErrorCode::InvalidRange, message, "start again from 0"));
            }
            self.anchor.1 = generation;
        }
        if snapshot.cursors(&self.name)?.first != self.first {
            return Err(cursor_predates_repair(self.cursor));
        }
        let Some(batch) = snapshot.batch(&self.name, self.cursor + 1)? else {
            return Ok(None);
        };
        self.cursor += 1;
        self.anchor.0 = Some(batch.origin.request_id.clone());
        event(&self.name, self.cursor, batch).map(Some)
    }
}

pub(crate) fn event(vault: &VaultName, seq: u64, Batch { origin, changes, .. }: Batch) -> Result<Event> {
    let Origin { batch_id, actor, token, time, message, request_id, .. } = origin;
    Ok(Event { seq, batch_id, actor, token, time, message, request_id, changes: note_changes(vault, changes)? })
}

impl Iterator for Events {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_next().transpose()
    }
}

impl Vault {
    /// The vault's batches after number `since`; 0 replays them all.
    pub fn events(&self, vault: &VaultName, since: u64) -> Result<Events> {
        let generation = self.storage.generation();
        let events = |first, request, page| Events {
            vault: self.clone(),
            name: vault.clone(),
            cursor: since,
            first,
            anchor: (request, generation),
            page,
        };
        if let Some(remote) = self.remote() {
            return Ok(events(0, None, remote.send(&ReadEvents { vault: vault.clone(), since })?.events.into()));
        }
        self.capabilities().require(Capability::ReplayableEvents)?;
        let snapshot = self.snapshot_of(vault)?;
        let cursors = snapshot.cursors(vault)?;
        if since != 0 && since < cursors.first {
            return Err(cursor_predates_repair(since));
        }
        if since > cursors.last {
            let message = format!("{vault} has no batch {since}; its newest is {}", cursors.last);
            return Err(Error::new(ErrorCode::InvalidRange, message, "start again from 0").with("seq", cursors.last));
        }
        Ok(events(cursors.first, request_at(&*snapshot, vault, since)?, VecDeque::new()))
    }
}

fn request_at(snapshot: &dyn Snapshot, vault: &VaultName, seq: u64) -> Result<Option<String>> {
    Ok(snapshot.batch(vault, seq)?.map(|batch| batch.origin.request_id))
}

fn cursor_predates_repair(cursor: u64) -> Error {
    let message = format!("the event cursor {cursor} is from before the store was repaired");
    Error::new(ErrorCode::InvalidRange, message, "start again from 0: some batches may have been lost")
}
