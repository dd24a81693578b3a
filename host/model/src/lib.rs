//! What spantap knows of an LLM call, and how each convention names it.
//!
//! An exchange ends as one [`Observation`]. A [`Convention`] is a table over that observation, of span
//! attributes and of metrics.

pub mod console;
pub mod content;
pub mod convention;
pub mod feed;
mod observation;
mod outcome;
mod prices;
mod secret;
mod shards;
mod trace;
mod usage;
mod value;

use std::sync::Arc;

pub use content::Content;
pub use convention::{Convention, Conventions};
pub use observation::{
    Attribution, Choice, Estimate, FinishReason, Observation, Sample, SampleKind, Server, Timing,
};
pub use outcome::{Failure, Fault, Gap, Outcome};
pub use prices::{ModelPrice, PriceError, Prices};
pub use secret::{Secret, UnsetSecret};
#[doc(hidden)]
pub use shards::Shards;
pub use trace::{SpanContext, SpanId, TraceId};
pub use usage::{Placement, Usage};
pub use value::{Attributes, Text, Value};

/// Takes each finished [`Observation`]. Any `Fn(&Arc<Observation>)` is one.
pub trait Sink: Send + Sync + 'static {
    /// Called once for each exchange, on the thread that finishes it, so it must not block.
    fn record(&self, observation: &Arc<Observation>);

    /// Called for a request that may have been a call to a model, but gets no observation.
    fn unobserved(&self, _why: Unobserved) {}
}

/// Why a request gets no observation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unobserved {
    /// It is a `POST` that no plugin knows.
    Unmatched,
    /// It asks to switch to another protocol, such as WebSocket.
    Upgrade,
}

impl<F: Fn(&Arc<Observation>) + Send + Sync + 'static> Sink for F {
    fn record(&self, observation: &Arc<Observation>) {
        self(observation);
    }
}
