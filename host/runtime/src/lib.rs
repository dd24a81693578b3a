//! OpenTelemetry `gen_ai` spans and metrics from the LLM traffic in a proxy.
//!
//! A [`Tap`] holds the plugins that know each provider. Start an [`Exchange`] for each request, show
//! it the bytes as they pass, and finish it. It needs no async runtime, and it never changes, holds
//! back or fails the traffic, unless you have it enforce [`Budgets`].
//!
//! ```
//! use spantap::{Config, End, Tap};
//!
//! let tap = Tap::new(&Config::default())?;
//! let headers = [("content-type", "application/json")];
//! let mut exchange = tap.start("POST", "https://api.openai.com/v1/chat/completions", &headers).unwrap();
//! exchange.request_chunk(br#"{"model": "gpt-5", "messages": []}"#);
//! exchange.response_head(200, &headers);
//! exchange.response_chunk(br#"{"usage": {"prompt_tokens": 12, "completion_tokens": 3}}"#);
//! let observation = exchange.finish(End::Complete);
//! assert_eq!(observation.usage.input_tokens(), Some(12));
//! # Ok::<(), spantap::LoadError>(())
//! ```
//!
//! A tap exports nothing until it is given a [`Sink`]. With hyper or axum, [`TapLayer`] does the feeding:
//!
//! ```no_run
//! use spantap::{Config, Tap, TapLayer};
//!
//! let config = Config::load("spantap.toml")?;
//! let exporter = config.exporter()?;
//! let layer = TapLayer::client(Tap::new(&config)?.with_sink(exporter.sink()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attribution;
mod budget;
pub mod config;
mod exchange;
mod headers;
mod hint;
pub mod layer;
mod loaded;
mod names;
mod pattern;
mod plugin;
mod redact;
mod scrub;
mod tap;
mod unmatched;
mod url;
mod watch;

pub use budget::{Budgets, Refusal, Verdict};
pub use config::{Config, ConfigError};
pub use exchange::{End, Exchange};
pub use headers::Headers;
pub use layer::{BudgetLayer, TapLayer};
pub use plugin::{ApiInfo, LoadError, PluginError, PluginInfo};
pub use scrub::{ScrubError, Scrubber};
#[cfg(feature = "opentelemetry")]
pub use spantap_export::opentelemetry;
pub use spantap_export::{Console, ExportError, ExportSettings, Exporter, Metrics, Point};
pub use spantap_model::feed::{Stop, StopList};
pub use spantap_model::{
    Attributes, Attribution, Choice, Content, Convention, Conventions, Estimate, Failure, Fault,
    FinishReason, Gap, ModelPrice, Observation, Outcome, PriceError, Prices, Sample, SampleKind, Secret,
    Server, Sink, SpanContext, SpanId, Text, Timing, TraceId, Unobserved, Usage, Value, content,
};
pub use spantap_wire::{Paths, WakeList};
pub use tap::Tap;
pub use watch::Watcher;
