//! The `[feed]` table.

use std::num::NonZero;

use serde::Deserialize;
use spantap_export::{Console, ExportError};
use spantap_model::Secret;

use super::Upstream;

/// The console that gets every call, beside any other export.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Feed {
    /// The console's base URL.
    pub url: Upstream,
    /// A gateway's key or a workspace's.
    pub key: Secret,
    /// Whether calls are refused once a budget with a hard stop is spent. Off by default.
    #[serde(default)]
    pub enforce_budgets: bool,
    /// How often the console is asked who is stopped. 10 by default.
    #[serde(default = "usual_refresh")]
    pub refresh_seconds: NonZero<u32>,
}

impl Feed {
    /// A feed to the console at this base URL, which enforces no budgets.
    pub fn new(url: &str, key: impl Into<Secret>) -> Result<Self, ExportError> {
        let url =
            url.parse().map_err(|problem: &str| ExportError::Feed { key: "url", problem: problem.into() })?;
        Ok(Self { url, key: key.into(), enforce_budgets: false, refresh_seconds: usual_refresh() })
    }

    /// The console, for [`ExportSettings::with_feed`](crate::ExportSettings::with_feed).
    pub fn console(&self) -> Result<Console, ExportError> {
        Console::new(&self.url.to_string(), &self.key)
    }
}

fn usual_refresh() -> NonZero<u32> {
    const { NonZero::new(10).unwrap() }
}
