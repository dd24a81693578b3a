//! The models with a format of their own that is little more than text in and text out: Titan, Llama,
//! Mistral, Cohere, Jurassic and the old Claude. They differ only in their keys.

use spantap_formats::{anthropic, cohere};
use spantap_guest::loose::{Either, List, Number, Raw, Text, Texts};
use spantap_guest::{Call, FinishReason, Json, Owner, Part, Paths, Result, attribute, bucket, payload};

payload! {
    struct Request<'a> {
        max_tokens as "max_tokens" | "maxTokens" | "maxTokenCount" | "max_tokens_to_sample" | "max_gen_len": Number,
        temperature: Number,
        top_p as "top_p" | "topP" | "p": Number,
        top_k as "top_k" | "k": Number,
        stop as "stop" | "stop_sequences" | "stopSequences": Texts,
        /// Titan's options.
        config as "textGenerationConfig": Option<Box<Request<'a>>>,
        prompt as "prompt" | "inputText" | "message": Text<'a>,
    }

    /// A whole response, an event, or one choice of either.
    struct Reply<'a> {
        choices as "results" | "generations" | "outputs" | "completions": List<Reply<'a>>,
        /// Where Jurassic puts a choice's text.
        data: Option<Box<Reply<'a>>>,
        index: Number,
        text as "text" | "outputText" | "completion" | "generation": Text<'a>,
        reason as "stop_reason" | "finish_reason" | "completionReason" | "finishReason": Either<Text<'a>, Reason<'a>>,
        guardrail as "amazon-bedrock-guardrailAction": Text<'a>,
        input_tokens as "inputTextTokenCount" | "prompt_token_count": Number,
        embedding as "embedding" | "embeddings": Raw<'a>,
    }

    struct Reason<'a> {
        reason: Text<'a>,
    }
}

pub(crate) fn request_paths() -> Paths {
    Paths::new()
        .fields([
            "max_tokens",
            "maxTokens",
            "max_tokens_to_sample",
            "max_gen_len",
            "temperature",
            "textGenerationConfig",
        ])
        .fields(["top_p", "topP", "p", "top_k", "k", "stop", "stop_sequences", "stopSequences"])
        .content(["prompt", "inputText", "message"])
}

pub(crate) fn reply_paths() -> Paths {
    let choice = Paths::new()
        .fields(["index", "stop_reason", "finish_reason", "completionReason", "finishReason"])
        .masked(["text", "outputText", "completion", "generation", "data.text"]);
    let reply = choice.clone().fields([
        "amazon-bedrock-guardrailAction",
        "inputTextTokenCount",
        "prompt_token_count",
    ]);
    // Only the presence of an embedding matters, and a path that leads nowhere keeps no more than that.
    let reply = reply.fields(["embedding.presence", "embeddings.presence"]);
    ["results[]", "generations[]", "outputs[]", "completions[]"]
        .into_iter()
        .fold(reply, |paths, list| paths.under(list, choice.clone()))
}

pub(crate) fn read_request(call: &mut Call<'_>, body: Json<'_>) -> Result {
    let request: Request<'_> = body.read()?;
    let options = request.config.as_deref().unwrap_or(&request);
    call.attribute(attribute::MAX_TOKENS, options.max_tokens.integer());
    call.attribute(attribute::TEMPERATURE, options.temperature.get());
    call.attribute(attribute::TOP_P, options.top_p.get());
    call.attribute(attribute::TOP_K, options.top_k.integer());
    call.attribute(attribute::STOP_SEQUENCES, Some(options.stop.0.clone()));
    if let Some(prompt) = request.prompt.get() {
        call.message("user", None);
        call.part(Owner::Input, Part::text(prompt));
    }
    Ok(())
}

pub(crate) fn read_reply(call: &mut Call<'_>, json: Json<'_>) -> Result {
    let reply: Reply<'_> = json.read()?;
    if reply.embedding.json().is_some() {
        call.operation("embeddings");
    }
    // Bedrock's own counts come only at the end of a stream, which a guardrail may cut short.
    call.usage(bucket::INPUT_TOKENS, reply.input_tokens.get());
    if &*reply.guardrail == "INTERVENED" && reply.choices.is_empty() {
        call.finish(0, FinishReason::ContentFilter, &reply.guardrail);
    }
    reply.report_choice(call, 0);
    (0..).zip(reply.choices.iter()).for_each(|(position, choice)| choice.report_choice(call, position));
    Ok(())
}

impl Reply<'_> {
    fn report_choice(&self, call: &mut Call<'_>, position: u32) {
        let index = self.index.index().unwrap_or(position);
        call.append(Owner::Output(index), 0, Part::text(&self.data.as_deref().unwrap_or(self).text));
        let Some(raw) = self.reason.scalar.get().or(self.reason.nested.reason.get()) else { return };
        let reason = match raw {
            "stop" | "FINISH" | "FINISHED" | "STOP_CRITERIA_MET" | "endoftext" => FinishReason::Stop,
            "length" | "LENGTH" => FinishReason::Length,
            "CONTENT_FILTERED" => FinishReason::ContentFilter,
            _ if raw.starts_with(char::is_uppercase) => cohere::finish_reason(raw),
            _ => anthropic::finish_reason(raw),
        };
        call.finish(index, reason, raw);
    }
}
