//! A tool call, with plain structs.
#![expect(dead_code, reason = "the fields are there to be parsed")]

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::cases::Case;

pub(crate) fn call(case: &Case) -> Result<u64> {
    Ok(super::whole::<Request, Response>(case)?.id)
}

pub(crate) fn stream(case: &Case) -> Result<u64> {
    let mut id = None;
    super::stream::<Request, Event>(case, |event| id = event.id)?;
    id.context("no response")
}

#[derive(Deserialize)]
struct Event {
    id: Option<u64>,
    method: Option<String>,
    params: Option<Progress>,
    result: Option<Outcome>,
}

#[derive(Deserialize)]
struct Progress {
    progress: f64,
    total: f64,
}

#[derive(Deserialize)]
struct Request {
    id: u64,
    method: String,
    params: Params,
}

#[derive(Deserialize)]
struct Params {
    name: String,
    arguments: serde_json::Value,
}

#[derive(Deserialize)]
struct Response {
    id: u64,
    result: Outcome,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    content: Vec<Block>,
    is_error: bool,
}

#[derive(Deserialize)]
struct Block {
    r#type: String,
    text: String,
}
