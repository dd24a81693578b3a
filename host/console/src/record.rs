//! The rows that both stores hold. In them, an empty text stands for one that is unknown.

use sha2::{Digest, Sha256};
use spantap_model::Text;
pub(crate) use spantap_model::feed::MAX_NAME_BYTES;
use spantap_model::feed::name_of;

use crate::store::table;

const NANOS_PER_USD: f64 = 1e9;

table! {
    /// One span: a model call, an agent's run, a tool call, a retrieval or a step of a workflow.
    ///
    /// ClickHouse's column `brief` lists these fields in this order, so a change to them needs a migration.
    Record {
        workspace: Text,
        /// See [`trace_key`].
        trace_key: i64,
        trace_id: Text,
        span_id: Text,
        parent_id: Text,
        /// The trace that a direct execution says it was started from.
        parent_trace_id: Text,
        name: Text,
        /// One of the words in [`kind`].
        kind: Text,
        operation: Text,
        service: Text,
        start_us: i64,
        duration_us: Option<i64>,
        first_token_us: Option<i64>,
        /// `success`, `error`, `cancelled` or `unknown`.
        status: Text,
        error_type: Text,
        provider: Text,
        model: Text,
        app: Text,
        end_user: Text,
        session: Text,
        agent: Text,
        prompt: Text,
        /// Every prompt template that was used, each as [`listed`] writes it.
        templates: Text,
        environment: Text,
        request_id: Text,
        provider_request_id: Text,
        input_tokens: Option<i64>,
        output_tokens: Option<i64>,
        cache_read_tokens: Option<i64>,
        cache_write_tokens: Option<i64>,
        reasoning_tokens: Option<i64>,
        /// In whole billionths of a dollar, so that sums are exact in any order.
        cost_nanos: Option<i64>,
        estimated_nanos: Option<i64>,
        /// Why the cost is not known: `estimated`, `missing` or `unpriced`.
        gap: Text,
        /// How the tap's plugin failed.
        fault: Text,
        cache_hit: Option<bool>,
        attempts: Option<i64>,
        fallback: Option<bool>,
        /// Whether it is a call whose usage no span below it also reports. Only these are in totals.
        counted: bool,
        /// How often a later span has changed it.
        revision: u32,
        /// 1, or in ClickHouse -1 for a row that cancels an old revision.
        sign: i8,
        status_message: Text,
        /// A JSON object.
        attributes: Text,
        /// A JSON array.
        events: Text,
    }
}

table! {
    /// A judgement of a trace, or of one of its spans.
    ScoreRecord {
        workspace: String,
        id: String,
        trace_key: i64,
        trace_id: String,
        span_id: String,
        name: String,
        value: f64,
        source: String,
        comment: String,
        start_us: i64,
    }
}

pub(crate) mod kind {
    pub(crate) const GENERATION: &str = "generation";
    pub(crate) const EMBEDDING: &str = "embedding";
    pub(crate) const AGENT: &str = "agent";
    pub(crate) const TOOL: &str = "tool";
    pub(crate) const RETRIEVAL: &str = "retrieval";
    pub(crate) const WORKFLOW: &str = "workflow";
    pub(crate) const OTHER: &str = "span";
}

impl Record {
    pub(crate) fn is_model_call(&self) -> bool {
        matches!(&*self.kind, kind::GENERATION | kind::EMBEDDING)
    }

    pub(crate) fn has_spend(&self) -> bool {
        let amounts = [self.input_tokens, self.output_tokens, self.cost_nanos, self.estimated_nanos];
        amounts.into_iter().flatten().any(|amount| amount > 0) || self.gap == "estimated"
    }

    pub(crate) fn is_error(&self) -> bool {
        self.status == "error"
    }

    pub(crate) fn end_us(&self) -> i64 {
        self.start_us + self.duration_us.unwrap_or_default()
    }
}

/// A short stand-in for a trace's id, which keeps indexes small. Look-ups also compare the ids.
pub(crate) fn trace_key(workspace: &str, trace_id: &str) -> i64 {
    let digest = Sha256::new().chain_update(workspace).chain_update([0]).chain_update(trace_id).finalize();
    digest.first_chunk().map_or(0, |bytes| i64::from_be_bytes(*bytes))
}

/// A name as a member of a list, in which it can then be found whole.
pub(crate) fn listed(name: &str) -> String {
    format!("\n{name}\n")
}

pub(crate) fn is_name(text: &str) -> bool {
    !text.trim().is_empty() && text.len() <= MAX_NAME_BYTES && !text.contains(char::is_control)
}

/// Makes a name of any text.
pub(crate) fn to_name(text: &str) -> Text {
    name_of(text).into()
}

pub(crate) fn known(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

pub(crate) fn to_nanos(usd: f64) -> i64 {
    (usd * NANOS_PER_USD).round() as i64
}

pub(crate) fn to_usd(nanos: i64) -> f64 {
    nanos as f64 / NANOS_PER_USD
}

pub(crate) fn to_millis(micros: i64) -> f64 {
    micros as f64 / 1000.0
}
