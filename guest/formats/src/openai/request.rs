//! The request of a chat or text completion.

use spantap_guest::loose::{Flag, List, Number, Text, Texts};
use spantap_guest::{Call, Json, Owner, Part, Paths, Result, attribute, payload};

use super::message::{self, Message};
use crate::metadata::{self, Metadata};
use crate::tools::{self, Tool};

payload! {
    struct Request<'a> {
        model: Text<'a>,
        stream: Flag,
        max_tokens: Number,
        max_completion_tokens: Number,
        temperature: Number,
        top_p: Number,
        top_k: Number,
        frequency_penalty: Number,
        presence_penalty: Number,
        seed: Number,
        random_seed: Number,
        n: Number,
        stop: Texts,
        reasoning_effort: Text<'a>,
        reasoning: Reasoning<'a>,
        response_format: Format<'a>,
        service_tier: Text<'a>,
        user: Text<'a>,
        safety_identifier: Text<'a>,
        metadata: Option<Box<Metadata<'a>>>,

        messages: List<Message<'a>>,
        prompt: Texts,
        tools: List<Tool<'a>>,
        functions: List<Tool<'a>>,
    }

    struct Reasoning<'a> {
        effort: Text<'a>,
    }

    struct Format<'a> {
        r#type: Text<'a>,
    }
}

/// What [`read_request`] reads.
pub fn request_paths() -> Paths {
    Paths::new()
        .fields(["model", "stream", "max_tokens", "max_completion_tokens", "temperature", "top_p", "top_k"])
        .fields(["frequency_penalty", "presence_penalty", "seed", "random_seed", "n", "stop", "service_tier"])
        .fields(["reasoning_effort", "reasoning.effort", "response_format.type", "user", "safety_identifier"])
        .under("metadata", metadata::paths())
        .content(["messages", "prompt", "tools", "functions"])
        .under("messages[]", message::media_paths())
}

/// Reads a request.
pub fn read_request(call: &mut Call<'_>, body: Json<'_>) -> Result {
    let request: Request<'_> = body.read()?;
    call.request_model(request.model.get());
    call.stream_requested(request.stream.is_set());
    call.attribute(attribute::MAX_TOKENS, request.max_completion_tokens.or(request.max_tokens).integer());
    call.attribute(attribute::TEMPERATURE, request.temperature.get());
    call.attribute(attribute::TOP_P, request.top_p.get());
    call.attribute(attribute::TOP_K, request.top_k.integer());
    call.attribute(attribute::FREQUENCY_PENALTY, request.frequency_penalty.get());
    call.attribute(attribute::PRESENCE_PENALTY, request.presence_penalty.get());
    call.attribute(attribute::SEED, request.seed.or(request.random_seed).integer());
    call.attribute(attribute::CHOICE_COUNT, request.n.integer().filter(|n| *n != 1));
    call.attribute(attribute::STOP_SEQUENCES, Some(request.stop.0));
    call.attribute(
        attribute::REASONING_LEVEL,
        request.reasoning_effort.get().or(request.reasoning.effort.get()),
    );
    call.attribute(attribute::OUTPUT_TYPE, output_type(&request.response_format.r#type));
    call.attribute(
        attribute::OPENAI_REQUEST_SERVICE_TIER,
        request.service_tier.get().filter(|tier| *tier != "auto"),
    );
    request.metadata.iter().for_each(|metadata| metadata.report(call));
    call.attribute(attribute::USER_ID, request.user.get().or(request.safety_identifier.get()));

    if call.captures() {
        message::report_input(call, &request.messages);
        for prompt in &request.prompt.0 {
            call.message("user", None);
            call.part(Owner::Input, Part::text(prompt));
        }
        tools::report(call, &request.tools);
        tools::report(call, &request.functions);
    }
    Ok(())
}

/// The `gen_ai.output.type` for the type of a requested format.
pub fn output_type(format: &str) -> Option<&'static str> {
    match format {
        "text" => Some("text"),
        "json_object" | "json_schema" => Some("json"),
        _ => None,
    }
}
