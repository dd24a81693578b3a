//! Where an exchange's durations come from.

use std::time::{Duration, Instant};

#[derive(Debug, Clone, Copy)]
pub(super) enum Clock {
    /// Running since this instant.
    Live(Instant),
    /// Whatever the embedder last said, if anything.
    Supplied(Option<Duration>),
}

impl Clock {
    pub(super) fn elapsed(self) -> Option<Duration> {
        match self {
            Self::Live(start) => Some(start.elapsed()),
            Self::Supplied(elapsed) => elapsed,
        }
    }
}
