//! Which spans are exported.

use spantap_model::Observation;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Sampler {
    /// The share of traces to keep.
    ratio: f64,
    /// Whether a span with a parent follows the parent's decision instead.
    follows_parent: bool,
}

impl Sampler {
    /// These spans carry spend, so by default an unsampled parent does not drop them.
    pub(crate) const ALWAYS_ON: Self = Self { ratio: 1.0, follows_parent: false };

    /// The sampler that `OTEL_TRACES_SAMPLER` calls `name`, given in lower case.
    pub(crate) fn named(name: &str, ratio: f64) -> Option<Self> {
        let root = name.strip_prefix("parentbased_");
        let ratio = match root.unwrap_or(name) {
            "always_on" => 1.0,
            "always_off" => 0.0,
            "traceidratio" => ratio,
            _ => return None,
        };
        Some(Self { ratio, follows_parent: root.is_some() })
    }

    pub(crate) fn keeps(self, observation: &Observation) -> bool {
        if self.follows_parent && observation.parent.is_some() {
            return observation.span.sampled;
        }
        // The same test as in OpenTelemetry's Rust and Go SDKs, so that they keep the same traces.
        let random = (observation.span.trace_id.0.get() as u64) >> 1;
        random < (self.ratio * (1_u64 << 63) as f64) as u64
    }
}
