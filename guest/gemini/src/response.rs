//! A response to generate, or one event of it: they have the same shape.

use spantap_formats::error::{self, ErrorValue};
use spantap_guest::loose::{List, Number, Raw, Text};
use spantap_guest::{Call, FinishReason, Json, Owner, Paths, Result, payload};

use crate::content::{self, Content};
use crate::usage::Usage;

payload! {
    struct Response<'a> {
        id as "responseId": Text<'a>,
        model as "modelVersion": Text<'a>,
        usage as "usageMetadata": Usage<'a>,
        candidates: List<Candidate<'a>>,
        feedback as "promptFeedback": Feedback<'a>,
        error: ErrorValue<'a>,
    }

    struct Candidate<'a> {
        index: Number,
        content: Content<'a>,
        finish_reason as "finishReason": Raw<'a>,
    }

    struct Feedback<'a> {
        block_reason as "blockReason": Raw<'a>,
    }
}

pub(crate) fn paths() -> Paths {
    error::member_paths()
        .fields(["responseId", "modelVersion", "usageMetadata", "promptFeedback.blockReason"])
        .fields(["candidates[].index", "candidates[].finishReason"])
        .under("candidates[].content", content::output_paths())
}

pub(crate) fn read(call: &mut Call<'_>, json: Json<'_>) -> Result {
    let response: Response<'_> = json.read()?;
    call.response_id(response.id.get());
    call.response_model(response.model.get());
    response.usage.report(call);
    error::report(call, &response.error);

    for (position, candidate) in (0..).zip(response.candidates.iter()) {
        let index = candidate.index.index().unwrap_or(position);
        candidate.content.report(call, Owner::Output(index));
        finish(call, index, &candidate.finish_reason.text());
    }
    // A blocked prompt has no candidates, and is still answered with 200.
    if response.feedback.block_reason.json().is_some() {
        call.finish(0, FinishReason::ContentFilter, &response.feedback.block_reason.text());
    }
    Ok(())
}

/// Some clients ask for enums as numbers. The Gemini API and Vertex AI agree on the first few.
fn finish(call: &mut Call<'_>, index: u32, raw: &str) {
    let (reason, raw) = match raw {
        "" | "0" | "FINISH_REASON_UNSPECIFIED" => return,
        "1" | "STOP" => (FinishReason::Stop, "STOP"),
        "2" | "MAX_TOKENS" => (FinishReason::Length, "MAX_TOKENS"),
        "3" => (FinishReason::ContentFilter, "SAFETY"),
        "4" => (FinishReason::ContentFilter, "RECITATION"),
        "SAFETY"
        | "RECITATION"
        | "BLOCKLIST"
        | "PROHIBITED_CONTENT"
        | "SPII"
        | "MODEL_ARMOR"
        | "IMAGE_SAFETY"
        | "IMAGE_PROHIBITED_CONTENT"
        | "IMAGE_RECITATION" => (FinishReason::ContentFilter, raw),
        _ => (FinishReason::Other, raw),
    };
    call.finish(index, reason, raw);
}
