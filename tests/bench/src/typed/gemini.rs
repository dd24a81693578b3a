//! `generateContent`, with plain structs.
#![expect(dead_code, reason = "the fields are there to be parsed")]

use anyhow::Result;
use serde::Deserialize;

use crate::cases::Case;

pub(crate) fn whole(case: &Case) -> Result<u64> {
    Ok(super::whole::<Request, Response>(case)?.usage_metadata.prompt_token_count)
}

/// It waits for the whole array, which flatters it.
pub(crate) fn array(case: &Case) -> Result<u64> {
    let events = super::whole::<Request, Vec<Response>>(case)?;
    Ok(events.last().map_or(0, |event| event.usage_metadata.prompt_token_count))
}

pub(crate) fn stream(case: &Case) -> Result<u64> {
    let mut tokens = 0;
    super::stream::<Request, Response>(case, |event| tokens = event.usage_metadata.prompt_token_count)?;
    Ok(tokens)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    contents: Vec<Content>,
    generation_config: Generation,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Generation {
    max_output_tokens: u32,
    temperature: f32,
}

#[derive(Deserialize)]
struct Content {
    role: String,
    parts: Vec<Part>,
}

#[derive(Deserialize)]
struct Part {
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    candidates: Vec<Candidate>,
    usage_metadata: Usage,
    model_version: String,
    response_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    index: u32,
    content: Content,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Usage {
    prompt_token_count: u64,
    candidates_token_count: u64,
}
