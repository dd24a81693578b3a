//! The `usage` object. In a stream each field is cumulative, and may come late or only once.

use spantap_guest::loose::{List, Number, Text};
use spantap_guest::{Call, Paths, Placement, attribute, bucket, payload};

payload! {
    pub(super) struct Usage<'a> {
        input_tokens: Number,
        output_tokens: Number,
        cache_read_input_tokens: Number,
        cache_creation_input_tokens: Number,
        cache_creation: CacheCreation,
        output_tokens_details: OutputDetails,
        server_tool_use: ServerToolUse,
        service_tier: Text<'a>,
        speed: Text<'a>,
        inference_geo: Text<'a>,
        iterations: List<Usage<'a>>,
        /// The kind of an iteration.
        r#type: Text<'a>,
        /// The model of an advisor's iteration.
        model: Text<'a>,
    }

    struct CacheCreation {
        ephemeral_5m_input_tokens: Number,
        ephemeral_1h_input_tokens: Number,
    }

    struct OutputDetails {
        thinking_tokens: Number,
    }

    struct ServerToolUse {
        web_search_requests: Number,
    }
}

pub(super) fn paths() -> Paths {
    Paths::new().fields(["usage"])
}

impl Usage<'_> {
    pub(super) fn report(&self, call: &mut Call<'_>) {
        // Compaction is billed, but left out of the counts at the top level.
        let billed = |count: fn(&Self) -> Number| add(count(self).get(), self.sum("compaction", count));
        let positive = |count| billed(count).filter(|amount| *amount > 0.0);

        call.usage(bucket::INPUT_TOKENS, billed(|usage| usage.input_tokens));
        call.usage(bucket::OUTPUT_TOKENS, billed(|usage| usage.output_tokens));
        let outside = Placement::OutsideInput;
        call.usage_placed(bucket::CACHE_READ_TOKENS, billed(|usage| usage.cache_read_input_tokens), outside);
        call.usage_placed(
            bucket::CACHE_WRITE_TOKENS,
            billed(|usage| usage.cache_creation_input_tokens),
            outside,
        );
        call.usage(
            bucket::CACHE_WRITE_5M_TOKENS,
            positive(|usage| usage.cache_creation.ephemeral_5m_input_tokens),
        );
        call.usage(
            bucket::CACHE_WRITE_1H_TOKENS,
            positive(|usage| usage.cache_creation.ephemeral_1h_input_tokens),
        );
        call.usage(bucket::REASONING_TOKENS, billed(|usage| usage.output_tokens_details.thinking_tokens));
        call.usage(bucket::WEB_SEARCHES, self.server_tool_use.web_search_requests.positive());

        // An advisor is another model, at another price, so its tokens stay out of this model's totals.
        if let Some(advisor) = self.iterations.iter().find(|iteration| &*iteration.r#type == ADVISOR) {
            let input = [
                self.sum(ADVISOR, |usage| usage.input_tokens),
                self.sum(ADVISOR, |usage| usage.cache_read_input_tokens),
                self.sum(ADVISOR, |usage| usage.cache_creation_input_tokens),
            ];
            call.usage("advisor_input_tokens", input.into_iter().fold(None, add));
            call.usage("advisor_output_tokens", self.sum(ADVISOR, |usage| usage.output_tokens));
            call.attribute("spantap.pricing.advisor_model", advisor.model.get());
        }

        call.attribute(attribute::SERVICE_TIER, self.service_tier.get());
        call.attribute("spantap.pricing.speed", self.speed.get());
        call.attribute(
            "spantap.pricing.inference_geo",
            self.inference_geo.get().filter(|geo| *geo != "not_available"),
        );
    }

    fn sum(&self, kind: &str, count: fn(&Self) -> Number) -> Option<f64> {
        let iterations = self.iterations.iter().filter(|iteration| &*iteration.r#type == kind);
        iterations.map(|iteration| count(iteration).get()).fold(None, add)
    }
}

const ADVISOR: &str = "advisor_message";

/// Absent only if both are.
fn add(left: Option<f64>, right: Option<f64>) -> Option<f64> {
    left.zip(right).map(|(left, right)| left + right).or(left).or(right)
}
