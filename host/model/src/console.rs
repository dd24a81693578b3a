//! The `[console]` table of the config file. It is here so that every host can read one file, although
//! only the console acts on it.

use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;

use serde::Deserialize;

use crate::Secret;

const FIVE_MINUTES: NonZeroU32 = NonZeroU32::new(300).unwrap();
const QUARTER_HOUR: NonZeroU32 = NonZeroU32::new(900).unwrap();

/// The settings of the console.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ConsoleSettings {
    /// Where to listen. `127.0.0.1:4749` by default.
    pub listen: SocketAddr,
    /// How long spans and scores are kept. For ever, by default.
    pub retention_days: Option<NonZeroU32>,
    /// How often spend is compared with budgets.
    pub budget_interval_seconds: NonZeroU32,
    /// Where spans and scores are kept, in place of SQLite.
    pub clickhouse: Option<ClickHouse>,
    /// When alerts are checked, and where their notices go.
    pub alerts: Alerts,
}

impl Default for ConsoleSettings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 4749).into(),
            retention_days: None,
            budget_interval_seconds: FIVE_MINUTES,
            clickhouse: None,
            alerts: Alerts::default(),
        }
    }
}

/// A ClickHouse database.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ClickHouse {
    /// Its HTTP interface, as `https://user:password@host:8443/database`.
    pub url: Secret,
    /// The cluster on whose every server the tables are made.
    pub cluster: Option<String>,
    /// The family of the tables' engines.
    #[serde(default)]
    pub engine: Engine,
    /// A collector's table of spans, which usage is then read from.
    pub otel_traces: Option<String>,
}

/// `MergeTree`, `ReplicatedMergeTree` or `SharedMergeTree`, with any arguments.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Engine {
    family: String,
    arguments: String,
}

impl Engine {
    /// The engine of this family that merges rows as `variant` does, such as `Replacing`.
    pub fn variant(&self, variant: &str, arguments: &str) -> String {
        let all: Vec<_> = [&self.arguments, arguments].into_iter().filter(|part| !part.is_empty()).collect();
        format!("{}{variant}MergeTree({})", self.family, all.join(", "))
    }
}

impl TryFrom<String> for Engine {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (name, arguments) = text.trim().strip_suffix(')').and_then(|it| it.split_once('(')).unzip();
        let name = name.unwrap_or(&text).trim();
        ["", "Replicated", "Shared"]
            .into_iter()
            .find(|family| name.eq_ignore_ascii_case(&format!("{family}MergeTree")))
            .map(|family| Self { family: family.into(), arguments: arguments.unwrap_or("").trim().into() })
            .ok_or("expected MergeTree, ReplicatedMergeTree or SharedMergeTree, with any arguments")
    }
}

/// The `[console.alerts]` table.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Alerts {
    /// Whether the rules over all workspaces are checked. A workspace's own rules always are.
    pub gateway: bool,
    /// The share of all calls that may fail.
    #[serde(deserialize_with = "share")]
    pub error_rate: f64,
    /// What the 95th percentile of all calls' latency may be.
    pub p95_latency_ms: Option<NonZeroU32>,
    /// How far back the rules over all workspaces look.
    pub window_seconds: NonZeroU32,
    /// How often every rule is checked.
    pub interval_seconds: NonZeroU32,
    /// The URL of a webhook that takes Slack's messages.
    pub webhook: Option<Secret>,
    /// Who is told by email.
    pub email: Option<Email>,
}

impl Default for Alerts {
    fn default() -> Self {
        Self {
            gateway: false,
            error_rate: 0.1,
            p95_latency_ms: None,
            window_seconds: QUARTER_HOUR,
            interval_seconds: FIVE_MINUTES,
            webhook: None,
            email: None,
        }
    }
}

/// The `[console.alerts.email]` table.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Email {
    /// The server, as `smtps://user:password@host`.
    pub smtp: Secret,
    /// The sender's address.
    pub from: String,
    /// The recipients' addresses.
    pub to: Vec<String>,
}

fn share<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let share = Some(f64::deserialize(deserializer)?).filter(|share| (0.0..1.0).contains(share));
    share.ok_or_else(|| serde::de::Error::custom("expected a share from 0 to below 1, such as 0.1 for 10%"))
}
