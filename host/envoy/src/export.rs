//! Exporters that outlive a config, so that an update keeps their queues and their counters.

use std::sync::Arc;
use std::thread::{self, ThreadId};

use spantap::config::Upstream;
use spantap::{Config, Conventions, ExportError, Exporter, Observation, Secret, Sink, Unobserved};

use crate::registry::Registry;

/// The `OTEL_*` variables never change, so only their conventions and their consoles tell exporters apart.
static RUNNING: Registry<(Conventions, Option<(Upstream, Secret)>), Running> = Registry::new();

/// A sink that keeps its exporter running.
pub(crate) struct Export(Arc<Running>);

struct Running {
    sink: Box<dyn Sink>,
    exporter: Option<Exporter>,
    /// Envoy loads configs on its main thread.
    main_thread: ThreadId,
}

impl Export {
    pub(crate) fn of(config: &Config) -> Result<Self, ExportError> {
        let console = config.feed.clone().map(|feed| (feed.url, feed.key));
        let running = RUNNING.get_or_make((config.conventions.clone(), console), || {
            let exporter = config.exporter()?;
            let (sink, main_thread) = (Box::new(exporter.sink()), thread::current().id());
            Ok(Arc::new(Running { sink, exporter: Some(exporter), main_thread }))
        });
        running.map(Self)
    }
}

impl Sink for Export {
    fn record(&self, observation: &Arc<Observation>) {
        self.0.sink.record(observation);
    }

    fn unobserved(&self, why: Unobserved) {
        self.0.sink.unobserved(why);
    }
}

impl Drop for Running {
    /// The main thread waits for the last export, since Envoy may be about to exit. A worker must not.
    fn drop(&mut self) {
        let exporter = self.exporter.take();
        if thread::current().id() != self.main_thread {
            drop(thread::Builder::new().name("spantap-flush".into()).spawn(|| drop(exporter)));
        }
    }
}
