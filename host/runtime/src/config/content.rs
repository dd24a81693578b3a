//! The `[content]` table.

use std::num::NonZeroU32;
use std::str::FromStr;

use serde::Deserialize;
use spantap_model::content::Style;

use crate::redact::MaskPattern;

/// Whether and how prompts and outputs are captured.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ContentSettings {
    /// Where content goes. Nowhere, by default.
    pub capture: Capture,
    /// The most bytes of one text. 64 KiB by default.
    pub text_bytes: NonZeroU32,
    /// Whether spans have structured values, and not JSON strings.
    pub structured: bool,
    /// Whether a tool's definition has its description and parameters.
    pub tool_schemas: bool,
    /// Whether what looks like a credential is masked. It is by default.
    pub mask_credentials: bool,
    /// What else to mask.
    pub mask: Vec<MaskPattern>,
}

impl Default for ContentSettings {
    fn default() -> Self {
        let text_bytes = NonZeroU32::MIN.saturating_add((64 << 10) - 1);
        Self {
            capture: Capture::Off,
            text_bytes,
            structured: false,
            tool_schemas: false,
            mask_credentials: true,
            mask: Vec::new(),
        }
    }
}

impl ContentSettings {
    /// `None` if nothing is captured.
    pub(crate) fn style(&self) -> Option<Style> {
        (self.capture != Capture::Off).then_some(Style {
            on_spans: self.capture != Capture::Events,
            on_events: self.capture != Capture::Spans,
            is_structured: self.structured,
            has_tool_schemas: self.tool_schemas,
        })
    }
}

/// Where captured content goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Capture {
    /// `false` or `no_content`.
    Off,
    /// `true` or `span_only`.
    Spans,
    /// `event_only`: in log records.
    Events,
    /// `span_and_event`.
    SpansAndEvents,
}

impl FromStr for Capture {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "false" | "no_content" => Ok(Self::Off),
            "true" | "span_only" => Ok(Self::Spans),
            "event_only" => Ok(Self::Events),
            "span_and_event" => Ok(Self::SpansAndEvents),
            _ => Err("expected true, false, no_content, span_only, event_only or span_and_event"),
        }
    }
}

impl TryFrom<toml::Value> for Capture {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}
