//! Cohere's chat, with plain structs.
#![expect(dead_code, reason = "the fields are there to be parsed")]

use anyhow::{Context, Result};
use serde::Deserialize;

use super::PlainChat;
use crate::cases::Case;

pub(crate) fn chat(case: &Case) -> Result<u64> {
    Ok(super::whole::<PlainChat, Response>(case)?.usage.tokens.input_tokens)
}

pub(crate) fn stream(case: &Case) -> Result<u64> {
    let mut usage = None;
    super::stream::<PlainChat, Event>(case, |event| usage = event.delta.and_then(|delta| delta.usage))?;
    Ok(usage.context("no usage")?.tokens.input_tokens)
}

#[derive(Deserialize)]
struct Event {
    r#type: String,
    index: Option<u32>,
    delta: Option<Delta>,
}

#[derive(Deserialize)]
struct Delta {
    message: Option<MessageDelta>,
    finish_reason: Option<String>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct MessageDelta {
    role: Option<String>,
    content: Option<TextDelta>,
}

#[derive(Deserialize)]
struct TextDelta {
    text: String,
}

#[derive(Deserialize)]
struct Response {
    id: String,
    message: Message,
    finish_reason: String,
    usage: Usage,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    content: Vec<Block>,
}

#[derive(Deserialize)]
struct Block {
    r#type: String,
    text: String,
}

#[derive(Deserialize)]
struct Usage {
    billed_units: Tokens,
    tokens: Tokens,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: u64,
    output_tokens: u64,
}
