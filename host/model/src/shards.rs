//! State that is split between threads, so that they seldom wait for each other.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Each thread keeps to one shard, which then stays in its core's cache. Thread-locals would do that too,
/// but would outlive their owner.
pub struct Shards<T>(Box<[Shard<T>]>);

/// Aligned so that no two share a cache line.
#[derive(Default)]
#[repr(align(128))]
struct Shard<T>(Mutex<T>);

impl<T: Default> Shards<T> {
    /// At least this many empty shards for each core.
    pub fn per_core(shards: usize) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self((0..(shards * cores).next_power_of_two()).map(|_| Shard::default()).collect())
    }
}

impl<T> Shards<T> {
    /// Locks this thread's shard.
    #[inline]
    pub fn of_this_thread(&self) -> MutexGuard<'_, T> {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Ordering::Relaxed));
        self.0[THREAD.with(|thread| thread & (self.0.len() - 1))].lock()
    }

    /// Locks each shard in turn.
    pub fn each(&self) -> impl Iterator<Item = MutexGuard<'_, T>> {
        self.0.iter().map(Shard::lock)
    }
}

impl<T> Shard<T> {
    fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
