//! A pool of idle instances.

use std::sync::{Mutex, PoisonError};

use spantap_model::Shards;

/// A call does not block, so a shard needs more only while its threads are preempted.
const IDLE_PER_SHARD: usize = 4;

pub(super) struct Pool<T> {
    shards: Shards<Vec<T>>,
    /// For whichever thread asks first.
    first: Mutex<Option<T>>,
}

impl<T> Pool<T> {
    pub(super) fn new(first: T) -> Self {
        Self { shards: Shards::per_core(4), first: Mutex::new(Some(first)) }
    }

    pub(super) fn take(&self) -> Option<T> {
        let idle = self.shards.of_this_thread().pop();
        idle.or_else(|| self.first.lock().unwrap_or_else(PoisonError::into_inner).take())
    }

    pub(super) fn give(&self, item: T) {
        let mut shard = self.shards.of_this_thread();
        if shard.len() < IDLE_PER_SHARD {
            shard.push(item);
        }
    }
}
