//! `usageMetadata`. Each report is whole, and leaves out what is zero.

use spantap_guest::loose::{List, Number, Raw, Text};
use spantap_guest::{Call, Placement, attribute, bucket, payload};

payload! {
    pub(crate) struct Usage<'a> {
        prompt as "promptTokenCount": Number,
        tool_use as "toolUsePromptTokenCount": Number,
        cached as "cachedContentTokenCount": Number,
        candidates as "candidatesTokenCount": Number,
        thoughts as "thoughtsTokenCount": Number,
        input_details as "promptTokensDetails" | "promptTokenDetails" | "toolUsePromptTokensDetails": List<Detail<'a>>,
        cache_details as "cacheTokensDetails": List<Detail<'a>>,
        output_details as "candidatesTokensDetails": List<Detail<'a>>,
        service_tier as "serviceTier": Text<'a>,
    }

    struct Detail<'a> {
        modality: Raw<'a>,
        tokens as "tokenCount": Number,
    }
}

/// Each modality's name, its number for clients that ask for enums as numbers, and its word in a bucket.
const MODALITIES: [[&str; 3]; 4] = [
    ["\"TEXT\"", "1", "text"],
    ["\"IMAGE\"", "2", "image"],
    ["\"VIDEO\"", "3", "video"],
    ["\"AUDIO\"", "4", "audio"],
];

impl Usage<'_> {
    pub(crate) fn report(&self, call: &mut Call<'_>) {
        // Vertex AI's early events have the object, but no counts in it.
        if self.prompt.get().is_none() {
            return;
        }
        call.reset_usage();
        self.report_input(call);
        call.usage(bucket::OUTPUT_TOKENS, self.candidates.get().unwrap_or_default());
        call.usage_placed(bucket::REASONING_TOKENS, self.thoughts.get(), Placement::OutsideOutput);
        by_modality(call, &self.output_details, ["output_", "_tokens"]);
        call.attribute(attribute::SERVICE_TIER, self.service_tier.get());
    }

    pub(crate) fn report_input(&self, call: &mut Call<'_>) {
        call.usage(bucket::INPUT_TOKENS, self.prompt.get());
        call.usage_placed(bucket::INPUT_TOOL_TOKENS, self.tool_use.get(), Placement::OutsideInput);
        call.usage(bucket::CACHE_READ_TOKENS, self.cached.get());
        by_modality(call, &self.input_details, ["input_", "_tokens"]);
        by_modality(call, &self.cache_details, ["cache_", "_read_tokens"]);
    }
}

fn by_modality(call: &mut Call<'_>, details: &[Detail<'_>], [before, after]: [&str; 2]) {
    for [name, number, word] in MODALITIES {
        let of_modality = details
            .iter()
            .filter(|detail| detail.modality.json().is_some_and(|json| json == name || json == number));
        let tokens: f64 = of_modality.filter_map(|detail| detail.tokens.get()).sum();
        if tokens > 0.0 {
            call.usage(&*[before, word, after].concat(), tokens);
        }
    }
}
