//! The one form that every question about usage takes: sums over the counted calls, by a key.

use std::ops::{Range, RangeInclusive};

use crate::access::Scope;
use crate::time::Time;

/// Declares an enum whose cases are each an expression that both databases understand.
macro_rules! expressions {
    ($(#[$doc:meta])* $name:ident { $($(#[$case_doc:meta])* $case:ident = $sql:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum $name { $($(#[$case_doc])* $case,)* }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$case),*];

            pub(super) fn sql(self) -> &'static str {
                match self { $(Self::$case => $sql,)* }
            }
        }
    };
}

expressions! {
    /// A text that calls can be chosen and grouped by.
    Dimension {
        Workspace = "workspace",
        Provider = "provider",
        Model = "model",
        App = "app",
        User = "end_user",
        Session = "session",
        Agent = "agent",
        Prompt = "prompt",
        Templates = "templates",
        Environment = "environment",
        Status = "status",
        ErrorType = "error_type",
        Gap = "gap",
        Fault = "fault",
        ParentTrace = "parent_trace_id",
        RequestId = "request_id",
        ProviderRequestId = "provider_request_id",
    }
}

expressions! {
    /// A number that calls can be grouped by. A duration that is unknown is -1.
    Number {
        Trace = "trace_key",
        LatencyMs = "latency_ms",
        FirstTokenMs = "first_token_ms",
    }
}

expressions! {
    /// What a call adds to a sum.
    Measure {
        Requests = "1",
        Errors = "status = 'error'",
        InputTokens = "coalesce(input_tokens, 0)",
        OutputTokens = "coalesce(output_tokens, 0)",
        Tokens = "coalesce(input_tokens, 0) + coalesce(output_tokens, 0)",
        Metered = "coalesce(input_tokens, output_tokens) IS NOT NULL",
        CacheReadTokens = "coalesce(cache_read_tokens, 0)",
        CacheWriteTokens = "coalesce(cache_write_tokens, 0)",
        ReasoningTokens = "coalesce(reasoning_tokens, 0)",
        Cost = "coalesce(cost_nanos, 0)",
        /// The cost or, failing that, its estimate.
        Spend = "coalesce(cost_nanos, estimated_nanos, 0)",
        Priced = "cost_nanos IS NOT NULL",
        Unpriced = "gap = 'unpriced'",
        Estimated = "gap = 'estimated'",
        Missing = "gap = 'missing'",
        Faults = "length(fault) > 0",
        CacheKnown = "cache_hit IS NOT NULL",
        CacheHits = "coalesce(cache_hit, false)",
        Timed = "duration_us IS NOT NULL",
        Duration = "coalesce(duration_us, 0)",
        Templated = "length(templates) > 0",
    }
}

/// Some of the counted calls. There is none without a [`Scope`].
#[derive(Debug, Clone)]
pub(crate) struct Calls {
    pub(super) scope: Scope,
    pub(super) during: Range<Time>,
    pub(super) tests: Vec<(Dimension, Test)>,
    /// Whether to read our own table, even if usage is set to come from a collector's.
    pub(super) is_own: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Test {
    Is(String),
    IsOneOf(Vec<String>),
    Holds(String),
    /// In any case of ASCII letters.
    HoldsLike(String),
}

impl Calls {
    pub(crate) fn new(scope: &Scope, during: Range<Time>) -> Self {
        Self { scope: scope.clone(), during, tests: Vec::new(), is_own: false }
    }

    /// Those that pass the test too, if there is one.
    pub(crate) fn whose(mut self, dimension: Dimension, test: impl Into<Option<Test>>) -> Self {
        self.tests.extend(test.into().map(|test| (dimension, test)));
        self
    }

    pub(crate) fn since(mut self, start: Time) -> Self {
        self.during.start = self.during.start.max(start);
        self
    }

    pub(crate) fn ingested_here(self) -> Self {
        Self { is_own: true, ..self }
    }

    pub(crate) fn during(&self) -> Range<Time> {
        self.during.clone()
    }

    /// Every test, with the scope's first.
    pub(super) fn all_tests(&self) -> Vec<(Dimension, Test)> {
        let of_scope = self.scope.workspace().map(|name| (Dimension::Workspace, Test::Is(name.to_owned())));
        of_scope.into_iter().chain(self.tests.iter().cloned()).collect()
    }
}

/// What calls are grouped by.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Key {
    Nothing,
    Text(Dimension),
    Number(Number),
    /// The start, divided by this many microseconds.
    Period(i64),
}

#[derive(Debug, Clone)]
pub(crate) struct Grouping {
    pub(crate) calls: Calls,
    pub(crate) key: Key,
    pub(crate) measures: Vec<Measure>,
    /// What the sums of some of those measures must be.
    pub(crate) having: Vec<(Measure, RangeInclusive<i64>)>,
    pub(crate) order: Order,
    pub(crate) page: Range<usize>,
}

/// How groups are sorted. Ties go by key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    Key,
    Most(Measure),
    Newest,
}

impl Grouping {
    /// Every group, in the order of the keys.
    pub(crate) fn new(calls: &Calls, key: Key, measures: &[Measure]) -> Self {
        let (calls, measures) = (calls.clone(), measures.to_vec());
        Self { calls, key, measures, having: Vec::new(), order: Order::Key, page: 0..u32::MAX as usize }
    }

    /// One page of the groups in an order. If they lack the sum that decides it, that comes last.
    pub(crate) fn ranked(mut self, order: Order, page: Range<usize>) -> Self {
        if let Order::Most(measure) = order
            && !self.measures.contains(&measure)
        {
            self.measures.push(measure);
        }
        Self { order, page, ..self }
    }

    /// The same page, with no sum but the one that decides it.
    pub(super) fn only_ranked(&self) -> Self {
        Self::new(&self.calls, self.key, &[]).ranked(self.order, self.page.clone())
    }

    pub(super) fn position(&self, measure: Measure) -> usize {
        self.measures.iter().position(|known| *known == measure).unwrap_or_default()
    }
}

#[derive(Debug, Clone, Default, PartialEq, serde::Deserialize, clickhouse::Row)]
pub(crate) struct Group {
    /// The key, if that is a text.
    pub(crate) text: String,
    /// The key, if that is a number.
    pub(crate) number: i64,
    /// When its newest call started.
    pub(crate) last_us: i64,
    /// In the order of the grouping's measures.
    pub(crate) sums: Vec<i64>,
}
