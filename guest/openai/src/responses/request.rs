//! The request to create a response.

use spantap_formats::metadata::{self, Metadata};
use spantap_formats::openai;
use spantap_formats::tools::{self, Tool};
use spantap_guest::loose::{Either, Flag, List, Number, Text};
use spantap_guest::{Call, Json, Owner, Part, Paths, Result, attribute, payload};

use super::item::{self, Item};

payload! {
    struct Request<'a> {
        model: Text<'a>,
        stream: Flag,
        max_output_tokens: Number,
        temperature: Number,
        top_p: Number,
        previous_response_id: Text<'a>,
        conversation: Either<Text<'a>, Stored<'a>>,
        prompt: Stored<'a>,
        reasoning: Reasoning<'a>,
        text: TextOptions<'a>,
        service_tier: Text<'a>,
        user: Text<'a>,
        safety_identifier: Text<'a>,
        metadata: Option<Box<Metadata<'a>>>,

        instructions: Text<'a>,
        input: Either<Text<'a>, List<Item<'a>>>,
        tools: List<Tool<'a>>,
    }

    struct Stored<'a> {
        id: Text<'a>,
        version: Text<'a>,
    }

    struct Reasoning<'a> {
        effort: Text<'a>,
    }

    struct TextOptions<'a> {
        format: Format<'a>,
    }

    struct Format<'a> {
        r#type: Text<'a>,
    }
}

pub(super) fn paths() -> Paths {
    Paths::new()
        .fields(["model", "stream", "max_output_tokens", "temperature", "top_p", "previous_response_id"])
        .fields(["conversation", "prompt.id", "prompt.version", "reasoning.effort", "text.format.type"])
        .fields(["service_tier", "user", "safety_identifier"])
        .under("metadata", metadata::paths())
        .content(["instructions", "input", "tools"])
        .under("input[]", item::media_paths())
}

pub(super) fn read(call: &mut Call<'_>, body: Json<'_>) -> Result {
    let request: Request<'_> = body.read()?;
    call.request_model(request.model.get());
    call.stream_requested(request.stream.is_set());
    call.attribute(attribute::MAX_TOKENS, request.max_output_tokens.integer());
    call.attribute(attribute::TEMPERATURE, request.temperature.get());
    call.attribute(attribute::TOP_P, request.top_p.get());
    call.attribute(attribute::PREVIOUS_RESPONSE_ID, request.previous_response_id.get());
    call.attribute(
        attribute::CONVERSATION_ID,
        request.conversation.scalar.get().or(request.conversation.nested.id.get()),
    );
    call.attribute(attribute::PROMPT_NAME, request.prompt.id.get());
    call.attribute(attribute::PROMPT_VERSION, request.prompt.version.get());
    call.attribute(attribute::REASONING_LEVEL, request.reasoning.effort.get());
    call.attribute(attribute::OUTPUT_TYPE, openai::output_type(&request.text.format.r#type));
    call.attribute(
        attribute::OPENAI_REQUEST_SERVICE_TIER,
        request.service_tier.get().filter(|tier| *tier != "auto"),
    );
    request.metadata.iter().for_each(|metadata| metadata.report(call));
    call.attribute(attribute::USER_ID, request.user.get().or(request.safety_identifier.get()));

    if call.captures() {
        call.part(Owner::Instructions, Part::text(&request.instructions));
        if let Some(text) = request.input.scalar.get() {
            call.message("user", None);
            call.part(Owner::Input, Part::text(text));
        }
        item::report_input(call, &request.input.nested);
        tools::report(call, &request.tools);
    }
    Ok(())
}
