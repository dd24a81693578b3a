//! OpenAI's APIs: direct, on Azure, and from the many servers that copy them.

mod completions;
mod embeddings;
mod media;
mod providers;
mod responses;

use spantap_guest::{Call, Document, Manifest, Plugin, Refusal, Result};

const REFUSAL: &str =
    r#"{"error":{"message":"{message}","type":"insufficient_quota","param":null,"code":"budget_exceeded"}}"#;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct OpenAi {}

spantap_guest::export!(OpenAi);

impl Plugin for OpenAi {
    fn manifest(&self) -> Manifest {
        let manifest = Manifest::new("openai", env!("CARGO_PKG_VERSION"))
            .hosts(providers::HOSTS.iter().copied())
            // OpenAI's own answer to a spent quota is a 429, which many clients retry.
            .refusal(Refusal::new(402, REFUSAL).header("x-should-retry", "false"))
            .ignore("/responses/input_tokens")
            .refuse_upgrade("/responses")
            .api(completions::chat_api())
            .api(completions::text_api())
            .api(responses::create_api())
            .api(responses::fetch_api())
            .api(embeddings::api());
        let manifest = media::apis().into_iter().fold(manifest, Manifest::api);
        providers::UPSTREAMS.iter().fold(manifest, |manifest, (prefix, url)| manifest.upstream(prefix, url))
    }

    fn read(&self, call: &mut Call<'_>, document: Document<'_>) -> Result {
        match call.api() {
            completions::CHAT | completions::TEXT => completions::read(call, document),
            responses::CREATE | responses::FETCH => responses::read(call, document),
            embeddings::NAME => embeddings::read(call, document),
            _ => media::read(call, document),
        }
    }
}
