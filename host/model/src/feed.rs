//! What passes between a tap and a console, besides spans.

use serde::{Deserialize, Serialize};

/// The workspace of a call that names none.
pub const DEFAULT_WORKSPACE: &str = "default";
/// The resource attribute in which a tap says how many records it has failed to deliver since it started.
pub const DROPPED: &str = "spantap.feed.dropped";
/// Where a console offers its [`StopList`].
pub const STOPS_PATH: &str = "/v1/budgets/stops";

/// Those who have spent a budget that has a hard stop.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StopList {
    /// In no order.
    pub stops: Vec<Stop>,
}

/// Stops each call that matches all of its fields. One that is absent matches any call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    /// Absent for a tap that has a workspace's key, since all its calls count in that workspace.
    pub workspace: Option<String>,
    /// The app.
    pub app: Option<String>,
    /// The end user. It is never given together with an app.
    pub user: Option<String>,
}
