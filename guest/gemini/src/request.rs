//! The request to generate.

use spantap_formats::metadata::{self, Metadata};
use spantap_formats::tools::{self, Tool};
use spantap_guest::loose::{List, Number, Text, Texts};
use spantap_guest::{Call, Json, Owner, Paths, Result, attribute, payload};

use crate::content::{self, Content};

payload! {
    struct Request<'a> {
        config as "generationConfig" | "generation_config": Config<'a>,
        labels: Metadata<'a>,
        instructions as "systemInstruction" | "system_instruction": Content<'a>,
        contents: List<Content<'a>>,
        tools: List<Tools<'a>>,
    }

    struct Config<'a> {
        max_tokens as "maxOutputTokens" | "max_output_tokens": Number,
        temperature: Number,
        top_p as "topP" | "top_p": Number,
        top_k as "topK" | "top_k": Number,
        seed: Number,
        count as "candidateCount" | "candidate_count": Number,
        presence_penalty as "presencePenalty" | "presence_penalty": Number,
        frequency_penalty as "frequencyPenalty" | "frequency_penalty": Number,
        stop as "stopSequences" | "stop_sequences": Texts,
        mime_type as "responseMimeType" | "response_mime_type": Text<'a>,
        thinking as "thinkingConfig" | "thinking_config": Thinking<'a>,
    }

    struct Thinking<'a> {
        level as "thinkingLevel" | "thinking_level": Text<'a>,
    }

    struct Tools<'a> {
        functions as "functionDeclarations" | "function_declarations": List<Tool<'a>>,
    }
}

pub(crate) fn paths() -> Paths {
    // Not the whole config, which also holds the response's schema.
    let config = Paths::new()
        .fields([
            "maxOutputTokens",
            "max_output_tokens",
            "temperature",
            "topP",
            "top_p",
            "topK",
            "top_k",
            "seed",
        ])
        .fields([
            "candidateCount",
            "candidate_count",
            "stopSequences",
            "stop_sequences",
            "thinkingConfig",
            "thinking_config",
        ])
        .fields(["presencePenalty", "presence_penalty", "frequencyPenalty", "frequency_penalty"])
        .fields(["responseMimeType", "response_mime_type"]);
    Paths::new()
        .under("generationConfig", config.clone())
        .under("generation_config", config)
        .under("labels", metadata::paths())
        .content(["systemInstruction", "system_instruction", "contents", "tools"])
        .under("contents[]", content::input_paths())
}

pub(crate) fn read(call: &mut Call<'_>, body: Json<'_>) -> Result {
    let Request { config, labels, instructions, contents, tools } = body.read()?;
    call.attribute(attribute::MAX_TOKENS, config.max_tokens.integer());
    call.attribute(attribute::TEMPERATURE, config.temperature.get());
    call.attribute(attribute::TOP_P, config.top_p.get());
    call.attribute(attribute::TOP_K, config.top_k.integer());
    call.attribute(attribute::SEED, config.seed.integer());
    call.attribute(attribute::CHOICE_COUNT, config.count.integer().filter(|count| *count != 1));
    call.attribute(attribute::PRESENCE_PENALTY, config.presence_penalty.get());
    call.attribute(attribute::FREQUENCY_PENALTY, config.frequency_penalty.get());
    call.attribute(attribute::STOP_SEQUENCES, Some(config.stop.0));
    call.attribute(attribute::REASONING_LEVEL, config.thinking.level.get());
    call.attribute(
        attribute::OUTPUT_TYPE,
        config.mime_type.get().map(|mime| if mime == "application/json" { "json" } else { "text" }),
    );
    labels.report(call);

    if call.captures() {
        instructions.report(call, Owner::Instructions);
        for content in contents.iter() {
            call.message(
                if &*content.role == "model" { "assistant" } else { content.role.get().unwrap_or("user") },
                None,
            );
            content.report(call, Owner::Input);
        }
        tools.iter().for_each(|tools| tools::report(call, &tools.functions));
    }
    Ok(())
}
