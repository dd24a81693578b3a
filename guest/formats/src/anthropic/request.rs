//! The request.

use spantap_guest::loose::{Flag, List, Number, Object, Text, Texts};
use spantap_guest::{Call, Json, Owner, Paths, Result, attribute, payload};

use super::block::{self, Content};
use crate::metadata::{self, Metadata};
use crate::tools::{self, Tool};

payload! {
    struct Request<'a> {
        model: Text<'a>,
        stream: Flag,
        max_tokens: Number,
        temperature: Number,
        top_p: Number,
        top_k: Number,
        stop_sequences: Texts,
        output_config: OutputConfig<'a>,
        output_format: Format<'a>,
        metadata: Metadata<'a>,

        system: Content<'a>,
        messages: List<Message<'a>>,
        tools: List<Tool<'a>>,
    }

    struct OutputConfig<'a> {
        effort: Text<'a>,
        format: Object<Format<'a>>,
    }

    struct Format<'a> {
        r#type: Text<'a>,
    }

    struct Message<'a> {
        role: Text<'a>,
        content: Content<'a>,
    }
}

/// What [`read_request`] reads.
pub fn request_paths() -> Paths {
    Paths::new()
        .fields(["model", "stream", "max_tokens", "temperature", "top_p", "top_k", "stop_sequences"])
        .fields(["output_config.effort", "output_config.format.type", "output_format.type"])
        .under("metadata", metadata::paths())
        .content(["system", "messages", "tools"])
        .media(["messages[].content[].source", "messages[].content[].content[].source"])
}

/// Reads a request.
pub fn read_request(call: &mut Call<'_>, body: Json<'_>) -> Result {
    let request: Request<'_> = body.read()?;
    call.request_model(request.model.get());
    call.stream_requested(request.stream.is_set());
    call.attribute(attribute::MAX_TOKENS, request.max_tokens.integer());
    call.attribute(attribute::TEMPERATURE, request.temperature.get());
    call.attribute(attribute::TOP_P, request.top_p.get());
    call.attribute(attribute::TOP_K, request.top_k.integer());
    call.attribute(attribute::STOP_SEQUENCES, Some(request.stop_sequences.0));
    call.attribute(attribute::REASONING_LEVEL, request.output_config.effort.get());
    let format = request.output_config.format.get().unwrap_or(&request.output_format);
    call.attribute(attribute::OUTPUT_TYPE, (&*format.r#type == "json_schema").then_some("json"));
    request.metadata.report(call);

    if call.captures() {
        block::report(call, Owner::Instructions, &request.system);
        for message in request.messages.iter() {
            call.message(&message.role, None);
            block::report(call, Owner::Input, &message.content);
        }
        tools::report(call, &request.tools);
    }
    Ok(())
}
