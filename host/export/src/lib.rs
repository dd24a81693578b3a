//! Metrics and OTLP export for spantap.
//!
//! An [`Exporter`] records each observation's metrics at once, so that they stay exact whatever happens
//! next. It then puts the observation in a bounded queue, from which a thread of its own renders and
//! sends spans. Nothing here waits on the request path, and whatever is dropped is counted.

mod client;
mod exporter;
mod metrics;
mod queue;
mod sampler;
mod settings;
mod span;
mod tls;
mod worker;

pub use exporter::Exporter;
pub use metrics::{Metrics, Point};
pub use settings::ExportSettings;
pub use tls::http_connector;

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
    /// A certificate or key cannot be used.
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] rustls::Error),
    /// The export thread cannot be started.
    #[error("cannot start the export thread: {0}")]
    Thread(#[from] std::io::Error),
}
