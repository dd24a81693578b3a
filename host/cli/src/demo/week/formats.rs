//! A made-up call, as each provider would write it.

use serde_json::{Value, json};

use crate::demo::samples::Reply;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    OpenAi,
    Anthropic,
    Gemini,
    Embeddings,
}

/// Its messages are in OpenAI's form, and only that format has tools here.
pub(super) struct Call<'a> {
    pub(super) format: Format,
    pub(super) id: String,
    pub(super) model: &'a str,
    pub(super) streams: bool,
    pub(super) instructions: &'a str,
    pub(super) messages: &'a [Value],
    pub(super) answer: &'a Value,
    pub(super) tokens: Tokens,
}

/// None is part of another.
#[derive(Clone, Copy)]
pub(super) struct Tokens {
    pub(super) fresh: u32,
    pub(super) cached: u32,
    pub(super) output: u32,
    pub(super) reasoning: u32,
}

impl Call<'_> {
    pub(super) fn request(&self) -> Value {
        let Self { model, streams, instructions, messages, .. } = *self;
        match self.format {
            Format::OpenAi => {
                let messages = [&[json!({"role": "system", "content": instructions})], messages].concat();
                json!({"model": model, "stream": streams, "messages": messages})
            }
            Format::Anthropic => json!({
                "model": model, "stream": streams, "max_tokens": 1024,
                "system": instructions, "messages": messages,
            }),
            Format::Gemini => {
                let contents = Vec::from_iter(messages.iter().map(gemini_content));
                json!({"systemInstruction": {"parts": [{"text": instructions}]}, "contents": contents})
            }
            Format::Embeddings => json!({"model": model, "input": messages.last().map(|it| &it["content"])}),
        }
    }

    pub(super) fn reply(&self) -> Reply {
        let Tokens { fresh, cached, output, reasoning } = self.tokens;
        let whole = match self.format {
            Format::OpenAi => return self.openai(),
            Format::Anthropic => return self.anthropic(),
            Format::Gemini => json!({
                "responseId": self.id, "modelVersion": self.model,
                "candidates": [{"content": gemini_content(self.answer), "finishReason": "STOP"}],
                "usageMetadata": {
                    "promptTokenCount": fresh + cached, "cachedContentTokenCount": cached,
                    "candidatesTokenCount": output, "thoughtsTokenCount": reasoning,
                },
            }),
            Format::Embeddings => json!({
                "model": self.model, "data": [{"embedding": [0.6, 0.8]}], "usage": {"prompt_tokens": fresh},
            }),
        };
        Reply::json(200, &whole)
    }

    /// A rate limit or, in an outage, the provider's own fault.
    pub(super) fn refusal(&self, is_outage: bool) -> Reply {
        let (status, member, name) = match (self.format, is_outage) {
            (Format::Anthropic, false) => (429, "type", "rate_limit_error"),
            (Format::Anthropic, true) => (529, "type", "overloaded_error"),
            (Format::Gemini, false) => (429, "status", "RESOURCE_EXHAUSTED"),
            (Format::Gemini, true) => (503, "status", "UNAVAILABLE"),
            (_, false) => (429, "code", "rate_limit_exceeded"),
            (_, true) => (500, "type", "server_error"),
        };
        Reply::json(status, &json!({"type": "error", "error": {member: name, "message": "A sample error."}}))
    }

    fn openai(&self) -> Reply {
        let Tokens { fresh, cached, output, reasoning } = self.tokens;
        let usage = json!({
            "prompt_tokens": fresh + cached, "prompt_tokens_details": {"cached_tokens": cached},
            "completion_tokens": output + reasoning,
            "completion_tokens_details": {"reasoning_tokens": reasoning},
        });
        let calls_tool = self.answer.get("tool_calls").is_some();
        let reason = if calls_tool { "tool_calls" } else { "stop" };
        let document =
            |choice, usage| json!({"id": self.id, "model": self.model, "choices": [choice], "usage": usage});
        if !self.streams {
            return Reply::json(
                200,
                &document(json!({"message": self.answer, "finish_reason": reason}), usage),
            );
        }
        let deltas = self.pieces().map(|text| json!({"content": text}));
        let deltas = deltas.chain(calls_tool.then(|| self.answer.clone()));
        let last = document(json!({"delta": {}, "finish_reason": reason}), usage);
        Reply::events(deltas.map(|delta| document(json!({"delta": delta}), Value::Null)).chain([last]))
    }

    fn anthropic(&self) -> Reply {
        let message = |content, reason, output| {
            let Tokens { fresh, cached, .. } = self.tokens;
            let usage =
                json!({"input_tokens": fresh, "cache_read_input_tokens": cached, "output_tokens": output});
            json!({
                "id": self.id, "model": self.model, "content": content, "stop_reason": reason, "usage": usage,
            })
        };
        let output = self.tokens.output;
        if !self.streams {
            let content = json!([{"type": "text", "text": self.answer["content"]}]);
            return Reply::json(200, &message(content, Some("end_turn"), output));
        }
        let start = [
            json!({"type": "message_start", "message": message(json!([]), None, 1)}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
        ];
        let delta = |text| {
            let delta = json!({"type": "text_delta", "text": text});
            json!({"type": "content_block_delta", "index": 0, "delta": delta})
        };
        let usage = json!({"output_tokens": output});
        let end = [
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}),
            json!({"type": "message_stop"}),
        ];
        Reply::events(start.into_iter().chain(self.pieces().map(delta)).chain(end))
    }

    /// The answer's text, as a stream would bring it.
    fn pieces(&self) -> impl Iterator<Item = &str> {
        self.answer["content"].as_str().unwrap_or_default().split_inclusive([',', '.'])
    }
}

fn gemini_content(message: &Value) -> Value {
    let role = if message["role"] == "user" { "user" } else { "model" };
    json!({"role": role, "parts": [{"text": message["content"]}]})
}
