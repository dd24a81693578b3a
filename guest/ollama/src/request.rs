//! Requests.

use spantap_formats::tools::{self, Tool};
use spantap_guest::loose::{Flag, List, Number, Text, Texts};
use spantap_guest::{Call, Json, Owner, Part, Paths, Result, attribute, payload};

use crate::message::{self, Message};

payload! {
    struct Request<'a> {
        model: Text<'a>,
        stream: Flag,
        options: Options,
        /// Some clients put it here, where Ollama ignores it.
        temperature: Number,
        dimensions: Number,
        system: Text<'a>,
        prompt: Text<'a>,
        images: Texts,
        messages: List<Message<'a>>,
        tools: List<Tool<'a>>,
    }

    struct Options {
        num_predict: Number,
        temperature: Number,
        top_p: Number,
        top_k: Number,
        seed: Number,
        stop: Texts,
    }
}

pub(crate) fn paths() -> Paths {
    Paths::new()
        .fields(["model", "stream", "options", "temperature", "dimensions"])
        .content(["system", "prompt", "messages", "tools"])
        .media(["images", "messages[].images"])
}

pub(crate) fn read(call: &mut Call<'_>, body: Json<'_>) -> Result {
    let request: Request<'_> = body.read()?;
    let (options, generates) = (request.options, call.api() != crate::EMBED);
    call.request_model(request.model.get());
    // Unlike other APIs, this one streams unless it is told not to.
    call.stream_requested(generates && request.stream.0 != Some(false));
    // A negative number means no limit.
    call.attribute(attribute::MAX_TOKENS, options.num_predict.integer().filter(|tokens| *tokens >= 0));
    call.attribute(attribute::TEMPERATURE, options.temperature.or(request.temperature).get());
    call.attribute(attribute::TOP_P, options.top_p.get());
    call.attribute(attribute::TOP_K, options.top_k.integer());
    call.attribute(attribute::SEED, options.seed.integer());
    call.attribute(attribute::STOP_SEQUENCES, Some(options.stop.0));
    call.attribute(attribute::DIMENSION_COUNT, request.dimensions.integer());

    if call.captures() && generates {
        call.part(Owner::Instructions, Part::text(&request.system));
        if let Some(prompt) = request.prompt.get() {
            call.message("user", None);
            call.part(Owner::Input, Part::text(prompt));
            message::report_images(call, Owner::Input, &request.images);
        }
        for message in request.messages.iter() {
            call.message(&message.role, None);
            message.report(call, Owner::Input);
        }
        tools::report(call, &request.tools);
    }
    Ok(())
}
