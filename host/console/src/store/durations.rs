//! How long calls took.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Calls, Number, Store, either};
use crate::error::Result;

impl Store {
    pub(crate) async fn durations(&self, calls: &Calls) -> Result<Durations> {
        either!(self, database => database.durations(calls))
    }
}

/// Percentiles, by nearest rank.
#[derive(Debug, PartialEq, Serialize, ToSchema)]
pub(crate) struct Durations {
    p50_latency_ms: Option<i64>,
    pub(crate) p95_latency_ms: Option<i64>,
    pub(crate) p95_first_token_ms: Option<i64>,
}

impl Durations {
    pub(super) const OF: [Number; 2] = [Number::LatencyMs, Number::FirstTokenMs];

    /// From a histogram of each of [`Self::OF`].
    pub(super) fn new([latency, first_token]: [Histogram; 2]) -> Self {
        Self {
            p50_latency_ms: latency.percentile(50),
            p95_latency_ms: latency.percentile(95),
            p95_first_token_ms: first_token.percentile(95),
        }
    }

    pub(super) fn are_below(&self, millis: i64) -> bool {
        self.p95_latency_ms.max(self.p95_first_token_ms) < Some(millis)
    }
}

/// Whole milliseconds in rising order, each with how many calls took that long.
pub(super) struct Histogram(Vec<(i64, i64)>);

impl Histogram {
    fn percentile(&self, percent: i64) -> Option<i64> {
        let (total, mut so_far) = (self.0.iter().map(|(_, calls)| calls).sum::<i64>(), 0);
        let has_reached = |(_, calls): &&(i64, i64)| {
            so_far += calls;
            100 * so_far >= percent * total
        };
        self.0.iter().find(has_reached).map(|(millis, _)| *millis)
    }
}

/// Leaves out the calls whose time is unknown.
impl FromIterator<(i64, i64)> for Histogram {
    fn from_iter<I: IntoIterator<Item = (i64, i64)>>(counts: I) -> Self {
        let mut known = Vec::from_iter(counts.into_iter().filter(|(millis, _)| *millis >= 0));
        known.sort_unstable();
        Self(known)
    }
}
