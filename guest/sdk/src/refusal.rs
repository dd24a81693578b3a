//! How a plugin's provider says no.

use serde::Serialize;

/// The answer to a call that is over budget. Choose one that the provider's SDKs do not retry.
#[derive(Debug, Clone, Serialize)]
#[must_use]
pub struct Refusal {
    status: u16,
    headers: Vec<(&'static str, &'static str)>,
    body: &'static str,
}

impl Refusal {
    /// A status from 400 to 499, and a body in which `{message}` stands for text that needs no escaping.
    pub fn new(status: u16, body: &'static str) -> Self {
        Self { status, headers: Vec::new(), body }
    }

    /// Adds a header whose name starts with `x-`, or a `content-type` other than `application/json`.
    pub fn header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.push((name, value));
        self
    }
}
