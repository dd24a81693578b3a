//! The exchanges that are timed. Their keys, key order and spacing follow the providers' own.

mod anthropic;
mod bedrock;
mod cohere;
mod gemini;
mod mcp;
mod ollama;
mod openai;

use anyhow::Result;

/// Bodies come in pieces of this size, as from a TLS connection, unless a case says otherwise.
pub(crate) const READ_BYTES: usize = 16 << 10;

/// The number of text deltas in a stream.
const DELTAS: usize = 500;

const SSE: &str = "text/event-stream";

pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) url: &'static str,
    pub(crate) request: Vec<u8>,
    pub(crate) content_type: &'static str,
    pub(crate) response: Vec<Vec<u8>>,
    /// Parses both bodies into typed structs, and returns the input tokens, or MCP's request id.
    pub(crate) typed: fn(&Case) -> Result<u64>,
}

pub(crate) fn all() -> Vec<Case> {
    [openai::cases, anthropic::cases, gemini::cases, bedrock::cases, cohere::cases, ollama::cases, mcp::cases]
        .into_iter()
        .flat_map(|cases| cases())
        .collect()
}

impl Case {
    fn new(
        name: &str,
        url: &'static str,
        request: String,
        response: impl AsRef<[u8]>,
        typed: fn(&Case) -> Result<u64>,
    ) -> Self {
        let response = response.as_ref().chunks(READ_BYTES).map(Vec::from).collect();
        Self {
            name: name.into(),
            url,
            request: request.into(),
            content_type: "application/json",
            response,
            typed,
        }
    }

    fn sent_as(self, content_type: &'static str) -> Self {
        Self { content_type, ..self }
    }

    /// The same stream twice: as fast as the network gives it, and as a model writes it.
    fn streams(
        name: &str,
        url: &'static str,
        request: &str,
        events: &[String],
        typed: fn(&Case) -> Result<u64>,
    ) -> [Self; 2] {
        let case = |name: &str| Self::new(name, url, request.into(), events.concat(), typed).sent_as(SSE);
        let response = events.iter().map(|event| event.clone().into()).collect();
        [case(name), Self { response, ..case(&format!("{name}, an event a chunk")) }]
    }
}
