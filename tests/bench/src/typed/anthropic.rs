//! Messages, with plain structs.
#![expect(dead_code, reason = "the fields are there to be parsed")]

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::cases::Case;

pub(crate) fn message(case: &Case) -> Result<u64> {
    super::whole::<Request, Message>(case)?.usage.input_tokens.context("no usage")
}

pub(crate) fn stream(case: &Case) -> Result<u64> {
    let mut tokens = None;
    super::stream::<Request, Event>(case, |event| tokens = event.input_tokens().or(tokens))?;
    tokens.context("no usage")
}

pub(crate) fn gather(case: &Case) -> Result<String> {
    let mut all = String::new();
    super::stream::<Request, Event>(case, |event| {
        if let Event::ContentBlockDelta { delta: Block::TextDelta { text }, .. } = event {
            all += &text;
        }
    })?;
    Ok(all)
}

#[derive(Deserialize)]
pub(super) struct Request {
    model: String,
    max_tokens: u32,
    messages: Vec<Turn>,
}

#[derive(Deserialize)]
struct Turn {
    role: String,
    content: Vec<Block>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Block {
    Text { text: String },
    TextDelta { text: String },
}

#[derive(Deserialize)]
pub(super) struct Message {
    id: String,
    model: String,
    role: String,
    content: Vec<Block>,
    stop_reason: Option<String>,
    stop_sequence: Option<String>,
    usage: Usage,
}

#[derive(Deserialize)]
pub(super) struct Usage {
    input_tokens: Option<u64>,
    output_tokens: u64,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    service_tier: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Event {
    MessageStart { message: Message },
    ContentBlockStart { index: u32, content_block: Block },
    ContentBlockDelta { index: u32, delta: Block },
    ContentBlockStop { index: u32 },
    MessageDelta { delta: Stop, usage: Usage },
    MessageStop,
    Ping,
}

impl Event {
    pub(super) fn input_tokens(&self) -> Option<u64> {
        let Self::MessageStart { message } = self else { return None };
        message.usage.input_tokens
    }
}

#[derive(Deserialize)]
pub(super) struct Stop {
    stop_reason: Option<String>,
    stop_sequence: Option<String>,
}
