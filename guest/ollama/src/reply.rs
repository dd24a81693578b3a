//! A whole response, or one line of a stream: they have the same shape.

use spantap_formats::error::{self, ErrorValue};
use spantap_formats::openai;
use spantap_guest::loose::{Flag, Number, Text};
use spantap_guest::{Call, Json, Owner, Part, Paths, Result, bucket, payload};

use crate::message::Message;

payload! {
    struct Reply<'a> {
        model: Text<'a>,
        done: Flag,
        done_reason: Text<'a>,
        prompt_eval_count: Number,
        eval_count: Number,
        error: ErrorValue<'a>,
        message: Message<'a>,
        response: Text<'a>,
        thinking: Text<'a>,
    }
}

pub(crate) fn paths() -> Paths {
    error::member_paths()
        .fields(["model", "done", "done_reason", "prompt_eval_count", "eval_count"])
        .content(["message"])
        .masked([
            "response",
            "thinking",
            "message.content",
            "message.thinking",
            "message.tool_calls[].function.name",
        ])
}

pub(crate) fn read(call: &mut Call<'_>, json: Json<'_>) -> Result {
    let reply: Reply<'_> = json.read()?;
    call.response_model(reply.model.get());
    call.usage(bucket::INPUT_TOKENS, reply.prompt_eval_count.get());
    call.usage(bucket::OUTPUT_TOKENS, reply.eval_count.get());
    error::report(call, &reply.error);

    call.append(Owner::Output(0), 0, Part::reasoning(&reply.thinking));
    call.append(Owner::Output(0), 0, Part::text(&reply.response));
    reply.message.report(call, Owner::Output(0));
    if let Some(raw) = reply.done_reason.get() {
        call.finish(0, openai::finish_reason(raw), raw);
    }
    if reply.done.is_set() {
        call.end();
    }
    Ok(())
}
