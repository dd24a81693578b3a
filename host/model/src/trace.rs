//! Trace identity, and its form in W3C Trace Context headers.

use std::fmt;
use std::num::{NonZeroU64, NonZeroU128};

use crate::Text;

/// The id of a trace. It displays as 32 hexadecimal digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TraceId(pub NonZeroU128);

/// The id of a span. It displays as 16 hexadecimal digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SpanId(pub NonZeroU64);

impl fmt::Display for TraceId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:032x}", self.0)
    }
}

impl fmt::Display for SpanId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

/// A span's place in a trace.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SpanContext {
    /// The trace.
    pub trace_id: TraceId,
    /// The span.
    pub span_id: SpanId,
    /// Whether the caller records this trace.
    pub sampled: bool,
    /// The `tracestate` header, or nothing.
    pub trace_state: Text,
}

impl SpanContext {
    /// The first span of a new trace.
    pub fn random() -> Self {
        let (trace_id, span_id) = (TraceId(rand::random()), SpanId(rand::random()));
        Self { trace_id, span_id, sampled: true, trace_state: Text::default() }
    }

    /// Reads a `traceparent` header; `None` if it is invalid.
    pub fn from_traceparent(header: &str) -> Option<Self> {
        let mut fields = header.trim().split('-');
        let mut hex = |digits: usize| {
            let field = fields.next().filter(|field| field.len() == digits && !field.starts_with('+'))?;
            u128::from_str_radix(field, 16).ok()
        };
        let (version, trace_id, span_id, flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
        // Only later versions may add fields.
        if version == 0xff || (version == 0 && fields.next().is_some()) {
            return None;
        }
        Some(Self {
            trace_id: TraceId(NonZeroU128::new(trace_id)?),
            span_id: SpanId(NonZeroU64::new(span_id as u64)?),
            sampled: flags & 1 == 1,
            trace_state: Text::default(),
        })
    }

    /// The `traceparent` header that makes a span the child of this one.
    pub fn traceparent(&self) -> String {
        format!("00-{}-{}-{:02x}", self.trace_id, self.span_id, u8::from(self.sampled))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALID: &str = "00-0af7651916cd43dd8448eb211c80319c-00ad6b7169203331-01";

    #[test]
    fn a_traceparent_survives_a_round_trip() {
        assert_eq!(SpanContext::from_traceparent(VALID).unwrap().traceparent(), VALID);
        assert!(SpanContext::from_traceparent(&format!("01{}-more", &VALID[2..])).is_some());
    }

    #[test]
    fn invalid_traceparents_are_refused() {
        let zero_span = VALID.replace("00ad6b7169203331", "0000000000000000");
        for header in ["", &VALID[1..], &format!("{VALID}-more"), &format!("ff{}", &VALID[2..]), &zero_span] {
            assert_eq!(SpanContext::from_traceparent(header), None, "{header}");
        }
    }
}
