//! What a collector took, beside what spantap says that it sent and dropped.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::metrics::v1::{metric, number_data_point};
use prost::Message;

/// A span with either of these, and no [`FAILURE`], shows that its bodies were read.
pub(crate) const PROOFS: [&str; 2] = ["gen_ai.usage.input_tokens", "jsonrpc.request.id"];
pub(crate) const FAILURE: &str = "error.type";

#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(crate) spans: Ledger,
    pub(crate) logs: Ledger,
    /// Of the spans taken, those with one of the [`PROOFS`].
    pub(crate) with_usage: usize,
    /// Those that are not of an inference, and so have no log record.
    pub(crate) unlogged: usize,
    /// How many of them have each outcome, and each reason to be incomplete.
    pub(crate) marks: BTreeMap<String, usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    pub(crate) taken: usize,
    sent: usize,
    /// By reason.
    pub(crate) dropped: BTreeMap<String, usize>,
}

impl Tally {
    /// Each call has a span and a log record that were either taken or counted as dropped.
    pub(crate) fn check_balanced(&self, calls: usize) -> Result<()> {
        for (Ledger { taken, sent, dropped }, unsent) in [(&self.spans, 0), (&self.logs, self.unlogged)] {
            let is_balanced = taken == sent && taken + dropped.values().sum::<usize>() + unsent == calls;
            ensure!(is_balanced, "{calls} calls are not accounted for: {self:?}");
        }
        Ok(())
    }

    /// Nothing was dropped, and each call that was not cancelled has its usage.
    pub(crate) fn check_whole(&self, calls: usize, cancelled: usize) -> Result<()> {
        self.check_balanced(calls)?;
        let found = [self.spans.taken, self.logs.taken, self.with_usage, self.marked("cancelled")];
        let is_whole = found == [calls, calls - self.unlogged, calls - cancelled, cancelled];
        ensure!(is_whole, "of {calls} calls, with {cancelled} cancelled: {self:?}");
        Ok(())
    }

    pub(crate) fn marked(&self, mark: &str) -> usize {
        self.marks.get(mark).copied().unwrap_or(0)
    }

    /// Takes a batch, but for as many as `to_reject` says, and returns that number.
    pub(super) fn read_spans(&mut self, body: &[u8], to_reject: impl Fn(usize) -> usize) -> Result<usize> {
        let resources = ExportTraceServiceRequest::decode(body)?.resource_spans;
        let spans = Vec::from_iter(resources.iter().flat_map(|it| &it.scope_spans).flat_map(|it| &it.spans));
        let rejected = to_reject(spans.len());
        for span in &spans[rejected..] {
            self.spans.taken += 1;
            let has = |key| find(&span.attributes, key).is_some();
            self.with_usage += usize::from(PROOFS.into_iter().any(has) && !has(FAILURE));
            let operation = find(&span.attributes, "gen_ai.operation.name").map(strings).unwrap_or_default();
            self.unlogged +=
                usize::from(!matches!(operation[..], ["chat" | "text_completion" | "generate_content"]));
            for key in ["spantap.outcome", "spantap.incomplete"] {
                for mark in find(&span.attributes, key).map(strings).unwrap_or_default() {
                    *self.marks.entry(mark.into()).or_default() += 1;
                }
            }
        }
        Ok(rejected)
    }

    pub(super) fn read_logs(&mut self, body: &[u8], to_reject: impl Fn(usize) -> usize) -> Result<usize> {
        let resources = ExportLogsServiceRequest::decode(body)?.resource_logs;
        let count = resources.iter().flat_map(|it| &it.scope_logs).map(|it| it.log_records.len()).sum();
        self.logs.taken += count - to_reject(count);
        Ok(to_reject(count))
    }

    /// The counters are cumulative, so the last export holds.
    pub(super) fn read_metrics(&mut self, body: &[u8]) -> Result<()> {
        let resources = ExportMetricsServiceRequest::decode(body)?.resource_metrics;
        for metric in resources.iter().flat_map(|it| &it.scope_metrics).flat_map(|it| &it.metrics) {
            let Some(metric::Data::Sum(sum)) = &metric.data else { continue };
            for point in &sum.data_points {
                let label = |key| find(&point.attributes, key).map(strings).unwrap_or_default().concat();
                let count = match point.value {
                    Some(number_data_point::Value::AsInt(count)) => count as usize,
                    Some(number_data_point::Value::AsDouble(count)) => count as usize,
                    None => 0,
                };
                let ledger = match label("signal").as_str() {
                    "traces" => &mut self.spans,
                    "logs" => &mut self.logs,
                    _ => continue,
                };
                match metric.name.as_str() {
                    "spantap.export.sent" => ledger.sent = count,
                    "spantap.export.dropped" => drop(ledger.dropped.insert(label("reason"), count)),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

fn find<'a>(attributes: &'a [KeyValue], key: &str) -> Option<&'a AnyValue> {
    attributes.iter().find(|attribute| attribute.key == key)?.value.as_ref()
}

fn strings(value: &AnyValue) -> Vec<&str> {
    match &value.value {
        Some(any_value::Value::StringValue(text)) => vec![text],
        Some(any_value::Value::ArrayValue(array)) => array.values.iter().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}
