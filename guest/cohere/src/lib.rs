//! Cohere's chat, embed and rerank, in versions 1 and 2.

mod reply;
mod request;

use spantap_guest::{Api, Call, Document, Manifest, Plugin, Refusal, Result};

const REFUSAL: &str = r#"{"message":"{message}"}"#;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Cohere {}

spantap_guest::export!(Cohere);

impl Plugin for Cohere {
    fn manifest(&self) -> Manifest {
        let api = |name: &'static str, operation| {
            Api::new(name, operation)
                .post(&format!("/v1/{name}"))
                .post(&format!("/v2/{name}"))
                .request(request::paths())
                .response(reply::response_paths())
        };
        let chat =
            api("chat", "chat").event(reply::event_paths()).wake_on_keys(["finish_reason", "tool_calls"]);
        Manifest::new("cohere", env!("CARGO_PKG_VERSION"))
            .hosts([("api.cohere.com", "cohere"), ("api.cohere.ai", "cohere")])
            .upstream("cohere", "https://api.cohere.com")
            .refusal(Refusal::new(402, REFUSAL))
            .ignore("/v1/tokenize")
            .ignore("/v1/detokenize")
            .api(chat)
            .api(api("embed", "embeddings"))
            .api(api("rerank", "rerank"))
    }

    fn read(&self, call: &mut Call<'_>, document: Document<'_>) -> Result {
        match document {
            Document::Request(body) => request::read(call, body),
            Document::Response(body) => reply::read(call, body, false),
            Document::Event { data, .. } => reply::read(call, data, true),
            _ => Ok(()),
        }
    }
}
