//! Converse, with plain structs. The binary messages' headers are skipped unread, which flatters it.
#![expect(dead_code, reason = "the fields are there to be parsed")]

use std::hint::black_box;

use anyhow::{Context, Result};
use bytes::Buf;
use serde::Deserialize;

use crate::cases::Case;

pub(crate) fn whole(case: &Case) -> Result<u64> {
    Ok(super::whole::<Request, Response>(case)?.usage.input_tokens)
}

pub(crate) fn stream(case: &Case) -> Result<u64> {
    black_box(serde_json::from_slice::<Request>(&case.request)?);
    let (body, mut usage) = (case.response.concat(), None);
    let mut rest = &body[..];
    while !rest.is_empty() {
        let mut prelude = rest;
        let (total, headers) = (prelude.get_u32() as usize, prelude.get_u32() as usize);
        usage = black_box(serde_json::from_slice::<Event>(&rest[12 + headers..total - 4])?).usage.or(usage);
        rest.advance(total);
    }
    Ok(usage.context("no usage")?.input_tokens)
}

#[derive(Deserialize)]
struct Request {
    messages: Vec<Message>,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    content: Vec<Block>,
}

#[derive(Deserialize)]
struct Block {
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    output: Output,
    stop_reason: String,
    usage: Usage,
}

#[derive(Deserialize)]
struct Output {
    message: Message,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    content_block_index: Option<u32>,
    delta: Option<Block>,
    stop_reason: Option<String>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Usage {
    input_tokens: u64,
    output_tokens: u64,
}
