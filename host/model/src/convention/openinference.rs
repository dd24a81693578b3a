//! Arize's OpenInference, which has no metrics.

use super::{Attribute, Table, some, total_tokens};
use crate::content::{Message, PartKind};
use crate::{Content, Observation, Value};

macro_rules! tokens {
    ($name:literal, $bucket:literal) => {
        Attribute(concat!("llm.token_count.", $name), |call| some(call.usage.tokens($bucket)))
    };
}

pub(super) static TABLE: Table = Table {
    attributes: &[&[
        Attribute("openinference.span.kind", |call| Some(span_kind(call).into())),
        Attribute("llm.model_name", |call| some(call.model())),
        Attribute("embedding.model_name", |call| some(call.model().filter(|_| call.is_embeddings()))),
        Attribute("reranker.model_name", |call| some(call.model().filter(|_| call.operation == "rerank"))),
        reported!("tool.name", "gen_ai.tool.name"),
        Attribute("llm.provider", |call| call.is_model_call().then(|| provider(call).into())),
        tokens!("prompt", "input_tokens"),
        tokens!("completion", "output_tokens"),
        Attribute("llm.token_count.total", |call| some(total_tokens(call))),
        tokens!("prompt_details.cache_read", "cache_read_tokens"),
        tokens!("prompt_details.cache_write", "cache_write_tokens"),
        tokens!("prompt_details.audio", "input_audio_tokens"),
        tokens!("completion_details.reasoning", "output_reasoning_tokens"),
        tokens!("completion_details.audio", "output_audio_tokens"),
        Attribute("llm.cost.total", |call| some(call.cost_usd)),
        Attribute("llm.finish_reason", |call| Some(call.choices.first()?.finish_word().into())),
        Attribute("llm.invocation_parameters", invocation_parameters),
    ]],
    content,
    indexed: Some((flatten, ["llm.input_messages", "llm.output_messages"])),
    ..Table::EMPTY
};

fn span_kind(call: &Observation) -> &'static str {
    match call.operation.as_str() {
        "embeddings" => "EMBEDDING",
        "rerank" => "RERANKER",
        "execute_tool" => "TOOL",
        _ if call.is_model_call() => "LLM",
        _ => "CHAIN",
    }
}

fn provider(call: &Observation) -> &str {
    match call.provider.split_once('.').map_or(call.provider.as_str(), |(cloud, _)| cloud) {
        "gcp" => "google",
        "mistral" => "mistralai",
        "moonshot_ai" => "moonshot",
        "x_ai" => "xai",
        other => other,
    }
}

fn invocation_parameters(call: &Observation) -> Option<Value> {
    let parameter = |(name, value): (&str, &Value)| {
        Some((name.strip_prefix("gen_ai.request.")?.to_owned(), serde_json::json!(value)))
    };
    let parameters: serde_json::Map<_, _> = call.attributes.iter().filter_map(parameter).collect();
    (!parameters.is_empty()).then(|| serde_json::Value::from(parameters).to_string().into())
}

/// What a list of traces shows: the last thing said, and the answer.
fn content(_: &Observation, content: &Content, _: bool) -> Vec<(&'static str, Value)> {
    let ends = [
        ("input.value", content.input.last()),
        ("output.value", content.output.first().map(|(_, message)| message)),
    ];
    let gist = |message: &Message| {
        Some(message.text())
            .filter(|text| !text.is_empty())
            .unwrap_or_else(|| content.parts_json(&message.parts).to_string())
    };
    ends.into_iter().filter_map(|(name, message)| Some((name, gist(message?).into()))).collect()
}

fn flatten(message: &Message) -> Vec<(String, Value)> {
    let answered =
        message.parts.iter().find(|part| part.kind == PartKind::ToolResult).and_then(|part| part.id.as_ref());
    let mut flat = vec![
        ("role".to_owned(), some(Some(&message.role))),
        ("name".to_owned(), some(message.name.as_ref())),
        ("content".to_owned(), some(Some(message.text()).filter(|text| !text.is_empty()))),
        ("tool_call_id".to_owned(), some(answered)),
    ];
    for (index, call) in message.tool_calls().enumerate() {
        let fields = [
            ("id", call.id.as_deref()),
            ("function.name", call.name.as_deref()),
            ("function.arguments", Some(&call.body)),
        ];
        flat.extend(
            fields.map(|(name, value)| (format!("tool_calls.{index}.tool_call.{name}"), some(value))),
        );
    }
    flat.into_iter().filter_map(|(name, value)| Some((format!("message.{name}"), value?))).collect()
}
