//! A transcription. Its form is only split at the boundaries, with no copy, which flatters it.
#![expect(dead_code, reason = "the fields are there to be parsed")]

use std::hint::black_box;

use anyhow::{Context, Result};
use memchr::memmem;
use serde::Deserialize;

use crate::cases::Case;

pub(crate) fn transcription(case: &Case) -> Result<u64> {
    let (_, boundary) = case.request_type.split_once('=').context("no boundary")?;
    black_box(Vec::from_iter(memmem::find_iter(&case.request, boundary)));
    Ok(serde_json::from_slice::<Response>(&super::response_body(case))?.usage.input_tokens)
}

#[derive(Deserialize)]
struct Response {
    text: String,
    usage: Usage,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: u64,
    output_tokens: u64,
}
