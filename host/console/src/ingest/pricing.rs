//! Pricing a span that came with no cost.

use std::time::{Duration, UNIX_EPOCH};

use spantap_model::{Observation, Placement, Prices, SpanContext, Text};

use super::{Span, first, names};
use crate::record::Record;

/// A provider's name in OpenTelemetry's current words, from those of other instrumentations.
pub(crate) fn provider(name: &str) -> Text {
    let name = Text::new(name).to_ascii_lowercase();
    let current = match name.as_str() {
        "azure" | "az.ai.openai" | "azure_openai" => "azure.ai.openai",
        "az.ai.inference" => "azure.ai.inference",
        "aws" | "bedrock" | "aws_bedrock" => "aws.bedrock",
        "google" | "google_genai" => "gcp.gen_ai",
        "gemini" => "gcp.gemini",
        "vertex_ai" | "vertexai" => "gcp.vertex_ai",
        "mistral_ai" | "mistralai" => "mistral",
        "moonshot" | "moonshotai" => "moonshot_ai",
        "xai" | "x-ai" => "x_ai",
        _ => return name,
    };
    current.into()
}

pub(super) fn cost(prices: &Prices, span: &Span, record: &Record) -> Option<f64> {
    let start = UNIX_EPOCH + Duration::from_micros(record.start_us.unsigned_abs());
    let mut call = Observation::new(SpanContext::random(), start);
    call.provider = record.provider.clone();
    // A tap leaves a call unpriced when it cannot tell whose server it went to, and neither can we.
    call.vendor = first(&span.attributes, names::PLUGIN).is_none().then(|| call.provider.clone());
    call.response_model = Some(record.model.clone());
    call.request_model =
        first(&span.attributes, names::REQUEST_MODEL).and_then(|it| it.as_str().map(Text::from));
    let tier =
        first(&span.attributes, &["openai.response.service_tier", "gen_ai.openai.response.service_tier"]);
    if let Some(tier) = tier.and_then(|tier| tier.as_str()) {
        call.attributes.set([Prices::CONTEXT_PREFIX, "service_tier"].concat(), tier);
    }

    // Half of a call's usage would give a cost that is too low, and looks right.
    let has_output = record.output_tokens.is_some() || record.kind == crate::record::kind::EMBEDDING;
    let buckets = [
        ("input_tokens", Some(record.input_tokens.filter(|_| has_output)?)),
        ("output_tokens", record.output_tokens),
        ("cache_read_tokens", record.cache_read_tokens),
        ("cache_write_tokens", record.cache_write_tokens),
    ];
    for (bucket, tokens) in buckets {
        tokens.into_iter().for_each(|tokens| call.usage.set(bucket, tokens as f64, Placement::Inside));
    }
    prices.cost(&call, &call.usage)
}
