//! Ollama's own API. The OpenAI plugin maps its compatible one.

mod message;
mod reply;
mod request;

use spantap_guest::{Api, Call, Document, Manifest, Plugin, Refusal, Result};

const EMBED: &str = "embed";
const REFUSAL: &str = r#"{"error":"{message}"}"#;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Ollama {}

spantap_guest::export!(Ollama);

impl Plugin for Ollama {
    fn manifest(&self) -> Manifest {
        // Not `done`, since `false` is a value too.
        let api = |name, operation| {
            Api::new(name, operation).request(request::paths()).response(reply::paths()).wake_on_keys([
                "done_reason",
                "total_duration",
                "eval_count",
                "error",
                "tool_calls",
            ])
        };
        Manifest::new("ollama", env!("CARGO_PKG_VERSION"))
            .hosts([("ollama.com", "ollama"), ("*:11434", "ollama")])
            .upstream("ollama", "http://127.0.0.1:11434")
            .refusal(Refusal::new(402, REFUSAL))
            .ignore("/api/show")
            .api(api("chat", "chat").post("/api/chat"))
            .api(api("generate", "text_completion").post("/api/generate"))
            .api(api(EMBED, "embeddings").post("/api/embed").post("/api/embeddings"))
    }

    fn read(&self, call: &mut Call<'_>, document: Document<'_>) -> Result {
        match document {
            Document::Request(body) => request::read(call, body),
            Document::Response(json) | Document::Event { data: json, .. } => reply::read(call, json),
            _ => Ok(()),
        }
    }
}
