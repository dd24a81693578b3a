//! The exchanges that are timed. Their keys, key order and spacing follow the providers' own.

mod anthropic;
mod audio;
mod bedrock;
mod cohere;
mod gemini;
mod mcp;
mod ollama;
mod openai;
mod responses;

use std::io::Read;

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};

/// Bodies come in pieces of this size, as from a TLS connection, unless a case says otherwise.
pub(crate) const READ_BYTES: usize = 16 << 10;

/// The number of text deltas in a stream.
pub(crate) const DELTAS: usize = 500;

const JSON: &str = "application/json";
const SSE: &str = "text/event-stream";

type Gather = fn(&Case) -> Result<String>;

pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) url: &'static str,
    pub(crate) request_type: &'static str,
    pub(crate) request: Vec<u8>,
    pub(crate) content_type: &'static str,
    pub(crate) response: Vec<Vec<u8>>,
    /// Parses both bodies into typed structs, and returns the input tokens, or MCP's request id.
    pub(crate) typed: fn(&Case) -> Result<u64>,
    /// Parses a stream as `typed` does, and gathers its output.
    pub(crate) gathering: Option<Gather>,
    /// The response's content coding.
    pub(crate) coding: &'static str,
}

pub(crate) fn all() -> Vec<Case> {
    with_deltas(DELTAS)
}

/// The same cases, under the same names, with streams of another length.
pub(crate) fn with_deltas(deltas: usize) -> Vec<Case> {
    [
        openai::cases,
        responses::cases,
        audio::cases,
        anthropic::cases,
        gemini::cases,
        bedrock::cases,
        cohere::cases,
        ollama::cases,
        mcp::cases,
    ]
    .into_iter()
    .flat_map(|cases| cases(deltas))
    .collect()
}

impl Case {
    pub(crate) fn new(
        name: &str,
        url: &'static str,
        request: impl Into<Vec<u8>>,
        response: impl AsRef<[u8]>,
        typed: fn(&Case) -> Result<u64>,
    ) -> Self {
        let response = response.as_ref().chunks(READ_BYTES).map(Vec::from).collect();
        Self {
            name: name.into(),
            url,
            request_type: JSON,
            request: request.into(),
            content_type: JSON,
            response,
            typed,
            gathering: None,
            coding: "identity",
        }
    }

    pub(crate) fn named(name: &str) -> Result<Self> {
        all().into_iter().find(|case| case.name == name).context("no such case")
    }

    pub(crate) fn request_headers(&self) -> [(&'static str, &'static str); 3] {
        [("content-type", self.request_type), ("authorization", "Bearer sk-bench"), ("accept", "*/*")]
    }

    pub(crate) fn response_headers(&self) -> [(&'static str, &'static str); 3] {
        let last = match self.coding {
            "identity" => ("vary", "accept-encoding"),
            coding => ("content-encoding", coding),
        };
        [("content-type", self.content_type), ("x-request-id", "req_bench"), last]
    }

    /// The URL's host, and its path with the query.
    pub(crate) fn target(&self) -> (&'static str, &'static str) {
        let rest = self.url.split_once("://").unwrap_or_default().1;
        rest.split_at(rest.find('/').unwrap_or_default())
    }

    pub(crate) fn bytes(&self) -> usize {
        self.request.len() + self.response.iter().map(Vec::len).sum::<usize>()
    }

    fn sent_as(self, content_type: &'static str) -> Self {
        Self { content_type, ..self }
    }

    /// The same exchange, with its response compressed.
    fn compressed(&self, coding: &'static str) -> Result<Self> {
        let (plain, mut encoded) = (self.response.concat(), Vec::new());
        match coding {
            "gzip" => GzEncoder::new(&*plain, Compression::default()).read_to_end(&mut encoded)?,
            "deflate" => ZlibEncoder::new(&*plain, Compression::default()).read_to_end(&mut encoded)?,
            "br" => brotli::CompressorReader::new(&*plain, READ_BYTES, 5, 22).read_to_end(&mut encoded)?,
            _ => zstd::stream::read::Encoder::new(&*plain, 3)?.read_to_end(&mut encoded)?,
        };
        let (name, response) =
            (format!("{}, {coding}", self.name), encoded.chunks(READ_BYTES).map(Vec::from).collect());
        Ok(Self { name, response, coding, request: self.request.clone(), ..*self })
    }

    /// The same stream twice: as fast as the network gives it, and as a model writes it.
    fn streams(
        name: &str,
        url: &'static str,
        request: &str,
        events: &[String],
        (typed, gathering): (fn(&Case) -> Result<u64>, Gather),
    ) -> [Self; 2] {
        let case = |name: &str| Self {
            gathering: Some(gathering),
            ..Self::new(name, url, request, events.concat(), typed).sent_as(SSE)
        };
        let response = events.iter().map(|event| event.clone().into()).collect();
        [case(name), Self { response, ..case(&format!("{name}, an event a chunk")) }]
    }
}
