//! Anthropic's Messages API: direct, on Vertex AI, and from the servers that copy it.

use spantap_formats::anthropic;
use spantap_guest::{Api, Call, Document, Manifest, Plugin, Refusal, Result};

/// The median over recorded streams.
const TOKENS_PER_EVENT: f64 = 4.0;
const REFUSAL: &str = r#"{"type":"error","error":{"type":"billing_error","message":"{message}"}}"#;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Anthropic {}

spantap_guest::export!(Anthropic);

impl Plugin for Anthropic {
    fn manifest(&self) -> Manifest {
        let messages = Api::new("messages", "chat")
            .post("/v1/messages")
            .post("/publishers/anthropic/models/{model}:rawPredict")
            .post("/publishers/anthropic/models/{model}:streamRawPredict")
            .request(anthropic::request_paths())
            .response(anthropic::response_paths())
            .event(anthropic::event_paths())
            .quiet_event(anthropic::block_paths())
            .skip_events(anthropic::SKIP_EVENTS)
            .tokens_per_event(TOKENS_PER_EVENT);
        Manifest::new("anthropic", env!("CARGO_PKG_VERSION"))
            .hosts([("api.anthropic.com", "anthropic"), ("*aiplatform.*googleapis.com", "gcp.vertex_ai")])
            .upstream("anthropic", "https://api.anthropic.com")
            .refusal(Refusal::new(402, REFUSAL).header("x-should-retry", "false"))
            .ignore("/v1/messages/count_tokens")
            .ignore("/publishers/anthropic/models/count-tokens:rawPredict")
            .api(messages)
    }

    fn read(&self, call: &mut Call<'_>, document: Document<'_>) -> Result {
        match document {
            Document::Request(body) => anthropic::read_request(call, body),
            Document::Response(body) => anthropic::read_response(call, body),
            Document::Event { data, .. } => anthropic::read_event(call, data),
            _ => Ok(()),
        }
    }
}
