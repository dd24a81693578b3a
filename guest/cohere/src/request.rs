//! Requests. Version 2's messages are OpenAI's.

use spantap_formats::openai::{self, Message};
use spantap_formats::tools::{self, Tool};
use spantap_guest::loose::{Flag, List, Number, Text, Texts};
use spantap_guest::{Call, Json, Owner, Part, Paths, Result, attribute, payload};

payload! {
    struct Request<'a> {
        model: Text<'a>,
        stream: Flag,
        max_tokens: Number,
        temperature: Number,
        p: Number,
        k: Number,
        seed: Number,
        frequency_penalty: Number,
        presence_penalty: Number,
        stop_sequences: Texts,
        embedding_types: Texts,
        output_dimension: Number,

        messages: List<Message<'a>>,
        tools: List<Tool<'a>>,
        preamble: Text<'a>,
        chat_history: List<Turn<'a>>,
        message: Text<'a>,
    }

    struct Turn<'a> {
        role: Text<'a>,
        message: Text<'a>,
    }
}

pub(crate) fn paths() -> Paths {
    Paths::new()
        .fields(["model", "stream", "max_tokens", "temperature", "p", "k", "seed", "stop_sequences"])
        .fields(["frequency_penalty", "presence_penalty", "embedding_types", "output_dimension"])
        .content(["messages", "tools", "preamble", "chat_history", "message"])
        .media(["messages[].content[].image_url"])
}

pub(crate) fn read(call: &mut Call<'_>, body: Json<'_>) -> Result {
    let request: Request<'_> = body.read()?;
    call.request_model(request.model.get());
    call.stream_requested(request.stream.is_set());
    call.attribute(attribute::MAX_TOKENS, request.max_tokens.integer());
    call.attribute(attribute::TEMPERATURE, request.temperature.get());
    call.attribute(attribute::TOP_P, request.p.get());
    call.attribute(attribute::TOP_K, request.k.integer());
    call.attribute(attribute::SEED, request.seed.integer());
    call.attribute(attribute::FREQUENCY_PENALTY, request.frequency_penalty.get());
    call.attribute(attribute::PRESENCE_PENALTY, request.presence_penalty.get());
    call.attribute(attribute::STOP_SEQUENCES, Some(request.stop_sequences.0));
    call.attribute(attribute::ENCODING_FORMATS, Some(request.embedding_types.0));
    call.attribute(attribute::DIMENSION_COUNT, request.output_dimension.integer());

    if call.captures() {
        call.part(Owner::Instructions, Part::text(&request.preamble));
        let history = request.chat_history.iter().map(|turn| (&*turn.role, &*turn.message));
        for (role, text) in history.chain(request.message.get().map(|text| ("user", text))) {
            call.message(&role.to_ascii_lowercase().replace("chatbot", "assistant"), None);
            call.part(Owner::Input, Part::text(text));
        }
        openai::report_input(call, &request.messages);
        tools::report(call, &request.tools);
    }
    Ok(())
}
