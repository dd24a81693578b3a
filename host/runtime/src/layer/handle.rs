//! An exchange that two bodies and a future share.

use std::io::IoSlice;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Buf;

use crate::exchange::Side;
use crate::{End, Exchange};

/// The [`Exchange`] of a request that is being tapped. The layer puts one in the request's extensions.
#[derive(Debug, Clone)]
pub struct ExchangeHandle(Arc<Mutex<Option<Exchange>>>);

impl ExchangeHandle {
    pub(super) fn new(exchange: Exchange) -> Self {
        Self(Arc::new(Mutex::new(Some(exchange))))
    }

    /// Calls `action` with the exchange, unless that has ended.
    pub fn with<T>(&self, action: impl FnOnce(&mut Exchange) -> T) -> Option<T> {
        self.lock().as_mut().map(action)
    }

    pub(super) fn finish(&self, end: End) {
        let exchange = self.lock().take();
        if let Some(exchange) = exchange {
            exchange.finish(end);
        }
    }

    /// Shows the exchange a frame's data, without consuming it.
    pub(super) fn feed(&self, side: Side, data: &impl Buf) {
        self.with(|exchange| {
            let mut feed = |chunk: &[u8]| match side {
                Side::Request => exchange.request_chunk(chunk),
                Side::Response => exchange.response_chunk(chunk),
            };
            if data.chunk().len() == data.remaining() {
                return feed(data.chunk());
            }
            let chunks = chunks_of(data);
            chunks.iter().for_each(|chunk| feed(chunk));
            // A `Buf` need not show more than its first chunk.
            if chunks.iter().map(|chunk| chunk.len()).sum::<usize>() < data.remaining() {
                exchange.lose_track(side);
            }
        });
    }

    fn lock(&self) -> MutexGuard<'_, Option<Exchange>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn chunks_of(data: &impl Buf) -> Vec<IoSlice<'_>> {
    let mut chunks = vec![IoSlice::new(&[]); 16];
    while data.chunks_vectored(&mut chunks) == chunks.len() && chunks.len() < data.remaining() {
        chunks.resize(2 * chunks.len(), IoSlice::new(&[]));
    }
    chunks
}

/// Whoever holds this will end the exchange: if in no other way, as cancelled when it is dropped.
#[derive(Debug)]
pub(super) struct Owner(pub(super) ExchangeHandle);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.finish(End::Cancelled);
    }
}
