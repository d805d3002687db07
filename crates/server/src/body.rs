//! Reading a request's body within bounds of size, time and the server's memory.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use futures_util::StreamExt;
use soulfs_door::{Error, ErrorCode, Result, limits};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use crate::reply;

/// How long a client may keep the server waiting, and a request may wait for its turn.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
/// The largest batch, as base64 and with its ids.
const LARGEST: usize = limits::BATCH_BYTES / 2 * 3;
/// For all large bodies at once. Small ones take none of it, so that no upload holds them up.
pub(crate) const ROOM: usize = 2 * LARGEST;
const SMALL: usize = 64 << 10;
/// The slowest upload that is waited for.
const BYTES_A_SECOND: usize = 32 << 10;

pub(crate) fn is_small(body: &Body) -> bool {
    body.size_hint().upper().is_some_and(|size| size <= SMALL as u64)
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
        if bytes.len() + chunk.len() > SMALL {
            let more =
                room.clone().try_acquire_many_owned(chunk.len() as u32).map_err(|_| reply::overloaded("uploads"))?;
            match &mut taken {
                Some(taken) => taken.merge(more),
                None => taken = Some(more),
            }
        }
        bytes.extend_from_slice(&chunk);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uploads_that_fill_the_room_refuse_only_large_bodies() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let full = Arc::new(Semaphore::new(0));
        let sent = |size| runtime.block_on(read(vec![b' '; size].into(), &full));
        assert_eq!(sent(SMALL).unwrap().0.len(), SMALL);
        assert_eq!(sent(SMALL + 1).unwrap_err().code(), ErrorCode::Busy);
    }
}
