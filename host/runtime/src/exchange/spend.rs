//! What a call cost or, where its usage was lost, what it is likely to have cost.

use spantap_model::{Estimate, Gap, Observation, Outcome, Placement, Prices};

/// Close to the median over recorded requests, in which JSON's own syntax counts as text.
const BYTES_PER_TOKEN: f64 = 4.75;

/// What passed on the wire, for an estimate.
pub(super) struct Volume {
    /// The provider gave an error before any output, which it may do under a status of 200.
    pub(super) is_refused: bool,
    pub(super) request_text_bytes: u64,
    pub(super) output_tokens: f64,
}

pub(super) fn settle(call: &mut Observation, volume: &Volume, prices: Option<&Prices>) {
    let is_whole = !call.has(Gap::UsageMissing) && !call.has(Gap::UsagePartial);
    if is_whole {
        call.cost_usd =
            prices.filter(|_| !call.usage.is_empty()).and_then(|prices| prices.cost(call, &call.usage));
    } else if can_estimate(call) && !(volume.is_refused && call.usage.is_empty()) {
        let mut usage = call.usage.clone();
        let (input, output) = (usage.get("input_tokens"), usage.get("output_tokens").unwrap_or_default());
        // Some servers report zeros until the stream ends.
        if input.is_none_or(|tokens| tokens == 0.0) {
            usage.set(
                "input_tokens",
                (volume.request_text_bytes as f64 / BYTES_PER_TOKEN).ceil(),
                Placement::Inside,
            );
        }
        if usage.get("output_tokens").is_none() || volume.output_tokens > output {
            let hidden = usage.get("output_reasoning_tokens").unwrap_or_default().min(volume.output_tokens);
            usage.set("output_reasoning_tokens", hidden, Placement::Inside);
            usage.set("output_tokens", volume.output_tokens.round(), Placement::Inside);
        }
        call.estimate = Some(Estimate {
            input_tokens: usage.input_tokens().unwrap_or_default(),
            output_tokens: usage.output_tokens().unwrap_or_default(),
            cost_usd: prices.and_then(|prices| prices.cost(call, &usage)),
        });
    }
}

/// Whether the call was seen well enough. Of a whole response with no usage, the output is not measured.
fn can_estimate(call: &Observation) -> bool {
    let is_blind =
        [Gap::PluginFault, Gap::RequestUndecodable, Gap::RequestMalformed, Gap::ResponseUndecodable]
            .into_iter()
            .any(|gap| call.has(gap));
    let was_never_sent = call.status.is_none() && call.has(Gap::RequestCut);
    call.is_inference()
        && (call.streaming || call.outcome != Outcome::Success)
        && !is_blind
        && !was_never_sent
}
