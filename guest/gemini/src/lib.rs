//! Google's Gemini API, and its models on Vertex AI.

mod content;
mod embed;
mod request;
mod response;
mod usage;

use spantap_guest::{Api, Call, Document, Manifest, Plugin, Refusal, Result};

const GENERATE: &str = "generate";
const STREAM: &str = "stream";
const REFUSAL: &str = r#"{"error":{"code":403,"message":"{message}","status":"PERMISSION_DENIED"}}"#;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Gemini {}

spantap_guest::export!(Gemini);

impl Plugin for Gemini {
    fn manifest(&self) -> Manifest {
        Manifest::new("gemini", env!("CARGO_PKG_VERSION"))
            .provider("gcp.gen_ai")
            .hosts([
                ("generativelanguage.googleapis.com", "gcp.gemini"),
                ("*aiplatform.*googleapis.com", "gcp.vertex_ai"),
            ])
            .upstream("gemini", "https://generativelanguage.googleapis.com")
            .upstream("vertex", "https://aiplatform.googleapis.com")
            // Not `RESOURCE_EXHAUSTED`, whose status is a 429 that the SDK retries.
            .refusal(Refusal::new(403, REFUSAL))
            .ignore("/{model}:countTokens")
            .ignore("/{model}:computeTokens")
            .api(generate_api(GENERATE).post("/{model}:generateContent"))
            .api(generate_api(STREAM).post("/{model}:streamGenerateContent"))
            .api(embed::api())
    }

    fn read(&self, call: &mut Call<'_>, document: Document<'_>) -> Result {
        match document {
            _ if call.api() == embed::NAME => embed::read(call, document),
            Document::Request(body) => {
                call.stream_requested(call.api() == STREAM);
                request::read(call, body)
            }
            Document::Response(json) | Document::Event { data: json, .. } => response::read(call, json),
            _ => Ok(()),
        }
    }
}

fn generate_api(name: &'static str) -> Api {
    Api::new(name, "generate_content")
        .request(request::paths())
        .response(response::paths())
        .wake_on_keys(["finishReason", "functionCall", "function_call", "blockReason", "error"])
        // Every event has the whole usage so far.
        .wake_on_latest("promptTokenCount")
        .tokens_per_event(20.0)
}
