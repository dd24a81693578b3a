//! What passes between a tap and a console, besides spans.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// The workspace of a call that names none.
pub const DEFAULT_WORKSPACE: &str = "default";
/// The resource attribute in which a tap says how many records it has failed to deliver since it started.
pub const DROPPED: &str = "spantap.feed.dropped";
/// Where a console offers its [`StopList`].
pub const STOPS_PATH: &str = "/v1/budgets/stops";

/// The most that an id or a name may hold in a console.
pub const MAX_NAME_BYTES: usize = 256;
/// What a tap puts in place of a secret, or of text that it is told to mask.
pub const MASK: &str = "[REDACTED]";

/// The name under which a console keeps an app or an end user, and so the one that is in a [`Stop`].
pub fn name_of(text: &str) -> Cow<'_, str> {
    let is_blank = |character: char| character.is_whitespace() || character.is_control();
    let text = text.trim_start_matches(is_blank);
    let text = text[..text.floor_char_boundary(MAX_NAME_BYTES)].trim_end_matches(is_blank);
    if text.contains(char::is_control) { text.replace(char::is_control, " ").into() } else { text.into() }
}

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
