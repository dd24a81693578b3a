//! The bounded queue between the request path and the export thread.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use spantap_model::Observation;
use tokio::sync::Notify;

use crate::settings::Batching;

/// The most captured content that may wait.
const MAX_CONTENT_BYTES: usize = 64 << 20;

/// Unlike a channel, it wakes its reader once for each batch, and not for each item.
pub(crate) struct Queue {
    state: Mutex<State>,
    batch_ready: Notify,
    pub(crate) batching: Batching,
}

#[derive(Default)]
struct State {
    /// Each with the size of its content.
    items: VecDeque<(Arc<Observation>, usize)>,
    content_bytes: usize,
    is_closed: bool,
    /// The records that were turned away, or taken and then not delivered.
    dropped: u64,
}

impl Queue {
    pub(crate) fn new(batching: Batching) -> Self {
        Self { state: Mutex::default(), batch_ready: Notify::new(), batching }
    }

    /// Never waits. The error is why the observation was dropped.
    pub(crate) fn push(&self, observation: &Arc<Observation>) -> Result<(), &'static str> {
        let bytes = observation.content.as_ref().map_or(0, |content| content.bytes());
        let mut state = self.lock();
        if state.is_closed {
            return Err("shut_down");
        }
        if state.items.len() >= self.batching.queue_size || state.content_bytes >= MAX_CONTENT_BYTES {
            state.dropped += 1;
            return Err("queue_full");
        }
        let was_ready = self.has_batch(&state);
        state.items.push_back((Arc::clone(observation), bytes));
        state.content_bytes += bytes;
        let is_ready = !was_ready && self.has_batch(&state);
        drop(state);
        if is_ready {
            self.batch_ready.notify_one();
        }
        Ok(())
    }

    /// Waits for a full batch or for the delay, and takes what there is. `None` once the queue is
    /// closed and empty.
    pub(crate) async fn next_batch(&self) -> Option<Vec<Arc<Observation>>> {
        let deadline = tokio::time::Instant::now() + self.batching.delay;
        while !self.is_ready() && tokio::time::timeout_at(deadline, self.batch_ready.notified()).await.is_ok()
        {
        }
        let mut state = self.lock();
        let count = state.items.len().min(self.batching.batch_size);
        let (batch, bytes): (Vec<_>, Vec<_>) = state.items.drain(..count).unzip();
        state.content_bytes -= bytes.iter().sum::<usize>();
        (count > 0 || !state.is_closed).then_some(batch)
    }

    pub(crate) fn count_undelivered(&self, records: usize) {
        self.lock().dropped += records as u64;
    }

    pub(crate) fn dropped(&self) -> u64 {
        self.lock().dropped
    }

    pub(crate) fn close(&self) {
        self.lock().is_closed = true;
        self.batch_ready.notify_one();
    }

    fn is_ready(&self) -> bool {
        let state = self.lock();
        state.is_closed || self.has_batch(&state)
    }

    fn has_batch(&self, state: &State) -> bool {
        state.items.len() >= self.batching.batch_size || state.content_bytes >= MAX_CONTENT_BYTES / 8
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
