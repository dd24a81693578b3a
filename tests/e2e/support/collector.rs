//! A collector that keeps what it is sent, and answers as it is told.

use std::collections::VecDeque;
use std::io::Read;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use http::{HeaderMap, Response};
use http_body_util::BodyExt;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::number_data_point;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;

use super::net;

#[derive(Clone)]
pub(crate) struct Received {
    pub(crate) path: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

pub(crate) struct Collector {
    pub(crate) address: SocketAddr,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Collector {
    pub(crate) fn start() -> Self {
        Self::answering([])
    }

    /// Gives these answers to the first requests with spans, and 200 to all others.
    pub(crate) fn answering(answers: impl IntoIterator<Item = (u16, Vec<u8>)>) -> Self {
        let answers = Arc::new(Mutex::new(VecDeque::from_iter(answers)));
        let received = Arc::<Mutex<Vec<_>>>::default();
        let log = received.clone();
        let address = net::serve(move |request| {
            let (log, answers) = (log.clone(), answers.clone());
            async move {
                let (head, body) = request.into_parts();
                let mut body = body.collect().await.unwrap().to_bytes().to_vec();
                if head.headers.contains_key("content-encoding") {
                    flate2::read::GzDecoder::new(&*std::mem::take(&mut body)).read_to_end(&mut body).unwrap();
                }
                let path = head.uri.path().to_owned();
                let answer = path.ends_with("traces").then(|| answers.lock().unwrap().pop_front()).flatten();
                log.lock().unwrap().push(Received { path, headers: head.headers, body });
                let (status, body) = answer.unwrap_or((200, Vec::new()));
                Response::builder().status(status).body(Body::from(body)).unwrap()
            }
        });
        Self { address, received }
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub(crate) fn received(&self, signal: &str) -> Vec<Received> {
        self.received
            .lock()
            .unwrap()
            .iter()
            .filter(|received| received.path.ends_with(signal))
            .cloned()
            .collect()
    }

    pub(crate) fn spans(&self) -> Vec<Span> {
        let requests = self
            .received("traces")
            .into_iter()
            .map(|received| ExportTraceServiceRequest::decode(&*received.body));
        let scopes = requests
            .flat_map(|request| request.unwrap().resource_spans)
            .flat_map(|resource| resource.scope_spans);
        scopes.flat_map(|scope| scope.spans).collect()
    }

    /// The attributes of the resource in the latest request for spans, which may have none.
    pub(crate) fn resource(&self) -> Option<Vec<KeyValue>> {
        let mut request = ExportTraceServiceRequest::decode(&*self.received("traces").pop()?.body).unwrap();
        Some(request.resource_spans.pop()?.resource?.attributes)
    }

    /// The latest value of a counter, summed over the series that have `label`.
    pub(crate) fn counter(&self, name: &str, label: (&str, &str)) -> i64 {
        let request =
            ExportMetricsServiceRequest::decode(&*self.received("metrics").pop().unwrap().body).unwrap();
        let metrics = request
            .resource_metrics
            .into_iter()
            .flat_map(|resource| resource.scope_metrics)
            .flat_map(|scope| scope.metrics);
        let points = metrics.filter(|metric| metric.name == name).flat_map(|metric| match metric.data {
            Some(Data::Sum(sum)) => sum.data_points,
            other => panic!("{other:?}"),
        });
        let value = |value| {
            if let Some(number_data_point::Value::AsInt(value)) = value { value } else { panic!("{value:?}") }
        };
        points
            .filter(|point| text(&point.attributes, label.0) == label.1)
            .map(|point| value(point.value))
            .sum()
    }
}

/// An attribute's value, or nothing.
pub(crate) fn text(attributes: &[KeyValue], name: &str) -> String {
    match attributes
        .iter()
        .find(|attribute| attribute.key == name)
        .and_then(|attribute| attribute.value.clone()?.value)
    {
        Some(Value::StringValue(text)) => text,
        Some(Value::IntValue(integer)) => integer.to_string(),
        other => other.map(|other| format!("{other:?}")).unwrap_or_default(),
    }
}
