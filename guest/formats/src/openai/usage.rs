//! The `usage` object of all of OpenAI's APIs.

use spantap_guest::loose::{Either, Number, Object};
use spantap_guest::{Call, Paths, Placement, bucket, payload};

/// xAI bills in ticks.
const TICKS_PER_USD: f64 = 1e10;

payload! {
    /// Chat says `prompt` and `completion` where the newer APIs say `input` and `output`.
    pub struct Usage {
        prompt_tokens: Number,
        input_tokens: Number,
        completion_tokens: Number,
        output_tokens: Number,
        total_tokens: Number,
        input_tokens_details as "input_tokens_details" | "input_token_details": Object<Details>,
        prompt_tokens_details: Object<Details>,
        output_tokens_details: Object<Details>,
        completion_tokens_details: Object<Details>,

        // Where other servers put what OpenAI has in the details.
        cached_tokens: Number,
        num_cached_tokens: Number,
        prompt_cache_hit_tokens: Number,
        cache_creation_input_tokens: Number,
        reasoning_tokens: Number,

        /// The length of audio that is billed by time.
        seconds: Number,
        cost: Either<Number, Cost>,
        cost_in_usd_ticks: Number,
    }

    struct Details {
        cached_tokens: Number,
        cache_write_tokens: Number,
        reasoning_tokens: Number,
        text_tokens: Number,
        image_tokens: Number,
        audio_tokens: Number,
    }

    struct Cost {
        total_cost: Number,
    }
}

/// What [`Usage`] reads.
pub fn paths() -> Paths {
    let totals = ["prompt_tokens", "input_tokens", "completion_tokens", "output_tokens", "total_tokens"];
    let others =
        ["cached_tokens", "num_cached_tokens", "prompt_cache_hit_tokens", "cache_creation_input_tokens"];
    let details = [
        "cached_tokens",
        "cache_write_tokens",
        "reasoning_tokens",
        "text_tokens",
        "image_tokens",
        "audio_tokens",
    ];
    let paths = Paths::new().fields(totals).fields(others).fields([
        "reasoning_tokens",
        "seconds",
        "cost",
        "cost_in_usd_ticks",
    ]);
    ["input_token", "input_tokens", "prompt_tokens", "output_tokens", "completion_tokens"]
        .into_iter()
        .fold(paths, |paths, side| paths.under(&[side, "_details"].concat(), Paths::new().fields(details)))
}

impl Usage {
    /// Reports the usage of a call that generates.
    pub fn report(&self, call: &mut Call<'_>) {
        let input = self.prompt_tokens.or(self.input_tokens);
        self.report_input(call, input);

        let output = self.completion_tokens.or(self.output_tokens);
        let details = self.completion_tokens_details.get().unwrap_or(&self.output_tokens_details);
        let reasoning = details.reasoning_tokens.or(self.reasoning_tokens);
        // xAI, among others, leaves reasoning out of the output.
        let placement = self.placement(reasoning.positive(), Placement::OutsideOutput);

        call.usage(bucket::OUTPUT_TOKENS, output.get());
        call.usage_placed(bucket::REASONING_TOKENS, reasoning.positive(), placement);
        call.usage(bucket::OUTPUT_TEXT_TOKENS, details.text_tokens.positive());
        call.usage(bucket::OUTPUT_IMAGE_TOKENS, details.image_tokens.positive());
        call.usage(bucket::OUTPUT_AUDIO_TOKENS, details.audio_tokens.positive());
    }

    /// Reports the usage of a call that has only input, of which some servers give only the total.
    pub fn report_embeddings(&self, call: &mut Call<'_>) {
        self.report_input(call, self.prompt_tokens.or(self.input_tokens).or(self.total_tokens));
    }

    /// Only the total gives away that a part is `outside` the input or the output.
    fn placement(&self, part: Option<f64>, outside: Placement) -> Placement {
        let (input, output) =
            (self.prompt_tokens.or(self.input_tokens), self.completion_tokens.or(self.output_tokens));
        let sum = || Some(part? + input.get()? + output.get()?);
        if sum().is_some_and(|sum| Some(sum) == self.total_tokens.get()) {
            outside
        } else {
            Placement::Inside
        }
    }

    fn report_input(&self, call: &mut Call<'_>, input: Number) {
        let details = self.prompt_tokens_details.get().unwrap_or(&self.input_tokens_details);
        let cached = self.cached_tokens.or(self.num_cached_tokens).or(self.prompt_cache_hit_tokens);
        call.usage(bucket::INPUT_TOKENS, input.get());
        call.usage(bucket::CACHE_READ_TOKENS, details.cached_tokens.or(cached).get());
        call.usage(
            bucket::CACHE_WRITE_TOKENS,
            details.cache_write_tokens.or(self.cache_creation_input_tokens).get(),
        );
        call.usage(bucket::INPUT_TEXT_TOKENS, details.text_tokens.positive());
        call.usage(bucket::INPUT_IMAGE_TOKENS, details.image_tokens.positive());
        // Mistral's transcriptions leave the audio out of the input.
        let audio = details.audio_tokens.positive();
        call.usage_placed(bucket::INPUT_AUDIO_TOKENS, audio, self.placement(audio, Placement::OutsideInput));
        call.usage("audio_seconds", self.seconds.get());
        call.usage("input_audio_seconds", self.seconds.get());

        let ticks = self.cost_in_usd_ticks.get().map(|ticks| ticks / TICKS_PER_USD);
        call.billed_usd(self.cost.scalar.or(self.cost.nested.total_cost).get().or(ticks));
    }
}
