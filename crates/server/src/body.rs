//! Reading a request's body within bounds of size, time and the server's memory.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use futures_util::StreamExt;
use soulfs_door::{Error, ErrorCode, Result, limits};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use crate::app::PATIENCE;
use crate::reply;

/// The largest batch, as base64 and with its ids.
const LARGEST: usize = limits::BATCH_BYTES / 2 * 3;
/// For all bodies at once.
pub(crate) const ROOM: usize = 2 * LARGEST;
const SMALL: u64 = 64 << 10;
/// The slowest upload that is waited for.
const BYTES_A_SECOND: usize = 32 << 10;

pub(crate) fn is_small(body: &Body) -> bool {
    body.size_hint().upper().is_some_and(|size| size <= SMALL)
}

/// The bytes, and the share of `room` that they take.
pub(crate) async fn read(body: Body, room: &Arc<Semaphore>) -> Result<(Vec<u8>, Option<OwnedSemaphorePermit>)> {
    if body.size_hint().lower() > LARGEST as u64 {
        return Err(limits::batch_too_large());
    }
    let (mut chunks, mut bytes, mut taken) = (body.into_data_stream(), Vec::new(), None::<OwnedSemaphorePermit>);
    let started = Instant::now();
    loop {
        let earned = Duration::from_secs((bytes.len() / BYTES_A_SECOND) as u64);
        let chunk = match timeout_at((started + earned).min(Instant::now()) + PATIENCE, chunks.next()).await {
            Ok(None) => return Ok((bytes, taken)),
            Ok(Some(Ok(chunk))) => chunk,
            Ok(Some(Err(_))) => {
                return Err(Error::new(ErrorCode::InvalidBatch, "the body was cut short", "send it again"));
            }
            Err(_) => return Err(Error::new(ErrorCode::LimitExceeded, "the body came too slowly", "send it again")),
        };
        if bytes.len() + chunk.len() > LARGEST {
            return Err(limits::batch_too_large());
        }
        let more = room.clone().try_acquire_many_owned(chunk.len() as u32).map_err(|_| reply::overloaded("uploads"))?;
        match &mut taken {
            Some(taken) => taken.merge(more),
            None => taken = Some(more),
        }
        bytes.extend_from_slice(&chunk);
    }
}
