//! A trace as one row.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::span_type;
use crate::App;
use crate::access::Scope;
use crate::error::Result;
use crate::ingest::names;
use crate::record::{Record, known, to_millis, to_usd};
use crate::store::{Detail, Group};
use crate::time::Time;
use crate::trace::Details;

#[derive(Serialize, ToSchema)]
pub(super) struct Execution {
    pub(super) trace_id: String,
    pub(super) parent_trace_id: Option<String>,
    pub(super) session_id: Option<String>,
    agent_id: Option<String>,
    source: Option<String>,
    /// Of its first call, as is `model`.
    provider: Option<String>,
    model: Option<String>,
    total_tokens_in: Option<i64>,
    total_tokens_out: Option<i64>,
    /// Always null, as is `tokens_out`.
    tokens_in: Option<i64>,
    tokens_out: Option<i64>,
    cost_usd: Option<f64>,
    /// Of the whole trace.
    latency_ms: Option<f64>,
    created_at: Time,
    template_count: usize,
    span_count: usize,
    span_type_breakdown: BTreeMap<String, usize>,
    has_errors: bool,
    error_message: Option<String>,
    pub(super) unique_agents: BTreeSet<String>,
    unique_models: BTreeSet<String>,
    #[schema(value_type = Option<Object>)]
    metadata: Option<Value>,
}

impl Execution {
    /// The traces that are the keys of these groups, in their order.
    pub(super) async fn all(app: &App, scope: &Scope, groups: &[Group]) -> Result<Vec<Self>> {
        let keys = Vec::from_iter(groups.iter().map(|group| group.number));
        let spans = app.store.traces(scope, &keys, None, Detail::Brief).await?;
        // Only one that was logged directly has attributes that are shown here.
        let logged = Vec::from_iter(
            spans.iter().filter(|span| span.span_id.strip_suffix("-root") == Some(&span.trace_id)),
        );
        let logged = app.store.whole(scope, &logged, &(Time::FIRST..Time::LAST)).await?;
        let logged =
            HashMap::from_iter(logged.into_iter().map(|span| ((span.trace_key, span.span_id.clone()), span)));

        let mut traces = HashMap::<_, Vec<_>>::default();
        for span in &spans {
            traces
                .entry(span.trace_key)
                .or_default()
                .push(logged.get(&(span.trace_key, span.span_id.clone())).unwrap_or(span));
        }
        Ok(keys.iter().filter_map(|key| Self::of(traces.remove(key)?)).collect())
    }

    pub(super) fn of(mut spans: Vec<&Record>) -> Option<Self> {
        spans.sort_by_key(|span| (span.start_us, &span.span_id));
        let (first, calls) = (*spans.first()?, spans.iter().copied().filter(|span| span.counted));
        let call = calls.clone().next().unwrap_or(first);
        let sum = |of: fn(&Record) -> Option<i64>| calls.clone().filter_map(of).reduce(i64::saturating_add);
        let any = |of: fn(&Record) -> &str| [call].iter().chain(&spans).find_map(|span| known(of(span)));
        let all = |of: fn(&Record) -> &str| spans.iter().filter_map(|span| known(of(span))).collect();
        let end = spans.iter().filter(|span| span.duration_us.is_some()).map(|span| span.end_us()).max();
        let failed = spans.iter().find(|span| span.is_error());
        let templates = BTreeSet::from_iter(
            spans.iter().flat_map(|span| span.templates.split('\n')).filter(|it| !it.is_empty()),
        );
        let mut span_type_breakdown = BTreeMap::new();
        spans.iter().for_each(|span| *span_type_breakdown.entry(span_type(span)).or_default() += 1);
        let mut attributes = Details::of(call).attributes;
        Some(Self {
            trace_id: first.trace_id.to_string(),
            parent_trace_id: any(|span| &span.parent_trace_id),
            session_id: any(|span| &span.session),
            agent_id: any(|span| &span.agent),
            source: attributes
                .get(names::SOURCE)
                .and_then(Value::as_str)
                .and_then(known)
                .or(any(|span| &span.service)),
            provider: known(&call.provider),
            model: known(&call.model),
            total_tokens_in: sum(|call| call.input_tokens),
            total_tokens_out: sum(|call| call.output_tokens),
            tokens_in: None,
            tokens_out: None,
            cost_usd: sum(|call| call.cost_nanos).map(to_usd),
            latency_ms: end.map(|end| to_millis(end - first.start_us)),
            created_at: Time(first.start_us),
            template_count: templates.len(),
            span_count: spans.len(),
            span_type_breakdown,
            has_errors: failed.is_some(),
            error_message: failed.and_then(|span| known(&span.status_message).or(known(&span.error_type))),
            unique_agents: all(|span| &span.agent),
            unique_models: all(|span| &span.model),
            metadata: attributes.swap_remove(names::METADATA).filter(Value::is_object),
        })
    }
}
