//! Converse. Nova's own format, which InvokeModel carries, is nearly the same.

use spantap_formats::metadata::{self, Metadata};
use spantap_formats::{anthropic, tools};
use spantap_guest::loose::{List, Number, Text, Texts};
use spantap_guest::{
    Api, Call, Document, FinishReason, Json, Owner, Paths, Placement, Result, attribute, bucket, payload,
};

use crate::block::{self, Block};

payload! {
    struct Request<'a> {
        config as "inferenceConfig": Config,
        guardrail as "guardrailConfig": Guardrail<'a>,
        metadata as "requestMetadata": Metadata<'a>,
        system: List<Block<'a>>,
        messages: List<Message<'a>>,
        tools as "toolConfig": Tools<'a>,
    }

    struct Config {
        max_tokens as "maxTokens" | "max_new_tokens": Number,
        temperature: Number,
        top_p as "topP" | "top_p": Number,
        top_k as "topK" | "top_k": Number,
        stop as "stopSequences": Texts,
    }

    struct Guardrail<'a> {
        id as "guardrailIdentifier": Text<'a>,
    }

    struct Tools<'a> {
        tools: List<tools::Tool<'a>>,
    }

    struct Message<'a> {
        role: Text<'a>,
        content: List<Block<'a>>,
    }

    /// A whole response, or an event.
    struct Reply<'a> {
        /// Nova names an event by the one key that wraps it.
        wrapped as "contentBlockStart" | "contentBlockDelta" | "messageStop" | "metadata" | "output": Option<Box<Reply<'a>>>,
        message: Message<'a>,
        index as "contentBlockIndex": Number,
        block as "start" | "delta": Option<Box<Block<'a>>>,
        stop_reason as "stopReason": Text<'a>,
        usage: Option<Box<Usage<'a>>>,
        tier as "serviceTier": Tier<'a>,
    }

    struct Tier<'a> {
        r#type: Text<'a>,
    }

    /// Also the counts that Bedrock adds to the last event of InvokeModel.
    pub(crate) struct Usage<'a> {
        input as "inputTokens" | "inputTokenCount": Number,
        output as "outputTokens" | "outputTokenCount": Number,
        cache_read as "cacheReadInputTokens" | "cacheReadInputTokenCount": Number,
        cache_write as "cacheWriteInputTokens" | "cacheWriteInputTokenCount": Number,
        cache_details as "cacheDetails": List<CacheDetail<'a>>,
    }

    struct CacheDetail<'a> {
        ttl: Text<'a>,
        tokens as "inputTokens": Number,
    }
}

pub(crate) fn api(name: &'static str) -> Api {
    Api::new(name, "chat")
        .request(request_paths())
        .response(response_paths())
        .event(event_paths())
        .skip_events(["contentBlockDelta", "contentBlockStart", "contentBlockStop"])
}

pub(crate) fn request_paths() -> Paths {
    Paths::new()
        .fields(["inferenceConfig", "guardrailConfig.guardrailIdentifier"])
        .under("requestMetadata", metadata::paths())
        .content(["system", "messages", "toolConfig"])
        .under("messages[].content[]", block::media_paths())
}

fn end_paths() -> Paths {
    Paths::new().fields(["stopReason", "usage", "serviceTier.type"]).masked(["message", "Message"])
}

pub(crate) fn response_paths() -> Paths {
    end_paths().content(["output"]).under("output.message.content[]", block::media_paths())
}

pub(crate) fn event_paths() -> Paths {
    end_paths()
        .fields(["contentBlockIndex"])
        .under("start", block::output_paths())
        .under("delta", block::output_paths())
}

pub(crate) fn read(call: &mut Call<'_>, document: Document<'_>) -> Result {
    match document {
        Document::Request(body) => read_request(call, body),
        Document::Response(json) | Document::Event { data: json, .. } => {
            json.read().map(|reply: Reply<'_>| reply.report(call))
        }
        _ => Ok(()),
    }
}

fn read_request(call: &mut Call<'_>, body: Json<'_>) -> Result {
    let Request { config, guardrail, metadata, system, messages, tools } = body.read()?;
    call.attribute(attribute::MAX_TOKENS, config.max_tokens.integer());
    call.attribute(attribute::TEMPERATURE, config.temperature.get());
    call.attribute(attribute::TOP_P, config.top_p.get());
    call.attribute(attribute::TOP_K, config.top_k.integer());
    call.attribute(attribute::STOP_SEQUENCES, Some(config.stop.0));
    call.attribute("aws.bedrock.guardrail.id", guardrail.id.get());
    metadata.report(call);

    if call.captures() {
        report_blocks(call, Owner::Instructions, &system);
        for message in messages.iter() {
            call.message(&message.role, None);
            report_blocks(call, Owner::Input, &message.content);
        }
        tools::report(call, &tools.tools);
    }
    Ok(())
}

fn report_blocks(call: &mut Call<'_>, owner: Owner, blocks: &[Block<'_>]) {
    (0..).zip(blocks).for_each(|(key, block)| block.report(call, owner, key));
}

impl Reply<'_> {
    fn report(&self, call: &mut Call<'_>) {
        self.wrapped.iter().for_each(|reply| reply.report(call));
        report_blocks(call, Owner::Output(0), &self.message.content);
        if let Some(block) = &self.block {
            block.report(call, Owner::Output(0), self.index.index().unwrap_or_default());
        }
        if let Some(raw) = self.stop_reason.get() {
            let is_filtered = matches!(raw, "guardrail_intervened" | "content_filtered");
            call.finish(
                0,
                if is_filtered { FinishReason::ContentFilter } else { anthropic::finish_reason(raw) },
                raw,
            );
        }
        self.usage.iter().for_each(|usage| usage.report(call));
        call.attribute(attribute::SERVICE_TIER, self.tier.r#type.get());
    }
}

impl Usage<'_> {
    pub(crate) fn report(&self, call: &mut Call<'_>) {
        call.usage(bucket::INPUT_TOKENS, self.input.get());
        call.usage(bucket::OUTPUT_TOKENS, self.output.get());
        call.usage_placed(bucket::CACHE_READ_TOKENS, self.cache_read.get(), Placement::OutsideInput);
        call.usage_placed(bucket::CACHE_WRITE_TOKENS, self.cache_write.get(), Placement::OutsideInput);
        for detail in self.cache_details.iter() {
            call.usage(&*format!("cache_write_{}_tokens", &*detail.ttl), detail.tokens.positive());
        }
    }
}
