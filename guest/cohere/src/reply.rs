//! Responses and events. An event nests a piece of a response, so one shape reads them all.

use spantap_formats::cohere;
use spantap_guest::loose::{Either, List, Number, Raw, Text};
use spantap_guest::{Call, FinishReason, Json, Owner, Part, Paths, Result, bucket, payload};

const OUTPUT: Owner = Owner::Output(0);

payload! {
    struct Reply<'a> {
        id as "id" | "response_id": Text<'a>,
        index: Number,
        event_type: Text<'a>,
        /// Version 2's piece of a response.
        delta: Option<Box<Reply<'a>>>,
        /// The whole response, in version 1's last event.
        response: Option<Box<Reply<'a>>>,
        finish_reason: Text<'a>,
        usage as "usage" | "meta": Usage,
        error_type: Text<'a>,
        error: Text<'a>,
        /// Version 2's output, or the text of an error.
        message: Either<Text<'a>, Message<'a>>,
        /// Version 1's output.
        text: Text<'a>,
        tool_calls: List<ToolCall<'a>>,
    }

    struct Message<'a> {
        content: List<Block<'a>>,
        tool_plan: Text<'a>,
        tool_calls: List<ToolCall<'a>>,
    }

    struct Block<'a> {
        text: Text<'a>,
        thinking: Text<'a>,
    }

    struct ToolCall<'a> {
        id: Text<'a>,
        name: Text<'a>,
        arguments as "arguments" | "parameters": Raw<'a>,
        function: Option<Box<ToolCall<'a>>>,
    }

    struct Usage {
        billed_units: Billed,
        cached_tokens: Number,
    }

    struct Billed {
        input_tokens: Number,
        output_tokens: Number,
        image_tokens: Number,
        search_units: Number,
    }
}

pub(crate) fn response_paths() -> Paths {
    let usage = Paths::new().fields(["billed_units", "cached_tokens"]);
    Paths::new()
        .fields(["id", "response_id", "finish_reason", "error_type"])
        .under("usage", usage.clone())
        .under("meta", usage)
        .masked(["error", "text", "tool_calls[].name"])
        .content(["message", "tool_calls"])
}

pub(crate) fn event_paths() -> Paths {
    let output = [
        "content.text",
        "content.thinking",
        "tool_plan",
        "tool_calls.function.name",
        "tool_calls.function.arguments",
    ];
    response_paths()
        .fields(["index", "event_type"])
        .under("response", response_paths())
        .under("delta", response_paths().under("message", Paths::new().masked(output)))
}

pub(crate) fn read(call: &mut Call<'_>, json: Json<'_>, is_event: bool) -> Result {
    let reply: Reply<'_> = json.read()?;
    if call.failed() {
        call.failure(reply.error_type.get(), reply.message.scalar.get());
        return Ok(());
    }
    let key = is_event.then(|| reply.index.index().unwrap_or_default());
    reply.delta.as_deref().unwrap_or(&reply).report_output(call, key);
    for reply in [Some(&reply), reply.delta.as_deref(), reply.response.as_deref()].into_iter().flatten() {
        reply.report_facts(call);
    }
    Ok(())
}

impl Reply<'_> {
    /// `key` is an event's; in a whole response each part has its own.
    fn report_output(&self, call: &mut Call<'_>, key: Option<u32>) {
        let message = &self.message.nested;
        call.append(OUTPUT, u32::MAX, Part::reasoning(&message.tool_plan));
        for (position, block) in (0..).zip(message.content.iter()) {
            call.append(OUTPUT, key.unwrap_or(position), Part::reasoning(&block.thinking));
            call.append(OUTPUT, key.unwrap_or(position), Part::text(&block.text));
        }
        for (position, tool_call) in (0..).zip(message.tool_calls.iter()) {
            let function = tool_call.function.as_deref().unwrap_or(tool_call);
            let arguments = function.arguments.text();
            let part = Part::tool_call(tool_call.id.get(), function.name.get(), &arguments);
            call.append(OUTPUT, key.unwrap_or(position), part);
        }

        // Version 1's other events with text repeat it, or are about citations.
        if matches!(&*self.event_type, "" | "text-generation") {
            call.append(OUTPUT, 0, Part::text(&self.text));
        }
        for tool_call in self.tool_calls.iter() {
            call.part(OUTPUT, Part::tool_call(None, tool_call.name.get(), &tool_call.arguments.text()));
            call.tool_call_seen(0);
        }
    }

    fn report_facts(&self, call: &mut Call<'_>) {
        call.response_id(self.id.get());
        // OpenTelemetry asks for what is billed, where that differs from what is consumed.
        let billed = &self.usage.billed_units;
        call.usage(bucket::INPUT_TOKENS, billed.input_tokens.get());
        call.usage(bucket::OUTPUT_TOKENS, billed.output_tokens.get());
        // These are a part of what was consumed, and not of what is billed.
        call.usage("unbilled_cached_tokens", self.usage.cached_tokens.positive());
        call.usage("billed_image_tokens", billed.image_tokens.positive());
        call.usage("rerank_searches", billed.search_units.get());

        if let Some(raw) = self.finish_reason.get() {
            let reason = cohere::finish_reason(raw);
            call.finish(0, reason, raw);
            if reason == FinishReason::Error {
                call.failure(self.error_type.get().or(Some(raw)), self.error.get());
            }
        }
    }
}
