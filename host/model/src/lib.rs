//! What spantap knows of an LLM call, and how each convention names it.
//!
//! An exchange ends as one [`Observation`]. A [`Convention`] is a table over that observation, of span
//! attributes and of metrics.

pub mod convention;
mod observation;
mod outcome;
mod trace;
mod usage;
mod value;

use std::sync::Arc;

pub use convention::{Convention, Conventions};
pub use observation::{Choice, FinishReason, Observation, Sample, SampleKind, Server, Timing};
pub use outcome::{Failure, Fault, Gap, Outcome};
pub use trace::{SpanContext, SpanId, TraceId};
pub use usage::{Placement, Usage};
pub use value::{Attributes, Text, Value};

/// Takes each finished [`Observation`]. Any `Fn(&Arc<Observation>)` is one.
pub trait Sink: Send + Sync + 'static {
    /// Called once for each exchange, on the thread that finishes it, so it must not block.
    fn record(&self, observation: &Arc<Observation>);
}

impl<F: Fn(&Arc<Observation>) + Send + Sync + 'static> Sink for F {
    fn record(&self, observation: &Arc<Observation>) {
        self(observation);
    }
}
