//! The handle that starts and stops export.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use spantap_model::{Conventions, Observation, Sink};
use tokio::sync::watch;

use crate::client::Client;
use crate::queue::Queue;
use crate::sampler::Sampler;
use crate::settings::Endpoint;
use crate::worker::{MetricSender, SpanSender};
use crate::{ExportError, ExportSettings, Metrics};

/// Exports spans and metrics over OTLP, from a thread of its own.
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
    spans: Option<(Arc<Queue>, Sampler)>,
}

impl Exporter {
    /// Starts to export as the standard `OTEL_*` variables say.
    pub fn from_env(conventions: &Conventions) -> Result<Self, ExportError> {
        Self::start(conventions, ExportSettings::from_env()?)
    }

    /// Starts to export with these settings.
    pub fn start(conventions: &Conventions, settings: ExportSettings) -> Result<Self, ExportError> {
        let (stop, is_stopping) = watch::channel(false);
        let client =
            |endpoint: Option<Endpoint>| endpoint.map(|to| Client::new(to, is_stopping.clone())).transpose();
        let span_sender = client(settings.traces)?.map(|client| SpanSender {
            client,
            conventions: conventions.clone(),
            limits: settings.span_limits,
            resource: (&settings.resource).into(),
        });
        let mut metric_sender = client(settings.metrics)?
            .map(|client| MetricSender { client, interval: settings.metric_interval });

        let metrics = Metrics::for_resource(conventions, settings.resource, settings.temporality);
        let queue = Arc::new(Queue::new(settings.batching));
        let intake = Intake {
            metrics: metric_sender.is_some().then(|| metrics.clone()),
            spans: span_sender.is_some().then(|| (Arc::clone(&queue), settings.sampler)),
        };

        let work = async move {
            let spans = async {
                if let Some(sender) = span_sender {
                    sender.run(&queue, &metrics).await;
                }
            };
            if let Some(sender) = &mut metric_sender {
                tokio::join!(spans, sender.run(&metrics, is_stopping));
                // Last of all, so that the final counts of sent and dropped spans go too.
                sender.send(&metrics).await;
            } else {
                spans.await;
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

    /// Sends what is left, and stops. This is what dropping the exporter does.
    pub fn shutdown(self) {}
}

impl Drop for Exporter {
    fn drop(&mut self) {
        self.stop.send_replace(true);
        if let Some((queue, _)) = &self.intake.spans {
            queue.close();
        }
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
        let Some((queue, sampler)) = &self.spans else { return };
        let queued = if sampler.keeps(observation) { queue.push(observation) } else { Err("sampled_out") };
        if let (Err(reason), Some(metrics)) = (queued, &self.metrics) {
            metrics.count_dropped("traces", reason, 1);
        }
    }
}
