//! The response object: a whole body, and the payload of a stream's first and last events.

use spantap_formats::error::{self, ErrorValue};
use spantap_formats::openai::usage::{self, Usage};
use spantap_guest::loose::{List, Text};
use spantap_guest::{Call, FinishReason, Owner, Paths, attribute, payload};

use super::FETCH;
use super::item::{self, Item};

payload! {
    pub(super) struct Response<'a> {
        id: Text<'a>,
        model: Text<'a>,
        status: Text<'a>,
        service_tier: Text<'a>,
        incomplete_details: Incomplete<'a>,
        error: ErrorValue<'a>,
        usage: Option<Box<Usage>>,
        output: List<Item<'a>>,
    }

    struct Incomplete<'a> {
        reason: Text<'a>,
    }
}

pub(super) fn paths() -> Paths {
    error::member_paths()
        .fields(["id", "model", "status", "service_tier", "incomplete_details.reason"])
        .under("usage", usage::paths())
        .under("output[]", item::kind_paths())
}

impl Response<'_> {
    /// `with_output` is false where a stream has already given each item.
    pub(super) fn report(&self, call: &mut Call<'_>, with_output: bool) {
        call.response_id(self.id.get());
        call.response_model(self.model.get());
        if call.api() == FETCH {
            // What became of the stored response says nothing about the call that read it.
            return call.attribute(attribute::RESPONSE_STATUS, self.status.get());
        }
        // Until a tier is chosen, the response echoes the request's `auto`.
        call.attribute(attribute::SERVICE_TIER, self.service_tier.get().filter(|tier| *tier != "auto"));
        if let Some(usage) = &self.usage {
            usage.report(call);
        }
        error::report(call, &self.error);
        if self.output.iter().any(Item::is_client_call) {
            call.tool_call_seen(0);
        }
        for (key, item) in (0..).zip(self.output.iter()).filter(|_| with_output) {
            item.report(call, Owner::Output(0), key);
        }
        self.finish(call);
    }

    fn finish(&self, call: &mut Call<'_>) {
        let raw = self.incomplete_details.reason.get().unwrap_or(&self.status);
        let reason = match raw {
            "" | "queued" | "in_progress" => return,
            "completed" => FinishReason::Stop,
            "max_output_tokens" | "max_tokens" => FinishReason::Length,
            "content_filter" => FinishReason::ContentFilter,
            "failed" => {
                call.failure(None, None);
                FinishReason::Error
            }
            _ => FinishReason::Other,
        };
        call.finish(0, reason, raw);
    }
}
