//! What the export thread does.

use std::time::Duration;

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::InstrumentationScope;
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;
use serde::Serialize;
use spantap_model::{Conventions, Observation, feed};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::client::Client;
use crate::protobuf::Writer;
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
    /// Whether the resource says how many records have been dropped, if need be in a request with none.
    pub(crate) reports_drops: bool,
}

/// The records of a batch, in as few requests as will hold them.
#[derive(Default)]
struct Records {
    /// Each is field 2 of a `ScopeSpans` or a `ScopeLogs`.
    written: Writer,
    /// Where each request's records start, and how many it has.
    requests: Vec<(usize, usize)>,
}

impl Records {
    fn add(&mut self, write: impl FnOnce(&mut Writer)) {
        let start = self.written.0.len();
        self.written.message(2, write);
        match self.requests.last_mut() {
            Some((first, count)) if self.written.0.len() - *first <= MAX_REQUEST_BYTES => *count += 1,
            _ => self.requests.push((start, 1)),
        }
    }

    fn add_empty_request(&mut self) {
        self.requests.push((self.written.0.len(), 0));
    }

    /// Takes the first request's records, if no more can join them or `is_last` says that none will come.
    fn take(&mut self, is_last: bool) -> Option<(Vec<u8>, usize)> {
        let (_, count) = (self.requests.len() > usize::from(!is_last)).then(|| self.requests.remove(0))?;
        let end = self.requests.first().map_or(self.written.0.len(), |(start, _)| *start);
        self.requests.iter_mut().for_each(|(start, _)| *start -= end);
        let rest = self.written.0.split_off(end);
        Some((std::mem::replace(&mut self.written.0, rest), count))
    }
}

impl Renderer {
    pub(crate) async fn send_spans(&self, client: Client, queue: &Queue, metrics: &Metrics) {
        let render = |call: &Observation, records: &mut Records| {
            let attributes = self.conventions.attributes_within(call, self.limits.attributes);
            records.add(|out| records::span(out, call, &attributes, self.limits));
        };
        self.send_all::<ExportTraceServiceRequest>(client, queue, metrics, render).await;
    }

    pub(crate) async fn send_logs(&self, client: Client, queue: &Queue, metrics: &Metrics) {
        let render = |call: &Observation, records: &mut Records| {
            for event in self.conventions.events(call) {
                records.add(|out| records::log(out, call, &event, self.limits));
            }
        };
        self.send_all::<ExportLogsServiceRequest>(client, queue, metrics, render).await;
    }

    /// Sends records until the queue is closed and empty.
    async fn send_all<Request: Message + Default + Serialize>(
        &self,
        mut client: Client,
        queue: &Queue,
        metrics: &Metrics,
        render: impl Fn(&Observation, &mut Records),
    ) {
        let drops = || self.reports_drops.then(|| queue.dropped());
        let mut reported = self.reports_drops.then_some(0);
        loop {
            let batch = queue.next_batch().await;
            let (is_last, mut records) = (batch.is_none(), Records::default());
            let mut calls = batch.unwrap_or_default().into_iter();
            if calls.len() == 0 && drops() != reported {
                records.add_empty_request();
            }
            loop {
                while let Some((written, count)) = records.take(calls.len() == 0) {
                    let dropped = drops();
                    let (reason, lost) = match client.export::<Request>(self.request(&written, dropped)).await
                    {
                        Ok(rejected) => {
                            reported = dropped;
                            metrics.count_sent(client.signal, count.saturating_sub(rejected));
                            ("rejected", rejected.min(count))
                        }
                        Err(reason) => (reason, count),
                    };
                    metrics.count_dropped(client.signal, reason, lost);
                    queue.count_undelivered(lost);
                }
                let Some(call) = calls.next() else { break };
                render(&call, &mut records);
            }
            if is_last {
                return;
            }
        }
    }

    /// A request for spans and one for log records have the same fields around their records.
    fn request(&self, records: &[u8], dropped: Option<u64>) -> Vec<u8> {
        let (name, version) = ("spantap".into(), env!("CARGO_PKG_VERSION").into());
        let mut request = Writer(Vec::with_capacity(records.len() + self.resource.encoded_len() + 128));
        request.message(1, |of_resource| {
            of_resource.message(1, |resource| {
                resource.0.extend(self.resource.encode_to_vec());
                dropped
                    .into_iter()
                    .for_each(|dropped| records::resource_count(resource, feed::DROPPED, dropped));
            });
            of_resource.message(2, |of_scope| {
                of_scope
                    .bytes(1, InstrumentationScope { name, version, ..Default::default() }.encode_to_vec());
                of_scope.0.extend_from_slice(records);
            });
        });
        request.0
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
            let request = ExportMetricsServiceRequest { resource_metrics: vec![resource] };
            match self.client.export::<ExportMetricsServiceRequest>(request.encode_to_vec()).await {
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

        let mut records = Records::default();
        sizes.into_iter().for_each(|size| records.add(|out| out.0.extend(vec![0; size])));
        let mut take = |is_last| records.take(is_last).map(|(written, count)| (written.len() >> 20, count));
        let taken = [false, false, false, false, true, true].map(&mut take);
        assert_eq!(taken, [Some((2, 2)), Some((1, 1)), Some((5, 1)), None, Some((0, 2)), None]);
    }
}
