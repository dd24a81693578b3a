//! The exchanges in `tests/fixtures`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::prelude::*;
use serde::Deserialize;
use spantap::{End, Observation, Tap};

use super::{Attributes, root};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Fixture {
    pub(crate) name: String,
    pub(crate) method: Option<String>,
    pub(crate) url: String,
    pub(crate) request_headers: BTreeMap<String, String>,
    pub(crate) request: String,
    pub(crate) status: Option<u16>,
    pub(crate) response_headers: BTreeMap<String, String>,
    pub(crate) response: String,
    /// An AWS event stream: each message's name and payload. A `chunk` is wrapped in base64.
    pub(crate) aws_events: Vec<(String, String)>,
    /// The position of the event that stops the clock for time to first token.
    pub(crate) first_output_event: Option<u32>,
    pub(crate) expect: Attributes,
    pub(crate) absent: Vec<String>,
    /// The attributes with content capture on, as JSON, and without `gen_ai.`.
    pub(crate) content: BTreeMap<String, String>,
}

pub(crate) fn all() -> Vec<Fixture> {
    #[derive(Deserialize)]
    struct File {
        exchange: Vec<Fixture>,
    }
    let mut paths: Vec<_> =
        root().join("tests/fixtures").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path| toml::from_str::<File>(&std::fs::read_to_string(path).unwrap()).unwrap().exchange;
    paths.iter().flat_map(read).collect()
}

impl Fixture {
    /// The response as it is on the wire, an event at a time.
    pub(crate) fn events(&self) -> Vec<Vec<u8>> {
        let is_lines = self
            .response_headers
            .get("content-type")
            .is_some_and(|kind| kind.contains("ndjson") || kind.contains("+json"));
        let text = self.response.split_inclusive(if is_lines { "\n" } else { "\n\n" }).map(Vec::from);
        text.chain(self.aws_events.iter().map(|(name, payload)| aws_message(name, payload))).collect()
    }

    /// Event `n` comes after `n` seconds.
    pub(crate) fn replay(&self, tap: &Tap) -> Arc<Observation> {
        self.replay_chunks(tap, &[self.request.clone().into()], &self.events(), true)
    }

    pub(crate) fn replay_chunks(
        &self,
        tap: &Tap,
        request: &[Vec<u8>],
        response: &[Vec<u8>],
        timed: bool,
    ) -> Arc<Observation> {
        let mut headers = Vec::from_iter(self.request_headers.clone());
        headers.extend(
            [("Authorization", "Bearer MARKER"), ("x-api-key", "MARKER")]
                .map(|(name, value)| (name.into(), value.into())),
        );
        let mut exchange =
            tap.start(self.method.as_deref().unwrap_or("POST"), &self.url, &headers).expect(&self.name);
        exchange.set_start(SystemTime::now());
        request.iter().for_each(|chunk| exchange.request_chunk(chunk));
        exchange.response_head(self.status.unwrap_or(200), &Vec::from_iter(&self.response_headers));
        for (seconds, chunk) in (0..).zip(response) {
            exchange.set_elapsed(Duration::from_secs(if timed { seconds } else { 1 }));
            exchange.response_chunk(chunk);
        }
        exchange.finish(End::Complete)
    }
}

fn aws_message(name: &str, payload: &str) -> Vec<u8> {
    let key = if name.ends_with("Exception") { ":exception-type" } else { ":event-type" };
    let header = [&[key.len() as u8], key.as_bytes(), &[7, 0, name.len() as u8], name.as_bytes()].concat();
    let wrapped = format!(r#"{{"bytes":"{}","p":"abc"}}"#, BASE64_STANDARD.encode(payload));
    let payload = if name == "chunk" { &wrapped } else { payload };
    let prelude =
        [16 + header.len() + payload.len(), header.len(), 0].map(|number| (number as u32).to_be_bytes());
    [prelude.as_flattened(), &header, payload.as_bytes(), &[0; 4]].concat()
}
