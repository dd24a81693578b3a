//! Metrics and OTLP export for spantap.
//!
//! An [`Exporter`] records each observation's metrics at once, so that they stay exact whatever happens
//! next. It then puts the observation in a bounded queue, from which a thread of its own renders and
//! sends spans and log records. Nothing here waits on the request path, and whatever is dropped is counted.

mod client;
mod console;
mod exporter;
mod instruments;
mod labels;
mod metrics;
#[cfg(feature = "opentelemetry")]
pub mod opentelemetry;
mod protobuf;
mod protocol;
mod queue;
mod recorder;
mod records;
mod sampler;
mod series;
mod settings;
mod stops;
mod tls;
mod worker;

pub use console::Console;
pub use exporter::Exporter;
pub use metrics::{Metrics, Point};
pub use settings::ExportSettings;
pub use stops::StopPoller;
pub use tls::{Versions, http_connector};

/// Why export cannot start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// An `OTEL_*` variable has a value that cannot be used. The value is not shown: it may be a secret.
    #[error("{name}: {problem}")]
    Variable {
        /// The variable's name.
        name: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A key of the config's `[feed]` has a value that cannot be used. The value is not shown.
    #[error("feed.{key}: {problem}")]
    Feed {
        /// `url` or `key`.
        key: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// A certificate or key cannot be used.
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] rustls::Error),
    /// Metrics cannot be offered to Prometheus.
    #[error("cannot set up Prometheus metrics: {0}")]
    Prometheus(String),
    /// The export thread cannot be started.
    #[error("cannot start the export thread: {0}")]
    Thread(#[from] std::io::Error),
}
