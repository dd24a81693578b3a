//! Made-up calls, in the providers' real formats.

use serde_json::{Value, json};

pub(super) struct Sample {
    pub(super) title: &'static str,
    pub(super) path: &'static str,
    pub(super) request: Value,
    pub(super) reply: Reply,
}

pub(super) struct Reply {
    pub(super) status: u16,
    pub(super) content_type: &'static str,
    pub(super) chunks: Vec<String>,
}

impl Reply {
    pub(super) fn json(status: u16, body: &Value) -> Self {
        Self { status, content_type: "application/json", chunks: vec![body.to_string()] }
    }

    /// Server-sent events, each named by its `type` if it has one.
    pub(super) fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let frame = |event: Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        Self {
            status: 200,
            content_type: "text/event-stream",
            chunks: events.into_iter().map(frame).collect(),
        }
    }
}

pub(super) fn all() -> Vec<Sample> {
    vec![chat(), cached_stream(), reasoning_stream(), gemini(), embeddings(), rate_limited(), cut_stream()]
}

fn question() -> Value {
    json!([{"role": "user", "content": "Will it rain in Oslo tomorrow?"}])
}

fn chat() -> Sample {
    let reply = json!({
        "id": "chatcmpl-sample", "model": "gpt-4.1-mini-2025-04-14",
        "choices": [{"index": 0, "message": {"role": "assistant", "content": "Probably."}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 16, "completion_tokens": 3, "total_tokens": 19},
    });
    Sample {
        title: "OpenAI chat",
        path: "/openai/v1/chat/completions",
        request: json!({"model": "gpt-4.1-mini", "temperature": 0.2, "messages": question()}),
        reply: Reply::json(200, &reply),
    }
}

fn cached_stream() -> Sample {
    let usage = json!({"input_tokens": 21, "cache_read_input_tokens": 18200, "output_tokens": 1});
    let call = json!({"type": "tool_use", "id": "toolu_sample", "name": "forecast", "input": {}});
    let arguments = json!({"type": "input_json_delta", "partial_json": r#"{"city": "Oslo"}"#});
    Sample {
        title: "Anthropic stream with a cached prompt and a tool call",
        path: "/anthropic/v1/messages",
        request: json!({"model": "claude-sonnet-4-5", "max_tokens": 1024, "stream": true, "messages": question()}),
        reply: Reply::events([
            json!({"type": "message_start", "message": {"id": "msg_sample", "model": "claude-sonnet-4-5", "usage": usage}}),
            json!({"type": "content_block_start", "index": 0, "content_block": call}),
            json!({"type": "content_block_delta", "index": 0, "delta": arguments}),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 38}}),
            json!({"type": "message_stop"}),
        ]),
    }
}

fn reasoning_stream() -> Sample {
    let usage =
        json!({"input_tokens": 14, "output_tokens": 210, "output_tokens_details": {"reasoning_tokens": 192}});
    Sample {
        title: "OpenAI Responses stream with reasoning",
        path: "/openai/v1/responses",
        request: json!({"model": "gpt-5", "reasoning": {"effort": "low"}, "stream": true, "input": question()}),
        reply: Reply::events([
            json!({"type": "response.created", "response": {"id": "resp_sample", "model": "gpt-5-2025-08-07"}}),
            json!({"type": "response.output_text.delta", "output_index": 0, "delta": "Take an "}),
            json!({"type": "response.output_text.delta", "output_index": 0, "delta": "umbrella."}),
            json!({"type": "response.completed", "response": {"status": "completed", "usage": usage}}),
        ]),
    }
}

fn gemini() -> Sample {
    let reply = json!({
        "responseId": "sample", "modelVersion": "gemini-2.5-flash",
        "candidates": [{"content": {"parts": [{"text": "Yes, from noon."}]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 8, "candidatesTokenCount": 5, "thoughtsTokenCount": 61},
    });
    Sample {
        title: "Gemini, whose thoughts are outside its own count of the output",
        path: "/gcp.gemini/v1beta/models/gemini-2.5-flash:generateContent",
        request: json!({"contents": [{"parts": [{"text": "Will it rain in Oslo tomorrow?"}]}]}),
        reply: Reply::json(200, &reply),
    }
}

fn embeddings() -> Sample {
    let model = "text-embedding-3-small";
    Sample {
        title: "OpenAI embeddings",
        path: "/openai/v1/embeddings",
        request: json!({"model": model, "dimensions": 2, "input": "rain in Oslo"}),
        reply: Reply::json(
            200,
            &json!({"model": model, "data": [{"embedding": [0.6, 0.8]}], "usage": {"prompt_tokens": 3}}),
        ),
    }
}

fn rate_limited() -> Sample {
    Sample {
        title: "A refused call",
        path: "/anthropic/v1/messages",
        request: json!({"model": "claude-haiku-4-5", "max_tokens": 256, "messages": question()}),
        reply: Reply::json(
            429,
            &json!({"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down."}}),
        ),
    }
}

fn cut_stream() -> Sample {
    let chunk = |text: &str| json!({"id": "chatcmpl-cut", "model": "gpt-4.1", "choices": [{"delta": {"content": text}}]});
    Sample {
        title: "A stream that breaks off",
        path: "/openai/v1/chat/completions",
        request: json!({"model": "gpt-4.1", "stream": true, "messages": question()}),
        reply: Reply::events(["It ", "will ", "most "].map(chunk)),
    }
}
