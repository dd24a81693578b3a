//! What a call consumed.

use crate::Text;

/// Amounts by bucket, named as in the `genai-prices` project. What the provider did not say is absent.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Usage(Vec<Bucket>);

#[derive(Debug, Clone, PartialEq)]
struct Bucket {
    name: Text,
    amount: f64,
    placement: Placement,
}

/// Whether the provider's own total holds a bucket.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// It does, or the bucket is part of no total.
    Inside,
    /// The bucket is input that `input_tokens` leaves out.
    OutsideInput,
    /// The bucket is output that `output_tokens` leaves out.
    OutsideOutput,
}

impl Usage {
    /// Sets a bucket as the provider reported it.
    #[inline]
    pub fn set(&mut self, name: impl Into<Text>, amount: f64, placement: Placement) {
        let bucket = Bucket { name: name.into(), amount, placement };
        match self.0.iter_mut().find(|known| known.name == bucket.name) {
            Some(known) => *known = bucket,
            None => {
                self.0.reserve(8_usize.saturating_sub(self.0.len()));
                self.0.push(bucket);
            }
        }
    }

    /// The amount in a bucket. The two totals are inclusive.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.iter().find(|bucket| bucket.name == name).map(|bucket| self.inclusive(bucket))
    }

    /// Each bucket and its amount. The two totals are inclusive.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, f64)> {
        self.0.iter().map(|bucket| (bucket.name.as_str(), self.inclusive(bucket)))
    }

    /// The amount in a bucket of tokens.
    pub fn tokens(&self, name: &str) -> Option<u64> {
        self.get(name).map(|amount| amount.round() as u64)
    }

    /// All input, with cache reads and writes.
    pub fn input_tokens(&self) -> Option<u64> {
        self.tokens("input_tokens")
    }

    /// All output, with reasoning.
    pub fn output_tokens(&self) -> Option<u64> {
        self.tokens("output_tokens")
    }

    /// The input that was read from the provider's cache.
    pub fn cache_read_tokens(&self) -> Option<u64> {
        self.tokens("cache_read_tokens")
    }

    /// The input that was written to the provider's cache.
    pub fn cache_write_tokens(&self) -> Option<u64> {
        self.tokens("cache_write_tokens")
    }

    /// The output that was reasoning.
    pub fn reasoning_tokens(&self) -> Option<u64> {
        self.tokens("output_reasoning_tokens")
    }

    /// Whether the provider reported nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn inclusive(&self, total: &Bucket) -> f64 {
        let outside = match total.name.as_str() {
            "input_tokens" => Placement::OutsideInput,
            "output_tokens" => Placement::OutsideOutput,
            _ => return total.amount,
        };
        let parts = self.0.iter().filter(|part| part.placement == outside && part.name != total.name);
        parts.fold(total.amount, |sum, part| sum + part.amount)
    }
}
