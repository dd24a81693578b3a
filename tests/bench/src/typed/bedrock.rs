//! Bedrock's APIs, with plain structs. The binary messages' headers are skipped unread, which flatters it.
#![expect(dead_code, reason = "the fields are there to be parsed")]

use std::hint::black_box;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Buf;
use serde::Deserialize;

use super::anthropic;
use crate::cases::Case;

pub(crate) fn whole(case: &Case) -> Result<u64> {
    Ok(super::whole::<Request, Response>(case)?.usage.input_tokens)
}

pub(crate) fn stream(case: &Case) -> Result<u64> {
    black_box(serde_json::from_slice::<Request>(&case.request)?);
    let mut usage = None;
    for payload in payloads(&case.response.concat()) {
        usage = black_box(serde_json::from_slice::<Event>(payload)?).usage.or(usage);
    }
    Ok(usage.context("no usage")?.input_tokens)
}

pub(crate) fn invoked(case: &Case) -> Result<u64> {
    black_box(serde_json::from_slice::<anthropic::Request>(&case.request)?);
    let mut tokens = None;
    for payload in payloads(&case.response.concat()) {
        let json = BASE64_STANDARD.decode(serde_json::from_slice::<Chunk<'_>>(payload)?.bytes)?;
        tokens = black_box(serde_json::from_slice::<anthropic::Event>(&json)?).input_tokens().or(tokens);
    }
    tokens.context("no usage")
}

fn payloads(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let mut prelude = rest;
        let (total, headers) = (prelude.try_get_u32().ok()? as usize, prelude.get_u32() as usize);
        Some(&rest.split_off(..total)?[12 + headers..total - 4])
    })
}

#[derive(Deserialize)]
struct Chunk<'a> {
    bytes: &'a str,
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
