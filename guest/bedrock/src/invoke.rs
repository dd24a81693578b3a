//! InvokeModel, which carries each model's own format. A model's id may be an opaque ARN, so the format
//! is told from each document's keys.

use spantap_formats::{anthropic, openai};
use spantap_guest::loose::{Raw, Text};
use spantap_guest::{Api, Call, Document, Json, Name, Paths, Placement, Result, bucket, payload};

use crate::converse::{self, Usage};
use crate::text_models;

const METRICS: &str = "amazon-bedrock-invocationMetrics";

const COUNT_HEADERS: [(&str, Name<'_>, Placement); 4] = [
    ("x-amzn-bedrock-input-token-count", bucket::INPUT_TOKENS, Placement::Inside),
    ("x-amzn-bedrock-output-token-count", bucket::OUTPUT_TOKENS, Placement::Inside),
    ("x-amzn-bedrock-cache-read-input-token-count", bucket::CACHE_READ_TOKENS, Placement::OutsideInput),
    ("x-amzn-bedrock-cache-write-input-token-count", bucket::CACHE_WRITE_TOKENS, Placement::OutsideInput),
];

const NOVA_EVENTS: [&str; 4] = ["contentBlockStart", "contentBlockDelta", "messageStop", "metadata"];

payload! {
    /// The keys that give a document's format away.
    struct Signs<'a> {
        anthropic_version: Text<'a>,
        r#type: Text<'a>,
        nova as "schemaVersion" | "inferenceConfig" | "stopReason" | "contentBlockStart" | "contentBlockDelta"
            | "messageStop" | "metadata": Raw<'a>,
        messages: Raw<'a>,
        choices: Raw<'a>,
        metrics as "amazon-bedrock-invocationMetrics": Option<Box<Usage<'a>>>,
    }
}

pub(crate) fn api(name: &'static str) -> Api {
    let request = Paths::new().fields(["anthropic_version", "schemaVersion"]).masked(["messages"]);
    let nova_events =
        NOVA_EVENTS.into_iter().fold(Paths::new(), |paths, name| paths.under(name, converse::event_paths()));
    let event = nova_events.fields([METRICS]).masked(["message", "Message"]);
    let api = Api::new(name, "text_completion")
        .request(
            request
                .and(anthropic::request_paths())
                .and(openai::request_paths())
                .and(converse::request_paths())
                .and(text_models::request_paths()),
        )
        .response(
            anthropic::response_paths()
                .and(openai::response_paths())
                .and(converse::response_paths())
                .and(text_models::reply_paths()),
        )
        .event(event.and(anthropic::event_paths()).and(openai::chunk_paths()).and(text_models::reply_paths()))
        .unwrap_base64("bytes")
        .wake_on_keys([METRICS, "usage", "message", "Message", "amazon-bedrock-guardrailAction"])
        .wake_on_keys(["stop_reason", "stopReason", "finish_reason", "completionReason"]);
    COUNT_HEADERS.into_iter().fold(api, |api, (header, ..)| api.response_header(header))
}

pub(crate) fn read(call: &mut Call<'_>, document: Document<'_>) -> Result {
    match document {
        Document::PathParameter { value: model, .. } => {
            let operations = [
                ("embed", "embeddings"),
                ("rerank", "rerank"),
                ("image", "image_generation"),
                ("canvas", "image_generation"),
            ];
            if let Some((_, operation)) = operations.into_iter().find(|(word, _)| model.contains(word)) {
                call.operation(operation);
            }
        }
        Document::ResponseHeader { name, value } => {
            for (_, bucket, placement) in COUNT_HEADERS.into_iter().filter(|(header, ..)| *header == name) {
                call.usage_placed(bucket, value.parse::<f64>().ok(), placement);
            }
        }
        Document::Request(body) => read_request(call, body)?,
        Document::Response(json) | Document::Event { data: json, .. } => read_reply(call, document, json)?,
        _ => {}
    }
    Ok(())
}

fn read_request(call: &mut Call<'_>, body: Json<'_>) -> Result {
    let signs: Signs<'_> = body.read()?;
    if signs.messages.json().is_none() {
        return text_models::read_request(call, body);
    }
    call.operation("chat");
    match (signs.anthropic_version.get(), signs.nova.json()) {
        (Some(_), _) => anthropic::read_request(call, body),
        (None, Some(_)) => converse::read(call, Document::Request(body)),
        (None, None) => openai::read_request(call, body),
    }
}

fn read_reply(call: &mut Call<'_>, document: Document<'_>, json: Json<'_>) -> Result {
    let signs: Signs<'_> = json.read()?;
    let is_event = matches!(document, Document::Event { .. });
    // Claude's old completions have a type too.
    if signs.r#type.get().is_some_and(|kind| kind != "completion") {
        // Its own counts are the finer ones, so Bedrock's do not replace them.
        return if is_event {
            anthropic::read_event(call, json)
        } else {
            anthropic::read_response(call, json)
        };
    }
    if let Some(metrics) = &signs.metrics {
        metrics.report(call);
        call.end();
    }
    match (signs.nova.json(), signs.choices.json()) {
        (Some(_), _) => converse::read(call, document),
        (None, Some(_)) if is_event => openai::read_chunk(call, json),
        (None, Some(_)) => openai::read_response(call, json),
        (None, None) => text_models::read_reply(call, json),
    }
}
