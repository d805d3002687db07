//! A vault's lock in a [lane](super::lane), for one small batch.

use std::rc::Rc;
use std::sync::Arc;

use soulfs_vault::VaultName;
use soulfs_vault::storage::{Batch, Forecast, Origin, Write, Writer};
use soulfs_vfs::Result;

use super::ahead::Ahead;
use super::change::{NewRow, new_rows};
use super::database::Database;
use super::failure::lost;
use super::held::{self, AHEAD, SESSIONS};
use super::lane::{BYTES, LaneLock, OwnedBatch};
use super::{rows, snapshot};

/// The most notes that a write may bring into a lane.
const NOTES: usize = 16;

/// A lock in a lane. It ends with its one batch.
pub(super) struct LaneWriter {
    database: Arc<Database>,
    lock: Option<(LaneLock, Rc<Ahead>)>,
}

impl LaneWriter {
    /// `None` if the write is too large for a lane, or would have to wait.
    pub(super) fn take(database: &Arc<Database>, vault: &VaultName, forecast: &Forecast<'_>) -> Result<Option<Self>> {
        if forecast.notes.len() > NOTES || forecast.bytes > BYTES || held::find(&SESSIONS, database).is_some() {
            return Ok(None);
        }
        let granted = database.lane(vault).lock(&database.lane_sessions, Ahead::new(vault, forecast))?;
        let Some((ticket, ahead)) = granted else { return Ok(None) };
        // A small append or move can carry a large note.
        let is_small = ahead.wanted_bytes() <= BYTES as u64;
        let locked = Self { database: Arc::clone(database), lock: Some((ticket, held::keep(&AHEAD, database, ahead))) };
        Ok(is_small.then_some(locked))
    }

    fn finish(&mut self, batch: Option<OwnedBatch>) -> Result<Option<u64>> {
        let (ticket, _) = self.lock.take().ok_or_else(lost)?;
        self.database.lane(&ticket.vault).finish(ticket, batch)
    }
}

impl Drop for LaneWriter {
    fn drop(&mut self) {
        if self.lock.is_some() {
            let _ = self.finish(None);
        }
    }
}

impl Writer for LaneWriter {
    fn finished(&self, request_id: &str) -> Result<Option<Batch>> {
        let (_, ahead) = self.lock.as_ref().ok_or_else(lost)?;
        if ahead.is_new_request(request_id) {
            return Ok(None);
        }
        rows::batch(&self.database.query(snapshot::BY_REQUEST, &[&ahead.vault.as_str(), &request_id])?)
    }

    fn apply(&mut self, origin: &Origin, writes: &[Write<'_>]) -> Result<Option<u64>> {
        let (_, ahead) = self.lock.as_ref().ok_or_else(lost)?;
        let rows = new_rows(&ahead.vault, writes, Some(ahead), |sql, params| self.database.query(sql, params))?;
        self.finish(Some((origin.clone(), rows.into_iter().map(NewRow::into_owned).collect())))
    }
}
