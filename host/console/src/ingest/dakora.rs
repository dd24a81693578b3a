//! Dakora's own formats: spans in JSON, and an execution that is logged directly.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Attributes, Event, Receiver, Span, names, otlp_json};
use crate::time::Time;

/// A span in Dakora's JSON.
#[derive(Deserialize, ToSchema)]
pub(crate) struct DakoraSpan {
    trace_id: String,
    span_id: String,
    parent_span_id: Option<String>,
    span_name: Option<String>,
    #[schema(value_type = Option<Object>)]
    attributes: Option<Attributes<'static>>,
    events: Option<Vec<Event>>,
    #[schema(value_type = u64)]
    start_time_ns: Value,
    #[serde(default)]
    #[schema(value_type = Option<u64>)]
    end_time_ns: Value,
    status_code: Option<String>,
    status_message: Option<String>,
}

pub(crate) fn read(spans: Vec<&RawValue>, receiver: &mut impl Receiver) {
    for raw in spans {
        receiver.span(super::parse(raw).and_then(span));
    }
}

fn span(span: DakoraSpan) -> Result<Span<'static>, String> {
    let times = otlp_json::nanos(&span.start_time_ns).zip(otlp_json::nanos(&span.end_time_ns));
    let (start, end) = times.ok_or("a time is not a whole number")?;
    let read = Span {
        trace_id: span.trace_id.into(),
        span_id: span.span_id.into(),
        parent_id: span.parent_span_id.unwrap_or_default().into(),
        name: span.span_name.unwrap_or_default(),
        is_error: span.status_code.is_some_and(|code| code.to_ascii_uppercase().ends_with("ERROR")),
        status_message: span.status_message.unwrap_or_default(),
        attributes: span.attributes.unwrap_or_default(),
        events: span.events.unwrap_or_default(),
        ..Span::default()
    };
    read.between(start, end)
}

/// One model call, logged without a tracer.
#[derive(Deserialize, ToSchema)]
pub(crate) struct DirectExecution {
    /// Any name. A second execution with the same one is ignored.
    pub(crate) trace_id: String,
    parent_trace_id: Option<String>,
    session_id: Option<String>,
    user_id: Option<String>,
    agent_id: Option<String>,
    source: Option<String>,
    provider: Option<String>,
    model: Option<String>,
    tokens_in: Option<u32>,
    tokens_out: Option<u32>,
    /// In place of the price list's.
    cost_usd: Option<f64>,
    latency_ms: Option<f64>,
    /// Each has `role` and `content`. The assistant's last turns are the output.
    #[schema(value_type = Option<Vec<Object>>)]
    conversation_history: Option<Vec<Attributes<'static>>>,
    template_usages: Option<Vec<TemplateUsage>>,
    #[schema(value_type = Option<Object>)]
    metadata: Option<Attributes<'static>>,
}

/// The use of a prompt template in a call.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct TemplateUsage {
    pub(crate) prompt_id: String,
    #[serde(default)]
    #[schema(value_type = Option<String>)]
    pub(crate) version: Value,
    #[serde(default)]
    #[schema(value_type = Option<Object>)]
    pub(crate) inputs: Option<Attributes<'static>>,
    /// Its place among the call's templates.
    #[serde(skip_deserializing)]
    #[schema(required = false)]
    pub(crate) position: usize,
    pub(crate) role: Option<String>,
    pub(crate) source: Option<String>,
    pub(crate) message_index: Option<i64>,
}

impl DirectExecution {
    /// As a span that has just ended.
    pub(crate) fn into_span(self) -> Span<'static> {
        let mut input = self.conversation_history.unwrap_or_default();
        let asked = input.iter().rposition(|turn| turn.get("role").is_none_or(|role| role != "assistant"));
        let output = input.split_off(asked.map_or(0, |last| last + 1));
        let attributes = [
            (names::OPERATION[0], json!("chat")),
            (names::PROVIDER[0], json!(self.provider)),
            (names::REQUEST_MODEL[0], json!(self.model)),
            (names::INPUT_TOKENS[0], json!(self.tokens_in)),
            (names::OUTPUT_TOKENS[0], json!(self.tokens_out)),
            (names::COST[0], json!(self.cost_usd)),
            (names::AGENT[0], json!(self.agent_id)),
            (names::SESSION[0], json!(self.session_id)),
            (names::USER[0], json!(self.user_id)),
            (names::INPUT_MESSAGES, json!(input)),
            (names::OUTPUT_MESSAGES, json!(output)),
            (names::TEMPLATE_USAGES, json!(self.template_usages)),
            (names::SOURCE, json!(self.source)),
            (names::METADATA, json!(self.metadata)),
            (names::PARENT_TRACE, json!(self.parent_trace_id)),
        ];
        let given = attributes.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([]));
        let duration_us = self.latency_ms.map(|millis| (millis * 1000.0).round() as i64);
        Span {
            span_id: format!("{}-root", self.trace_id).into(),
            trace_id: self.trace_id.into(),
            name: self.model.map_or_else(|| "chat".into(), |model| format!("chat {model}")),
            start_us: Time::now().0.saturating_sub(duration_us.unwrap_or_default()),
            duration_us,
            attributes: given.map(|(name, value)| (name.into(), value)).collect(),
            ..Span::default()
        }
    }
}
