//! Bounding what large bodies hold in memory on their way to the store.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::StatusCode;
use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::ApiError;
use super::input::Sent;
use crate::ingest::Refusal;

/// Before and after decompression.
const MAX_BODY_BYTES: usize = 32 << 20;
/// So many batches of 512 small spans fill two writes.
const MAX_REQUESTS: usize = 128;

pub(crate) struct Admission {
    requests: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
    /// A body takes many times its size while it is parsed, and two parsers keep the writer busy.
    parsers: Arc<Semaphore>,
}

/// What a request takes up, until this is dropped.
pub(super) struct Room {
    _turn: OwnedSemaphorePermit,
    bytes: OwnedSemaphorePermit,
}

impl Default for Admission {
    fn default() -> Self {
        let [requests, bytes, parsers] =
            [MAX_REQUESTS, 2 * MAX_BODY_BYTES, 2].map(|it| Arc::new(Semaphore::new(it)));
        Self { requests, bytes, parsers }
    }
}

impl Admission {
    /// Gives what `parse` makes of the body, on a thread where it holds up no other request.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        request: Request,
        parse: impl FnOnce(Bytes) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<(T, Room), ApiError> {
        let mut room = Room { _turn: take(&self.requests, 1)?, bytes: take(&self.bytes, 0)? };
        let sent = Sent::receive(request, MAX_BODY_BYTES, |length| room.grow(length)).await?;
        let parser = Arc::clone(&self.parsers).acquire_owned().await;
        let work = move || {
            let (_parser, plain) = (parser, sent.plain()?);
            room.grow(plain.len().saturating_sub(room.bytes.num_permits()))?;
            Ok((parse(plain)?, room))
        };
        let done = tokio::task::spawn_blocking(work).await;
        done.map_err(|error| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, error))?
    }
}

impl Room {
    fn grow(&mut self, length: usize) -> Result<(), ApiError> {
        take(self.bytes.semaphore(), length).map(|more| self.bytes.merge(more))
    }
}

fn take(from: &Arc<Semaphore>, count: usize) -> Result<OwnedSemaphorePermit, ApiError> {
    Ok(Arc::clone(from).try_acquire_many_owned(count as u32).map_err(|_| Refusal::Busy)?)
}
