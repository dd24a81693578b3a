//! What the export thread does.

use std::time::Duration;

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::InstrumentationScope;
use opentelemetry_proto::tonic::logs::v1::{ResourceLogs, ScopeLogs};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans};
use prost::Message;
use serde::Serialize;
use spantap_model::{Conventions, Observation};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::client::Client;
use crate::queue::Queue;
use crate::settings::SpanLimits;
use crate::{Metrics, records};

/// Many collectors refuse a request of more than 4 MiB.
const MAX_REQUEST_BYTES: usize = 3 << 20;

/// What spans and log records are rendered with.
pub(crate) struct Renderer {
    pub(crate) conventions: Conventions,
    pub(crate) limits: SpanLimits,
    pub(crate) resource: Resource,
}

impl Renderer {
    pub(crate) async fn send_spans(&self, client: Client, queue: &Queue, metrics: &Metrics) {
        let render = |call: &Observation| [records::span(call, &self.conventions, self.limits)];
        let wrap = |spans| {
            let scope_spans = vec![ScopeSpans { scope: scope(), spans, ..Default::default() }];
            let resource =
                ResourceSpans { resource: Some(self.resource.clone()), scope_spans, ..Default::default() };
            ExportTraceServiceRequest { resource_spans: vec![resource] }
        };
        send_all(client, queue, metrics, render, wrap).await;
    }

    pub(crate) async fn send_logs(&self, client: Client, queue: &Queue, metrics: &Metrics) {
        let render = |call: &Observation| records::logs(call, &self.conventions, self.limits);
        let wrap = |log_records| {
            let scope_logs = vec![ScopeLogs { scope: scope(), log_records, ..Default::default() }];
            let resource =
                ResourceLogs { resource: Some(self.resource.clone()), scope_logs, ..Default::default() };
            ExportLogsServiceRequest { resource_logs: vec![resource] }
        };
        send_all(client, queue, metrics, render, wrap).await;
    }
}

fn scope() -> Option<InstrumentationScope> {
    Some(InstrumentationScope {
        name: "spantap".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        ..Default::default()
    })
}

/// Sends records until the queue is closed and empty.
async fn send_all<Record: Message, Records: IntoIterator<Item = Record>, Request: Message + Serialize>(
    mut client: Client,
    queue: &Queue,
    metrics: &Metrics,
    render: impl Fn(&Observation) -> Records,
    wrap: impl Fn(Vec<Record>) -> Request,
) {
    while let Some(batch) = queue.next_batch().await {
        for records in by_size(batch.into_iter().flat_map(|observation| render(&observation))) {
            let count = records.len();
            match client.export(&wrap(records)).await {
                Ok(rejected) => {
                    metrics.count_sent(client.signal, count.saturating_sub(rejected));
                    metrics.count_dropped(client.signal, "rejected", rejected.min(count));
                }
                Err(reason) => metrics.count_dropped(client.signal, reason, count),
            }
        }
    }
}

pub(crate) struct MetricSender {
    pub(crate) client: Client,
    pub(crate) interval: Duration,
}

impl MetricSender {
    /// Sends the metrics at each interval, until shutdown begins.
    pub(crate) async fn run(&mut self, metrics: &Metrics, mut is_stopping: watch::Receiver<bool>) {
        while timeout(self.interval, is_stopping.wait_for(|is_stopping| *is_stopping)).await.is_err() {
            self.send(metrics).await;
        }
    }

    pub(crate) async fn send(&mut self, metrics: &Metrics) {
        let Some(mut resource) = metrics.to_otlp().resource_metrics.pop() else { return };
        let Some(mut scope) = resource.scope_metrics.pop() else { return };
        for part in by_size(std::mem::take(&mut scope.metrics).into_iter()) {
            let (mut resource, mut scope) = (resource.clone(), scope.clone());
            scope.metrics = part;
            resource.scope_metrics.push(scope);
            match self.client.export(&ExportMetricsServiceRequest { resource_metrics: vec![resource] }).await
            {
                Ok(rejected) => metrics.count_dropped("metrics", "rejected", rejected),
                Err(reason) => metrics.count_dropped("metrics", reason, 1),
            }
        }
    }
}

/// Groups messages so that each group fits in a request.
fn by_size<M: Message>(messages: impl Iterator<Item = M>) -> impl Iterator<Item = Vec<M>> {
    let mut sized = messages.map(|message| (message.encoded_len(), message)).peekable();
    std::iter::from_fn(move || {
        let (mut bytes, first) = sized.next()?;
        let mut group = vec![first];
        while let Some((len, message)) = sized.next_if(|(len, _)| bytes + len <= MAX_REQUEST_BYTES) {
            bytes += len;
            group.push(message);
        }
        Some(group)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_are_capped_by_bytes() {
        let sizes = [1 << 20, 1 << 20, 1 << 20, 5 << 20, 1, 1];
        let groups = by_size(sizes.into_iter().map(|size| vec![0_u8; size]));
        assert_eq!(groups.map(|group| group.len()).collect::<Vec<_>>(), [2, 1, 1, 2]);
    }
}
