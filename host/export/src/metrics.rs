//! Aggregating the conventions' metrics, with OpenTelemetry's SDK.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock, Weak};
use std::time::Duration;

use opentelemetry::metrics::{Counter, Histogram, Meter, MeterProvider};
use opentelemetry::{Array, InstrumentationScope, KeyValue, StringValue};
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::metrics::data::{AggregatedMetrics, MetricData, ResourceMetrics};
use opentelemetry_sdk::metrics::reader::MetricReader;
use opentelemetry_sdk::metrics::{InstrumentKind, ManualReader, Pipeline, SdkMeterProvider, Temporality};
use spantap_model::convention::{Attribute, Instrument, Labels, Metric, SAMPLE_LABELS, buckets_for_unit};
use spantap_model::{Conventions, Observation, Sample, SampleKind, Sink, Text, Value};

/// How many metrics of their own all plugins together may make.
const MAX_PLUGIN_METRICS: usize = 64;

/// The metrics of all calls so far. An [`Exporter`](crate::Exporter) has its own; this is for reading
/// them in the same process.
#[derive(Clone)]
pub struct Metrics(Arc<Aggregator>);

struct Aggregator {
    /// The conventions' metrics, grouped by their labels so that those are worked out once.
    groups: Vec<(&'static Labels, Vec<(&'static Metric, Recorder)>)>,
    of_plugins: RwLock<HashMap<Text, Recorder>>,
    service: opentelemetry::Value,
    sent: Counter<u64>,
    dropped: Counter<u64>,
    meter: Meter,
    reader: SharedReader,
    _provider: SdkMeterProvider,
}

/// One series of a metric.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs)]
pub struct Point {
    pub name: String,
    pub unit: String,
    /// Sorted by name.
    pub labels: Vec<(String, String)>,
    /// A counter's value, or the sum of a histogram's samples.
    pub sum: f64,
    /// The number of a histogram's samples.
    pub count: Option<u64>,
}

impl Metrics {
    /// Cumulative metrics for a service of this name.
    pub fn new(conventions: &Conventions, service: &str) -> Self {
        let resource = Resource::builder_empty().with_service_name(service.to_owned()).build();
        Self::for_resource(conventions, resource, Temporality::Cumulative)
    }

    pub(crate) fn for_resource(
        conventions: &Conventions,
        resource: Resource,
        temporality: Temporality,
    ) -> Self {
        let service = resource.get(&"service.name".into()).unwrap_or_else(|| "".into());
        let reader = SharedReader(Arc::new(ManualReader::builder().with_temporality(temporality).build()));
        let provider =
            SdkMeterProvider::builder().with_resource(resource).with_reader(reader.clone()).build();
        let scope = InstrumentationScope::builder("spantap").with_version(env!("CARGO_PKG_VERSION")).build();
        let meter = provider.meter_with_scope(scope);

        let mut groups: Vec<(&Labels, Vec<_>)> = Vec::new();
        for &metric in conventions.metrics() {
            let recorder =
                Recorder::new(&meter, metric.instrument, metric.name, metric.unit, metric.description);
            match groups.iter_mut().find(|(labels, _)| std::ptr::eq(*labels, metric.labels)) {
                Some((_, members)) => members.push((metric, recorder)),
                None => groups.push((metric.labels, vec![(metric, recorder)])),
            }
        }
        let counter =
            |name, about| meter.u64_counter(name).with_unit("{record}").with_description(about).build();
        Self(Arc::new(Aggregator {
            groups,
            of_plugins: RwLock::default(),
            service,
            sent: counter("spantap.export.sent", "Records that the collector took"),
            dropped: counter("spantap.export.dropped", "Records that were not exported, by reason"),
            meter,
            reader,
            _provider: provider,
        }))
    }

    /// Every series, sorted by name and labels.
    pub fn points(&self) -> Vec<Point> {
        let collected = self.collect();
        let mut points = Vec::new();
        for metric in collected.scope_metrics().flat_map(|scope| scope.metrics()) {
            let mut add = |labels: &mut dyn Iterator<Item = &KeyValue>, sum, count| {
                let mut labels: Vec<_> =
                    labels.map(|label| (label.key.to_string(), label.value.to_string())).collect();
                labels.sort();
                points.push(Point {
                    name: metric.name().into(),
                    unit: metric.unit().into(),
                    labels,
                    sum,
                    count,
                });
            };
            match metric.data() {
                AggregatedMetrics::U64(MetricData::Sum(sum)) => {
                    sum.data_points()
                        .for_each(|point| add(&mut point.attributes(), point.value() as f64, None));
                }
                AggregatedMetrics::F64(MetricData::Sum(sum)) => {
                    sum.data_points().for_each(|point| add(&mut point.attributes(), point.value(), None));
                }
                AggregatedMetrics::F64(MetricData::Histogram(histogram)) => {
                    histogram
                        .data_points()
                        .for_each(|point| add(&mut point.attributes(), point.sum(), Some(point.count())));
                }
                _ => {}
            }
        }
        points.sort_by(|a, b| (&a.name, &a.labels).cmp(&(&b.name, &b.labels)));
        points
    }

    pub(crate) fn to_otlp(&self) -> ExportMetricsServiceRequest {
        (&self.collect()).into()
    }

    fn collect(&self) -> ResourceMetrics {
        let mut collected = ResourceMetrics::default();
        // It fails only after the provider has shut down, which `self` prevents.
        let _ = self.0.reader.collect(&mut collected);
        collected
    }

    pub(crate) fn count_sent(&self, signal: &'static str, records: usize) {
        self.0.sent.add(records as u64, &[KeyValue::new("signal", signal)]);
    }

    pub(crate) fn count_dropped(&self, signal: &'static str, reason: &'static str, records: usize) {
        if records > 0 {
            self.0
                .dropped
                .add(records as u64, &[KeyValue::new("signal", signal), KeyValue::new("reason", reason)]);
        }
    }

    fn labels(&self, labels: &Labels, observation: &Observation) -> Vec<KeyValue> {
        let of_call = labels.of_call.iter().copied().flatten();
        let of_call = of_call.filter_map(|Attribute(name, value)| {
            Some(KeyValue::new(*name, label_value(value(observation)?)))
        });
        of_call.chain(labels.service.map(|name| KeyValue::new(name, self.0.service.clone()))).collect()
    }

    fn record_sample(&self, sample: &Sample, observation: &Observation) {
        let Some(recorder) = self.recorder_for(sample) else {
            return self.count_dropped("metrics", "too_many_plugin_metrics", 1);
        };
        let mut labels = self.labels(&SAMPLE_LABELS, observation);
        labels.extend(
            sample
                .labels
                .iter()
                .map(|(name, value)| KeyValue::new(name.to_owned(), label_value(value.clone()))),
        );
        recorder.record(sample.value, &labels);
    }

    fn recorder_for(&self, sample: &Sample) -> Option<Recorder> {
        let of_plugins = &self.0.of_plugins;
        if let Some(known) = of_plugins.read().unwrap_or_else(PoisonError::into_inner).get(&sample.name) {
            return Some(known.clone());
        }
        let mut recorders = of_plugins.write().unwrap_or_else(PoisonError::into_inner);
        (recorders.len() < MAX_PLUGIN_METRICS).then(|| {
            let instrument = match sample.kind {
                SampleKind::Counter => Instrument::Sum,
                SampleKind::Histogram => Instrument::Histogram(buckets_for_unit(&sample.unit)),
            };
            let make = || {
                Recorder::new(&self.0.meter, instrument, &sample.name, &sample.unit, "A plugin's own metric")
            };
            recorders.entry(sample.name.clone()).or_insert_with(make).clone()
        })
    }
}

impl Sink for Metrics {
    fn record(&self, observation: &Arc<Observation>) {
        for (labels, members) in &self.0.groups {
            let mut values = None;
            for (metric, recorder) in members {
                (metric.measure)(observation, &mut |measurement, own_label| {
                    let values = values.get_or_insert_with(|| self.labels(labels, observation));
                    let shared = values.len();
                    values.extend(own_label.map(|(name, value)| KeyValue::new(name, label_value(value))));
                    recorder.record(measurement, values);
                    values.truncate(shared);
                });
            }
        }
        observation.samples.iter().for_each(|sample| self.record_sample(sample, observation));
    }
}

fn label_value(value: Value) -> opentelemetry::Value {
    match value {
        Value::Bool(value) => value.into(),
        Value::Int(value) => value.into(),
        Value::Double(value) => value.into(),
        Value::Text(text) => String::from(text).into(),
        Value::Texts(texts) => {
            let texts = texts.into_iter().map(|text| StringValue::from(String::from(text)));
            opentelemetry::Value::Array(Array::String(texts.collect()))
        }
    }
}

#[derive(Clone)]
enum Recorder {
    Counter(Counter<u64>),
    Sum(Counter<f64>),
    Histogram(Histogram<f64>),
}

impl Recorder {
    fn new(meter: &Meter, instrument: Instrument, name: &str, unit: &str, about: &'static str) -> Self {
        let (name, unit) = (name.to_owned(), unit.to_owned());
        match instrument {
            Instrument::Counter => {
                Self::Counter(meter.u64_counter(name).with_unit(unit).with_description(about).build())
            }
            Instrument::Sum => {
                Self::Sum(meter.f64_counter(name).with_unit(unit).with_description(about).build())
            }
            Instrument::Histogram(boundaries) => Self::Histogram(
                meter
                    .f64_histogram(name)
                    .with_unit(unit)
                    .with_description(about)
                    .with_boundaries(boundaries.into())
                    .build(),
            ),
        }
    }

    fn record(&self, value: f64, labels: &[KeyValue]) {
        match self {
            Self::Counter(counter) => counter.add(value as u64, labels),
            Self::Sum(sum) => sum.add(value, labels),
            Self::Histogram(histogram) => histogram.record(value, labels),
        }
    }
}

/// A provider owns its reader, so this lets us keep a handle on it too.
#[derive(Debug, Clone)]
struct SharedReader(Arc<ManualReader>);

impl MetricReader for SharedReader {
    fn register_pipeline(&self, pipeline: Weak<Pipeline>) {
        self.0.register_pipeline(pipeline);
    }

    fn collect(&self, metrics: &mut ResourceMetrics) -> OTelSdkResult {
        self.0.collect(metrics)
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.0.force_flush()
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.0.shutdown_with_timeout(timeout)
    }

    fn temporality(&self, kind: InstrumentKind) -> Temporality {
        self.0.temporality(kind)
    }
}
