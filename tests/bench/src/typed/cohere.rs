//! Cohere's chat, with plain structs.
#![expect(dead_code, reason = "the fields are there to be parsed")]

use anyhow::Result;
use serde::Deserialize;

use super::PlainChat;
use crate::cases::Case;

pub(crate) fn chat(case: &Case) -> Result<u64> {
    Ok(super::whole::<PlainChat, Response>(case)?.usage.tokens.input_tokens)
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
