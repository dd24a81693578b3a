//! The total that `serve` prints as it exits.

use std::fmt;

use spantap::Observation;

use crate::call_line::Dollars;

#[derive(Default)]
pub(crate) struct Totals {
    calls: u64,
    input_tokens: u64,
    output_tokens: u64,
    cost_usd: Option<f64>,
    estimated_usd: Option<f64>,
    unpriced: u64,
}

impl Totals {
    pub(crate) fn add(&mut self, call: &Observation) {
        let estimated_usd = call.estimate.and_then(|estimate| estimate.cost_usd);
        self.calls += 1;
        self.input_tokens += call.usage.input_tokens().unwrap_or_default();
        self.output_tokens += call.usage.output_tokens().unwrap_or_default();
        self.unpriced += u64::from(call.is_unpriced());
        for (total, cost) in [(&mut self.cost_usd, call.cost_usd), (&mut self.estimated_usd, estimated_usd)] {
            *total = cost.map(|cost| cost + total.unwrap_or_default()).or(*total);
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let calls = if self.calls == 1 { "call" } else { "calls" };
        write!(out, "total: {} {calls}, {} in, {} out", self.calls, self.input_tokens, self.output_tokens)?;
        if let Some(cost) = self.cost_usd {
            write!(out, ", {}", Dollars(cost))?;
        }
        if let Some(cost) = self.estimated_usd {
            write!(out, ", and about {} with no whole usage", Dollars(cost))?;
        }
        if self.unpriced > 0 {
            write!(out, " ({} with no known price)", self.unpriced)?;
        }
        Ok(())
    }
}
