//! What usage costs, by the `genai-prices` list and the operator's own prices.

use std::collections::BTreeMap;
use std::sync::Arc;

use genai_prices::{Calculator, ErrorKind, PriceRequest};
use serde_json::json;

use crate::{Observation, Text, Usage};

/// The provider in the one-model lists that hold the operator's prices.
const OWN: &str = "own";
/// The buckets that never overlap in a way that a price cannot be found for.
const PLAIN_BUCKETS: [&str; 5] =
    ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "web_searches"];

/// A price list, with the operator's changes to it. The default is the list built into `genai-prices`.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Prices {
    /// Prices that come before the list's. The first that matches wins.
    pub models: Vec<ModelPrice>,
    /// The share that is taken off each provider's list prices, from 0 to 1.
    pub discounts: BTreeMap<String, f64>,
    list: Option<Arc<Calculator>>,
}

/// Prices that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PriceError(String);

/// The operator's price for a model.
#[derive(Debug, Clone, serde::Deserialize)]
#[serde(try_from = "ModelEntry")]
pub struct ModelPrice {
    provider: Option<String>,
    list: Arc<Calculator>,
}

#[derive(serde::Deserialize)]
struct ModelEntry {
    model: String,
    provider: Option<String>,
    /// As in the list: `input_mtok`, `output_mtok`, `cache_read_mtok` and so on.
    #[serde(flatten)]
    rates: serde_json::Map<String, serde_json::Value>,
}

impl TryFrom<ModelEntry> for ModelPrice {
    type Error = PriceError;

    fn try_from(ModelEntry { model, provider, rates }: ModelEntry) -> Result<Self, PriceError> {
        if rates.is_empty() {
            return Err(PriceError(
                "expected rates in US dollars, such as `input_mtok` and `output_mtok`".into(),
            ));
        }
        let model = model.to_lowercase();
        let (test, name) =
            model.strip_suffix('*').map_or(("equals", &*model), |start| ("starts_with", start));
        if name.contains('*') {
            return Err(PriceError("`*` may stand only at the end of a model's name".into()));
        }
        let entry = json!({"id": model, "match": {test: name}, "prices": rates});
        let list = parse(
            json!([{"id": OWN, "name": OWN, "api_pattern": OWN, "models": [entry]}]).to_string().as_bytes(),
        )?;

        // A rate that the list does not know is only a warning there, but here it would be a silent zero.
        let (probe, usage) =
            (format!("{name}{}", if test == "equals" { "" } else { "x" }), genai_prices::Usage::new());
        let trial = list.calculate(&PriceRequest::new(&probe, &usage).with_provider_id(OWN));
        match trial.map_err(|error| PriceError(error.to_string()))?.warnings.pop() {
            Some(warning) => Err(PriceError(warning)),
            None => Ok(Self { provider, list }),
        }
    }
}

fn parse(json: &[u8]) -> Result<Arc<Calculator>, PriceError> {
    Calculator::from_json(json).map(Arc::new).map_err(|error| PriceError(error.to_string()))
}

impl Prices {
    /// What the attributes that choose between prices, such as the service tier, start with.
    pub const CONTEXT_PREFIX: &str = "spantap.pricing.";

    /// Replaces the built-in list with a newer one, in the JSON of `genai-prices`.
    pub fn set_list(&mut self, json: &[u8]) -> Result<(), PriceError> {
        self.list = Some(parse(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json))?);
        Ok(())
    }

    /// Decodes the built-in list now, which takes too long to leave to a call.
    pub fn prepare(&self) {
        self.list();
    }

    fn list(&self) -> &Calculator {
        self.list.as_deref().unwrap_or_else(|| Calculator::bundled())
    }

    /// Whether the list has prices of this vendor, named in lower case.
    pub fn has_vendor(&self, vendor: &str) -> bool {
        // Only an exact id will do: the list would take any name that holds a vendor's for that vendor.
        let id = list_id(vendor);
        self.list().providers().any(|provider| provider.id() == id)
    }

    /// Each vendor and model that has a price, the operator's first. Some of those have no vendor.
    pub fn catalog(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        let own = self.models.iter().flat_map(|price| {
            let models = price.list.providers().flat_map(|provider| provider.models());
            models.map(|model| (price.provider.as_deref(), model.id()))
        });
        let vendors = self.list().providers();
        own.chain(
            vendors.flat_map(|vendor| vendor.models().map(move |model| (Some(vendor.id()), model.id()))),
        )
    }

    /// What `usage` would cost in this call, in US dollars, unless its price is unknown.
    pub fn cost(&self, call: &Observation, usage: &Usage) -> Option<f64> {
        // The response's model is the more exact, but may be a name that only the request's is listed under.
        let models = [&call.response_model, &call.request_model].into_iter().flatten();
        let buckets = usage.iter().collect();
        let own = models.clone().find_map(|model| self.own_cost(call, model, &buckets));
        // A deployment may be named after one model and run another, so the list prices only the answering one.
        let is_answering = |model: &&Text| {
            call.response_model.as_ref().is_none_or(|answering| {
                answering.contains(model.as_str()) || model.contains(answering.as_str())
            })
        };
        let mut total = own.or_else(|| {
            models.filter(is_answering).find_map(|model| self.list_cost(call, model, &buckets))
        })?;

        // A call may consult a second model, which has its own price.
        for (role, model) in
            context(call).filter_map(|(key, model)| Some((key.strip_suffix("model")?, model)))
        {
            let buckets = usage
                .iter()
                .filter_map(|(bucket, amount)| Some((bucket.strip_prefix(role)?, amount)))
                .collect();
            total +=
                self.own_cost(call, model, &buckets).or_else(|| self.list_cost(call, model, &buckets))?;
        }
        // Rounding far below a cent keeps the noise of floating point out of the telemetry.
        Some((total * 1e12).round() / 1e12)
    }

    fn own_cost(&self, call: &Observation, model: &str, usage: &genai_prices::Usage) -> Option<f64> {
        // A provider that is only inferred from the wire format is not the one that the operator meant.
        let applies = |price: &&ModelPrice| {
            price
                .provider
                .as_ref()
                .is_none_or(|provider| call.vendor.is_some() && provider.eq_ignore_ascii_case(&call.provider))
        };
        self.models.iter().filter(applies).find_map(|price| calculate(&price.list, OWN, model, usage, call))
    }

    fn list_cost(&self, call: &Observation, model: &str, usage: &genai_prices::Usage) -> Option<f64> {
        let vendor = list_id(call.vendor.as_ref().filter(|vendor| self.has_vendor(vendor))?);
        let discount = self.discounts.get(call.provider.as_str()).unwrap_or(&0.0);
        Some(calculate(self.list(), vendor, model, usage, call)? * (1.0 - discount))
    }
}

/// The list's id for the vendors that OpenTelemetry names otherwise.
fn list_id(vendor: &str) -> &str {
    match vendor {
        "aws.bedrock" => "aws",
        "azure.ai.openai" | "azure.ai.inference" => "azure",
        "gcp.gemini" | "gcp.vertex_ai" | "gcp.gen_ai" => "google",
        "moonshot_ai" => "moonshotai",
        "x_ai" => "x-ai",
        other => other,
    }
}

fn context(call: &Observation) -> impl Iterator<Item = (&str, &str)> {
    call.attributes
        .iter()
        .filter_map(|(name, value)| Some((name.strip_prefix(Prices::CONTEXT_PREFIX)?, value.as_str()?)))
}

fn calculate(
    list: &Calculator,
    vendor: &str,
    model: &str,
    usage: &genai_prices::Usage,
    call: &Observation,
) -> Option<f64> {
    let attempt = |usage| {
        let request =
            PriceRequest::new(model, usage).with_provider_id(vendor).with_timestamp(call.timing.start);
        list.calculate(
            &context(call).fold(request, |request, (key, value)| request.with_price_context(key, value)),
        )
    };
    match attempt(usage) {
        // Real counts overlap, as cached tokens and audio do, without saying by how much.
        Err(error) if error.kind() == ErrorKind::InvalidUsage => {
            let plain =
                PLAIN_BUCKETS.into_iter().filter_map(|bucket| Some((bucket, usage.get(bucket)?))).collect();
            attempt(&plain).ok().map(|price| price.total_price)
        }
        result => result.ok().map(|price| price.total_price),
    }
}
