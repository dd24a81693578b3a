//! The columns that usage is read from.

use crate::store::{Dimension, Measure, Number};

/// A column that calls are chosen or grouped by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Column {
    Text(Dimension),
    Number(Number),
    UserKey,
    SessionKey,
    Start,
    Hour,
    Day,
}

impl Column {
    /// The hashes of a dimension that may have millions of values. They are quicker to count and rank.
    pub(super) fn hashes(of: Dimension) -> Option<Self> {
        match of {
            Dimension::User => Some(Self::UserKey),
            Dimension::Session => Some(Self::SessionKey),
            _ => None,
        }
    }

    pub(super) fn sql(self) -> &'static str {
        match self {
            Self::Text(dimension) => dimension.sql(),
            Self::Number(number) => number.sql(),
            Self::UserKey => "user_key",
            Self::SessionKey => "session_key",
            Self::Start => "start_us",
            Self::Hour => "hour",
            Self::Day => "day",
        }
    }
}

/// A column that is worked out once, when a row is inserted, and not again by each query and merge.
pub(super) struct Derived {
    pub(super) name: String,
    pub(super) kind: &'static str,
    pub(super) value: String,
    /// Without one, each merge would try several on every copy of the column.
    pub(super) codec: &'static str,
}

/// The column of what a row adds to a sum, or takes from it if it cancels another.
pub(super) fn net(measure: Measure) -> String {
    format!("net_{measure:?}").to_lowercase()
}

/// The hash of an expression. That of no text is zero.
pub(super) fn hash(text: &str) -> String {
    format!("toInt64(bitXor(cityHash64({text}), cityHash64('')))")
}

pub(super) fn derived() -> impl Iterator<Item = Derived> {
    let times = [
        ("day", "intDiv(start_us, 86400000000)"),
        ("hour", "intDiv(start_us, 3600000000)"),
        ("latency_ms", "coalesce(intDiv(duration_us + 500, 1000), -1)"),
        ("first_token_ms", "coalesce(intDiv(first_token_us + 500, 1000), -1)"),
    ];
    let times = times.map(|(name, value)| Derived {
        name: name.into(),
        kind: "Int32",
        value: value.into(),
        codec: "T64",
    });
    let keys = Dimension::ALL.iter().filter_map(|&of| {
        Some(Derived {
            name: Column::hashes(of)?.sql().into(),
            kind: "Int64",
            value: hash(of.sql()),
            codec: "LZ4",
        })
    });
    let nets = Measure::ALL.iter().map(|&measure| Derived {
        name: net(measure),
        kind: narrowest_type(measure),
        value: format!("toInt64({}) * sign", measure.sql()),
        codec: "T64",
    });
    times.into_iter().chain(keys).chain(nets)
}

fn narrowest_type(measure: Measure) -> &'static str {
    use Measure::*;
    match measure {
        InputTokens | OutputTokens | Tokens | CacheReadTokens | CacheWriteTokens | ReasoningTokens | Cost
        | Spend | Duration => "Int64",
        Requests | Errors | Metered | Priced | Unpriced | Estimated | Missing | Faults | CacheKnown
        | CacheHits | Timed | Templated => "Int8",
    }
}
