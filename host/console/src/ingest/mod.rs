//! From the bytes of a request to rows that are on disk.

pub(crate) mod dakora;
pub(crate) mod names;
pub(crate) mod otlp;
pub(crate) mod otlp_json;
mod pricing;
mod reading;
mod writer;
mod writes;

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use spantap_model::Text;
use utoipa::ToSchema;

pub(crate) use pricing::provider;
pub(crate) use writer::{Inbox, Refusal, Writer};

/// Hashed, since a span is asked for about a hundred names.
pub(crate) type Attributes<'a> = IndexMap<Cow<'a, str>, Value, RandomState>;

/// A span, in whichever format it came.
#[derive(Debug, Default)]
pub(crate) struct Span<'a> {
    pub(crate) trace_id: Text,
    pub(crate) span_id: Text,
    pub(crate) parent_id: Text,
    pub(crate) name: String,
    pub(crate) start_us: i64,
    pub(crate) duration_us: Option<i64>,
    pub(crate) is_error: bool,
    pub(crate) status_message: String,
    pub(crate) attributes: Attributes<'a>,
    pub(crate) events: Vec<Event>,
    pub(crate) resource: Arc<Attributes<'a>>,
}

/// Something that happened during a span.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub(crate) struct Event {
    pub(crate) name: String,
    #[schema(value_type = Object)]
    pub(crate) attributes: Map<String, Value>,
}

/// Takes what a request holds as it is read, so that only one span at a time is in its wire form.
pub(crate) trait Receiver {
    fn resource(&mut self, resource: &Attributes);

    /// The error is why one span cannot be read.
    fn span(&mut self, span: Result<Span, String>);
}

impl Span<'_> {
    /// Sets the times from nanoseconds since 1970. An end of zero is one that was not given.
    pub(crate) fn between(self, start_ns: u64, end_ns: u64) -> Result<Self, String> {
        let duration_ns =
            (end_ns > 0).then(|| end_ns.checked_sub(start_ns).ok_or("it ends before it starts"));
        let micros = |nanos| (nanos / 1000) as i64;
        Ok(Self { start_us: micros(start_ns), duration_us: duration_ns.transpose()?.map(micros), ..self })
    }
}

/// The first of these attributes that has a value.
pub(crate) fn first<'a>(attributes: &'a Attributes, names: &[&str]) -> Option<&'a Value> {
    names.iter().filter_map(|name| attributes.get(*name)).find(|value| !value.is_null() && *value != "")
}

/// Refuses a span's JSON if it has too many values. A long string costs only its length, but each value,
/// however short, costs hundreds of bytes once it is parsed.
pub(crate) fn check_size(json: &[u8]) -> Result<(), String> {
    const MAX_VALUES: usize = 100_000;
    let (mut values, mut is_in_string, mut is_escaped) = (0, false, false);
    for byte in json.iter().filter(|_| json.len() > MAX_VALUES) {
        is_in_string ^= *byte == b'"' && !is_escaped;
        is_escaped = *byte == b'\\' && !is_escaped;
        values += usize::from(!is_in_string && matches!(byte, b',' | b'[' | b'{'));
    }
    if values > MAX_VALUES { Err(format!("it has over {MAX_VALUES} values")) } else { Ok(()) }
}

fn parse<T: DeserializeOwned>(span: &RawValue) -> Result<T, String> {
    check_size(span.get().as_bytes())?;
    serde_json::from_str(span.get()).map_err(|error| error.to_string())
}
