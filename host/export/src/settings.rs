//! The standard `OTEL_*` environment variables.

use std::str::FromStr;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use opentelemetry::KeyValue;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::Temporality;
use percent_encoding::percent_decode_str;

use crate::protocol::Protocol;
use crate::sampler::Sampler;
use crate::tls::Tls;
use crate::{Console, ExportError};

type Result<T> = std::result::Result<T, ExportError>;

/// Where and how to export.
#[derive(Debug)]
pub struct ExportSettings {
    pub(crate) resource: Resource,
    pub(crate) traces: Option<Endpoint>,
    pub(crate) metrics: Option<Endpoint>,
    pub(crate) logs: Option<Endpoint>,
    /// Whether any variable asks for a collector. If none does, the endpoints are only the defaults.
    names_collector: bool,
    pub(crate) feed: Option<Console>,
    pub(crate) has_prometheus: bool,
    pub(crate) sampler: Sampler,
    pub(crate) span_batching: Batching,
    pub(crate) log_batching: Batching,
    pub(crate) span_limits: SpanLimits,
    pub(crate) metric_interval: Duration,
    pub(crate) temporality: Temporality,
}

#[derive(Debug)]
pub(crate) struct Endpoint {
    pub(crate) protocol: Protocol,
    pub(crate) uri: Uri,
    /// Marked as sensitive, so that `Debug` hides their values.
    pub(crate) headers: HeaderMap,
    pub(crate) gzip: bool,
    pub(crate) timeout: Duration,
    pub(crate) tls: Tls,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Batching {
    pub(crate) delay: Duration,
    pub(crate) queue_size: usize,
    pub(crate) batch_size: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct SpanLimits {
    pub(crate) attributes: usize,
    pub(crate) value_chars: usize,
}

impl ExportSettings {
    /// Reads the process's environment.
    pub fn from_env() -> Result<Self> {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    /// Reads the same variables from anywhere else.
    pub fn from_variables(lookup: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let variables = Variables(&lookup);
        Ok(Self {
            resource: variables.resource()?,
            traces: variables.endpoint("TRACES", "trace.v1.TraceService")?,
            metrics: variables.endpoint("METRICS", "metrics.v1.MetricsService")?,
            logs: variables.endpoint("LOGS", "logs.v1.LogsService")?,
            names_collector: variables.names_collector(),
            feed: None,
            has_prometheus: false,
            sampler: variables.sampler()?,
            span_batching: variables.batching("BSP", 5000)?,
            log_batching: variables.batching("BLRP", 1000)?,
            span_limits: SpanLimits {
                attributes: variables
                    .positive(&["OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "OTEL_ATTRIBUTE_COUNT_LIMIT"], 128)?,
                value_chars: variables.positive(
                    &["OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT", "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"],
                    usize::MAX,
                )?,
            },
            metric_interval: variables.millis(&["OTEL_METRIC_EXPORT_INTERVAL"], 60_000)?,
            temporality: variables.choice(
                &["OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE"],
                &[
                    ("cumulative", Temporality::Cumulative),
                    ("delta", Temporality::Delta),
                    ("lowmemory", Temporality::LowMemory),
                ],
            )?,
        })
    }

    /// Also keeps the metrics for [`Metrics::prometheus`](crate::Metrics::prometheus), even with export off.
    #[must_use]
    pub fn with_prometheus(self) -> Self {
        Self { has_prometheus: true, ..self }
    }

    /// Also sends every span to a console, if there is one. It takes the place of the collector on
    /// `localhost` that is assumed when no variable asks for any.
    #[must_use]
    pub fn with_feed(self, feed: Option<Console>) -> Self {
        if feed.is_some() && !self.names_collector {
            return Self { feed, traces: None, metrics: None, logs: None, ..self };
        }
        Self { feed, ..self }
    }
}

struct Variables<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Variables<'_> {
    /// Reads the first of `names` that is set. An empty variable counts as unset.
    fn read<T, E: ToString>(
        &self,
        names: &[impl AsRef<str>],
        parse: impl FnOnce(&str) -> std::result::Result<T, E>,
    ) -> Result<Option<T>> {
        let mut values = names.iter().map(AsRef::as_ref).filter_map(|name| Some((name, self.0(name)?)));
        let Some((name, value)) = values.find(|(_, value)| !value.trim().is_empty()) else { return Ok(None) };
        let invalid =
            |problem: E| ExportError::Variable { name: name.to_owned(), problem: problem.to_string() };
        parse(value.trim()).map(Some).map_err(invalid)
    }

    fn positive(&self, names: &[impl AsRef<str>], default: usize) -> Result<usize> {
        let parse = |text: &str| {
            text.parse().ok().filter(|number| *number > 0).ok_or("expected a whole number above 0")
        };
        Ok(self.read(names, parse)?.unwrap_or(default))
    }

    fn millis(&self, names: &[impl AsRef<str>], default: usize) -> Result<Duration> {
        Ok(Duration::from_millis(self.positive(names, default)?.min(i32::MAX as usize) as u64))
    }

    /// One of `choices`, in any letter case. The first is the default.
    fn choice<T: Copy>(&self, names: &[impl AsRef<str>], choices: &[(&str, T)]) -> Result<T> {
        let parse = |text: &str| {
            let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
            let words = || choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ");
            chosen.map(|(_, value)| *value).ok_or_else(|| format!("expected one of: {}", words()))
        };
        Ok(self.read(names, parse)?.unwrap_or(choices[0].1))
    }

    fn batching(&self, processor: &str, delay: usize) -> Result<Batching> {
        let name = |setting: &str| [format!("OTEL_{processor}_{setting}")];
        // OpenTelemetry's 2,048 would lose spend when many streams end together.
        let queue_size = self.positive(&name("MAX_QUEUE_SIZE"), 16_384)?;
        let batch_size = self.positive(&name("MAX_EXPORT_BATCH_SIZE"), 512)?.min(queue_size);
        Ok(Batching { delay: self.millis(&name("SCHEDULE_DELAY"), delay)?, queue_size, batch_size })
    }

    fn resource(&self) -> Result<Resource> {
        let own = [
            KeyValue::new("service.name", "spantap"),
            // Without it, the cumulative metrics of two processes would overwrite each other.
            KeyValue::new("service.instance.id", random_uuid()),
            KeyValue::new("telemetry.sdk.name", "spantap"),
            KeyValue::new("telemetry.sdk.language", "rust"),
            KeyValue::new("telemetry.sdk.version", env!("CARGO_PKG_VERSION")),
        ];
        let given = self.read(&["OTEL_RESOURCE_ATTRIBUTES"], pairs)?.unwrap_or_default();
        let service = self.read(&["OTEL_SERVICE_NAME"], String::from_str)?;
        let builder = Resource::builder_empty()
            .with_attributes(own)
            .with_attributes(given.into_iter().map(|(name, value)| KeyValue::new(name, value)))
            .with_attributes(service.map(|name| KeyValue::new("service.name", name)));
        Ok(builder.build())
    }

    fn sampler(&self) -> Result<Sampler> {
        let ratio = |text: &str| {
            text.parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio)).ok_or("expected 0 to 1")
        };
        let ratio = self.read(&["OTEL_TRACES_SAMPLER_ARG"], ratio)?.unwrap_or(1.0);
        let sampler = |name: &str| {
            Sampler::named(&name.to_ascii_lowercase(), ratio)
                .ok_or("expected always_on, always_off or traceidratio, each with or without `parentbased_`")
        };
        Ok(self.read(&["OTEL_TRACES_SAMPLER"], sampler)?.unwrap_or(Sampler::ALWAYS_ON))
    }

    fn names_collector(&self) -> bool {
        let value = |name: String| self.0(&name).unwrap_or_default().trim().to_ascii_lowercase();
        ["", "TRACES_", "METRICS_", "LOGS_"].into_iter().any(|signal| {
            !value(format!("OTEL_EXPORTER_OTLP_{signal}ENDPOINT")).is_empty()
                || (!signal.is_empty() && value(format!("OTEL_{signal}EXPORTER")) == "otlp")
        })
    }

    fn endpoint(&self, signal: &str, service: &str) -> Result<Option<Endpoint>> {
        let is_disabled = self.choice(&["OTEL_SDK_DISABLED"], &[("false", false), ("true", true)])?;
        if is_disabled
            || !self.choice(&[format!("OTEL_{signal}_EXPORTER")], &[("otlp", true), ("none", false)])?
        {
            return Ok(None);
        }
        let names = |setting: &str| {
            [format!("OTEL_EXPORTER_OTLP_{signal}_{setting}"), format!("OTEL_EXPORTER_OTLP_{setting}")]
        };
        let protocols =
            [("http/protobuf", Protocol::Protobuf), ("http/json", Protocol::Json), ("grpc", Protocol::Grpc)];
        let protocol = self.choice(&names("PROTOCOL"), &protocols)?;

        // Over HTTP a signal's own endpoint is used as it is, and the shared one is a base.
        let (default, path) = match protocol {
            Protocol::Grpc => {
                ("http://localhost:4317", format!("opentelemetry.proto.collector.{service}/Export"))
            }
            _ => ("http://localhost:4318", format!("v1/{}", signal.to_ascii_lowercase())),
        };
        let below = |base: &str| url(&format!("{}/{path}", base.trim_end_matches('/')));
        let [own, shared] = names("ENDPOINT");
        let uri = match self
            .read(&[own], |text| if protocol == Protocol::Grpc { below(text) } else { url(text) })?
        {
            Some(uri) => uri,
            None => self.read(&[shared], below)?.or(below(default).ok()).unwrap_or_default(),
        };
        Ok(Some(Endpoint {
            protocol,
            uri,
            headers: self.read(&names("HEADERS"), headers)?.unwrap_or_default(),
            gzip: self.choice(&names("COMPRESSION"), &[("none", false), ("gzip", true)])?,
            timeout: self.millis(&names("TIMEOUT"), 10_000)?,
            tls: Tls {
                roots: self.read(&names("CERTIFICATE"), Tls::read_certificates)?,
                client_chain: self.read(&names("CLIENT_CERTIFICATE"), Tls::read_certificates)?,
                client_key: self.read(&names("CLIENT_KEY"), Tls::read_key)?,
            },
        }))
    }
}

pub(crate) fn url(text: &str) -> std::result::Result<Uri, &'static str> {
    let uri = text.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
    uri.ok_or("expected a URL that starts with http:// or https://")
}

/// Reads `k=v,k2=v2`. Values are percent-encoded, and may hold `=` as base64 does.
fn pairs(text: &str) -> std::result::Result<Vec<(String, String)>, &'static str> {
    let pair = |entry: &str| {
        let (name, value) = entry.split_once('=').ok_or("expected name=value pairs, separated by commas")?;
        Ok((name.trim().to_owned(), percent_decode_str(value.trim()).decode_utf8_lossy().into_owned()))
    };
    text.split(',').filter(|entry| !entry.trim().is_empty()).map(pair).collect()
}

fn headers(text: &str) -> std::result::Result<HeaderMap, &'static str> {
    let header = |(name, value): (String, String)| {
        let mut value = HeaderValue::try_from(value).map_err(|_| "a header's value is invalid")?;
        value.set_sensitive(true);
        Ok((HeaderName::try_from(name).map_err(|_| "a header's name is invalid")?, value))
    };
    pairs(text)?.into_iter().map(header).collect()
}

fn random_uuid() -> String {
    let hex = format!("{:032x}", rand::random::<u128>());
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

#[cfg(test)]
mod tests;
