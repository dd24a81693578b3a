//! The handle that starts and stops export.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use spantap_model::{Convention, Conventions, Observation, Sink, Unobserved};
use tokio::sync::watch;

use crate::client::Client;
use crate::queue::Queue;
use crate::sampler::Sampler;
use crate::settings::Endpoint;
use crate::worker::{MetricSender, Renderer};
use crate::{ExportError, ExportSettings, Metrics, console};

/// Exports spans, metrics and log records over OTLP, from a thread of its own.
///
/// Dropping it sends what is left, and blocks until that is done or has failed.
#[must_use = "export stops when the exporter is dropped"]
pub struct Exporter {
    intake: Intake,
    stop: watch::Sender<bool>,
    thread: Option<JoinHandle<()>>,
}

/// The exporter's end on the request path.
#[derive(Clone)]
struct Intake {
    metrics: Option<Metrics>,
    sampler: Sampler,
    spans: Option<Arc<Queue>>,
    logs: Option<Arc<Queue>>,
    feed: Option<Arc<Queue>>,
}

impl Exporter {
    /// Starts to export as the standard `OTEL_*` variables say. It feeds no console: for that, see
    /// `spantap::Config::exporter`.
    pub fn from_env(conventions: &Conventions) -> Result<Self, ExportError> {
        Self::start(conventions, ExportSettings::from_env()?)
    }

    /// Starts to export with these settings.
    pub fn start(conventions: &Conventions, settings: ExportSettings) -> Result<Self, ExportError> {
        let (stop, is_stopping) = watch::channel(false);
        let client = |signal, to: Option<Endpoint>| {
            to.map(|to| Client::new(signal, to, is_stopping.clone())).transpose()
        };
        let queued = |client: Client, batching| (client, Arc::new(Queue::new(batching)));
        let spans = client("traces", settings.traces)?.map(|client| queued(client, settings.span_batching));
        let logs = client("logs", settings.logs.filter(|_| conventions.has_events()))?
            .map(|client| queued(client, settings.log_batching));
        let feed = settings.feed.map(|console| console.endpoint("/v1/traces")).transpose()?;
        let feed = client(console::SIGNAL, feed)?.map(|client| queued(client, console::BATCHING));
        let mut metric_sender = client("metrics", settings.metrics)?
            .map(|client| MetricSender { client, interval: settings.metric_interval });

        let renderer = Renderer {
            conventions: conventions.clone(),
            limits: settings.span_limits,
            resource: (&settings.resource).into(),
            reports_drops: false,
        };
        let feed_renderer = Renderer {
            conventions: Convention::Otel.into(),
            limits: console::NO_LIMITS,
            resource: renderer.resource.clone(),
            reports_drops: true,
        };
        let temporality = metric_sender.as_ref().map(|_| settings.temporality);
        let metrics =
            Metrics::for_resource(conventions, settings.resource, temporality, settings.has_prometheus)?;
        let intake = Intake {
            metrics: (temporality.is_some() || settings.has_prometheus).then(|| metrics.clone()),
            sampler: settings.sampler,
            spans: spans.as_ref().map(|(_, queue)| Arc::clone(queue)),
            logs: logs.as_ref().map(|(_, queue)| Arc::clone(queue)),
            feed: feed.as_ref().map(|(_, queue)| Arc::clone(queue)),
        };

        let work = async move {
            tokio::join!(
                async {
                    if let Some((client, queue)) = spans {
                        renderer.send_spans(client, &queue, &metrics).await
                    }
                },
                async {
                    if let Some((client, queue)) = logs {
                        renderer.send_logs(client, &queue, &metrics).await
                    }
                },
                async {
                    if let Some((client, queue)) = feed {
                        feed_renderer.send_spans(client, &queue, &metrics).await
                    }
                },
                async {
                    if let Some(sender) = &mut metric_sender {
                        sender.run(&metrics, is_stopping).await
                    }
                },
            );
            // Last of all, so that the final counts of sent and dropped records go too.
            if let Some(sender) = &mut metric_sender {
                sender.send(&metrics).await;
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let thread = thread::Builder::new().name("spantap-export".into()).spawn(move || {
            runtime.block_on(work);
            // A DNS look-up cannot be cancelled, and must not hold up shutdown.
            runtime.shutdown_background();
        })?;
        Ok(Self { intake, stop, thread: Some(thread) })
    }

    /// A sink that feeds this exporter.
    pub fn sink(&self) -> impl Sink + use<> {
        self.intake.clone()
    }

    /// The metrics so far, unless nothing reads them.
    pub fn metrics(&self) -> Option<&Metrics> {
        self.intake.metrics.as_ref()
    }

    /// Sends what is left, and stops. This is what dropping the exporter does.
    pub fn shutdown(self) {}
}

impl Drop for Exporter {
    fn drop(&mut self) {
        self.stop.send_replace(true);
        let Intake { spans, logs, feed, .. } = &self.intake;
        [spans, logs, feed].into_iter().flatten().for_each(|queue| queue.close());
        if self.thread.take().is_some_and(|thread| thread.join().is_err()) {
            tracing::error!("the export thread panicked");
        }
    }
}

impl Sink for Intake {
    fn record(&self, observation: &Arc<Observation>) {
        if let Some(metrics) = &self.metrics {
            metrics.record(observation);
        }
        let sampled = |queue: &Arc<Queue>| {
            if self.sampler.keeps(observation) { queue.push(observation) } else { Err("sampled_out") }
        };
        let results = [
            ("traces", self.spans.as_ref().map(sampled)),
            ("logs", self.logs.as_ref().map(|queue| queue.push(observation))),
            (console::SIGNAL, self.feed.as_ref().map(|queue| queue.push(observation))),
        ];
        for (signal, result) in results {
            if let (Some(Err(reason)), Some(metrics)) = (result, &self.metrics) {
                metrics.count_dropped(signal, reason, 1);
            }
        }
    }

    fn unobserved(&self, why: Unobserved) {
        self.metrics.iter().for_each(|metrics| metrics.unobserved(why));
    }
}
