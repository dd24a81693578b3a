//! Exporters that outlive a config, so that an update keeps their queues, their counters and who is stopped.

use std::sync::Arc;
use std::thread::{self, ThreadId};

use spantap::config::Feed;
use spantap::{Budgets, Config, Conventions, ExportError, Exporter, Observation, Sink, Unobserved};

use crate::registry::Registry;

/// The `OTEL_*` variables never change, so only their conventions and their feeds tell exporters apart.
static RUNNING: Registry<(Conventions, Option<Feed>), Running> = Registry::new();

/// A sink that keeps its exporter running.
pub(crate) struct Export(Arc<Running>);

struct Running {
    sink: Box<dyn Sink>,
    exporter: Option<Exporter>,
    budgets: Budgets,
    /// Envoy loads configs on its main thread.
    main_thread: ThreadId,
}

impl Export {
    pub(crate) fn of(config: &Config) -> Result<Self, ExportError> {
        let running = RUNNING.get_or_make((config.conventions.clone(), config.feed.clone()), || {
            let (exporter, budgets) = (config.exporter()?, Budgets::start(config.feed.as_ref())?);
            let (sink, main_thread) = (Box::new(exporter.sink()), thread::current().id());
            Ok(Arc::new(Running { sink, exporter: Some(exporter), budgets, main_thread }))
        });
        running.map(Self)
    }

    pub(crate) fn budgets(&self) -> Budgets {
        self.0.budgets.clone()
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
