//! From a span to its row.

use serde_json::Value;
use spantap_model::{Prices, Text};

use super::{Span, first, names, pricing};
use crate::record::{MAX_NAME_BYTES, Record, is_name, kind, listed, to_name, to_nanos, trace_key};
use crate::time::{DAY, SECOND, Time};
use crate::trace::templates;

/// No real call comes near these. They keep sums far from overflowing.
const MAX_USD: f64 = 1e6;
const MAX_TOKENS: f64 = 1e10;
const MAX_DURATION: i64 = 24 * DAY;
const MAX_TEMPLATES: usize = 32;
const MAX_MESSAGE_BYTES: usize = 4096;

impl Span<'_> {
    /// The workspace that the span or its resource names.
    pub(crate) fn workspace(&self) -> Option<String> {
        self.get(names::WORKSPACE).map(plain)
    }

    /// The error is why the span is rejected.
    pub(crate) fn to_record(&self, workspace: &str, prices: Option<&Prices>) -> Result<Record, String> {
        let own_id = self.span_id.strip_suffix("-root").unwrap_or(&self.span_id);
        let parent_id = Some(&*self.parent_id).filter(|id| !id.is_empty());
        if ![workspace, &self.trace_id, own_id].into_iter().chain(parent_id).all(is_name) {
            return Err(format!(
                "its workspace or an id is empty, not plain text, or over {MAX_NAME_BYTES} bytes"
            ));
        }
        if self.duration_us.is_some_and(|duration| !(0..=MAX_DURATION).contains(&duration)) {
            return Err("it lasts less than no time, or over 24 days".into());
        }
        if !(1..Time::LAST.0).contains(&self.start_us) {
            return Err("it has no start time, or one after 2099".into());
        }
        let count =
            |names| Ok::<_, String>(self.number(names, MAX_TOKENS)?.map(|count| count.round() as i64));
        let seconds = self.number(names::FIRST_TOKEN_SECONDS, (MAX_DURATION / SECOND) as f64)?;
        let (operation, templates) = (self.operation(), self.templates());
        let mut record = Record {
            workspace: workspace.into(),
            trace_key: trace_key(workspace, &self.trace_id),
            trace_id: self.trace_id.clone(),
            span_id: self.span_id.clone(),
            parent_id: self.parent_id.clone(),
            parent_trace_id: self.text(&[names::PARENT_TRACE]),
            name: to_name(&self.name),
            kind: self.kind(&operation).into(),
            operation,
            service: self.text(names::SERVICE),
            start_us: self.start_us,
            duration_us: self.duration_us,
            first_token_us: seconds.map(|seconds| (seconds * SECOND as f64).round() as i64),
            status: self.status().into(),
            error_type: self.error_type(),
            provider: pricing::provider(&self.text(names::PROVIDER)),
            model: self.text(names::MODEL),
            app: self.text(names::APP),
            end_user: self.text(names::USER),
            session: self.text(names::SESSION),
            agent: self.text(names::AGENT),
            prompt: templates.first().cloned().unwrap_or_default(),
            templates: templates.iter().map(|name| listed(name)).collect(),
            environment: self.text(names::ENVIRONMENT),
            request_id: self.text(names::REQUEST_ID),
            provider_request_id: self.text(names::PROVIDER_REQUEST_ID),
            input_tokens: count(names::INPUT_TOKENS)?,
            output_tokens: count(names::OUTPUT_TOKENS)?,
            cache_read_tokens: count(names::CACHE_READ_TOKENS)?,
            cache_write_tokens: count(names::CACHE_WRITE_TOKENS)?,
            reasoning_tokens: count(names::REASONING_TOKENS)?,
            cost_nanos: self.number(names::COST, MAX_USD)?.map(to_nanos),
            estimated_nanos: self.number(names::ESTIMATED_COST, MAX_USD)?.map(to_nanos),
            fault: self.text(names::FAULT),
            cache_hit: self.flag(names::CACHE_HIT),
            attempts: count(names::ATTEMPTS)?,
            fallback: self.flag(names::FALLBACK),
            sign: 1,
            status_message: self.status_message[..self.status_message.floor_char_boundary(MAX_MESSAGE_BYTES)]
                .into(),
            attributes: serde_json::to_string(&self.attributes).map_err(|error| error.to_string())?.into(),
            events: serde_json::to_string(&self.events).map_err(|error| error.to_string())?.into(),
            ..Record::default()
        };
        if record.operation == "fetch_response" {
            // The usage of a stored response was spent when it was made, and not each time that it is read.
            (record.input_tokens, record.output_tokens, record.cost_nanos) = (None, None, None);
        }
        self.settle_cost(&mut record, prices);
        if record.request_id.is_empty() && (record.is_model_call() || record.has_spend()) {
            record.request_id = to_name(&format!("req_{}", self.span_id));
        }
        if record.kind == kind::AGENT && record.agent.is_empty() {
            record.agent = to_name(record.name.trim_start_matches("invoke_agent"));
        }
        Ok(record)
    }

    fn settle_cost(&self, record: &mut Record, prices: Option<&Prices>) {
        let gaps = self.attributes.get(names::INCOMPLETE).and_then(Value::as_array);
        let is_partial =
            gaps.into_iter().flatten().any(|gap| gap == "usage_partial" || gap == "usage_missing");
        let has_usage = record.input_tokens.or(record.output_tokens).is_some();
        if record.cost_nanos.is_none() && has_usage && !is_partial {
            record.cost_nanos = prices.and_then(|prices| pricing::cost(prices, self, record)).map(to_nanos);
        }
        let gap = if record.cost_nanos.is_some() {
            record.estimated_nanos = None;
            ""
        } else if record.estimated_nanos.is_some() || self.get(names::ESTIMATED_TOKENS).is_some() {
            "estimated"
        } else if has_usage && !is_partial {
            "unpriced"
        } else if record.is_model_call() && (has_usage || !record.is_error()) {
            "missing"
        } else {
            ""
        };
        record.gap = gap.into();
    }

    fn operation(&self) -> Text {
        match self.text(names::OPERATION).to_ascii_lowercase() {
            older if older == "completion" => "text_completion".into(),
            older if older == "embedding" => "embeddings".into(),
            operation => operation,
        }
    }

    fn kind(&self, operation: &str) -> &'static str {
        let of = |word: &str| match word {
            "chat" | "text_completion" | "generate_content" | "llm" | "generation" => Some(kind::GENERATION),
            "embeddings" | "embedding" => Some(kind::EMBEDDING),
            "invoke_agent" | "create_agent" | "invoke_runner" | "agent" => Some(kind::AGENT),
            "execute_tool" | "tool" => Some(kind::TOOL),
            "retrieval" | "retriever" => Some(kind::RETRIEVAL),
            "invoke_workflow" | "plan" | "chain" | "workflow" | "task" => Some(kind::WORKFLOW),
            "fetch_response" => Some(kind::OTHER),
            _ => None,
        };
        let by_model = if self.get(names::MODEL).is_some() { kind::GENERATION } else { kind::OTHER };
        of(operation).or_else(|| of(&self.text(names::KIND).to_ascii_lowercase())).unwrap_or(by_model)
    }

    fn status(&self) -> &'static str {
        match self.get(names::OUTCOME).and_then(Value::as_str) {
            _ if self.is_error => "error",
            Some("cancelled") => "cancelled",
            Some("unknown") => "unknown",
            _ if self.get(names::ERROR_TYPE).is_some() => "error",
            _ => "success",
        }
    }

    fn error_type(&self) -> Text {
        if self.status() != "error" {
            return Text::default();
        }
        let thrown = || self.events.iter().find_map(|event| event.attributes.get("exception.type"));
        self.get(names::ERROR_TYPE).or_else(thrown).map_or_else(|| "_OTHER".into(), |it| to_name(&plain(it)))
    }

    fn templates(&self) -> Vec<Text> {
        let mut all = Vec::new();
        for name in templates::names_in(&self.attributes, &self.events).map(|name| to_name(&name)) {
            if !name.is_empty() && all.len() < MAX_TEMPLATES && !all.contains(&name) {
                all.push(name);
            }
        }
        all
    }

    fn get(&self, names: &[&str]) -> Option<&Value> {
        first(&self.attributes, names).or_else(|| first(&self.resource, names))
    }

    fn text(&self, names: &[&str]) -> Text {
        match self.get(names) {
            Some(Value::String(text)) => to_name(text),
            Some(number @ Value::Number(_)) => number.to_string().into(),
            _ => Text::default(),
        }
    }

    fn flag(&self, names: &[&str]) -> Option<bool> {
        first(&self.attributes, names)
            .and_then(|value| value.as_bool().or_else(|| value.as_str()?.parse().ok()))
    }

    fn number(&self, names: &[&str], most: f64) -> Result<Option<f64>, String> {
        let read = |value: &Value| {
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            number
                .filter(|number| (0.0..=most).contains(number))
                .ok_or_else(|| format!("`{}` is not a number from 0 to {most}", names[0]))
        };
        first(&self.attributes, names).map(read).transpose()
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
