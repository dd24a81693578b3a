//! Ollama's chat, with plain structs.
#![expect(dead_code, reason = "the fields are there to be parsed")]

use std::hint::black_box;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{PlainChat, PlainMessage};
use crate::cases::Case;

pub(crate) fn chat(case: &Case) -> Result<u64> {
    black_box(serde_json::from_slice::<PlainChat>(&case.request)?);
    let mut tokens = None;
    for line in serde_json::Deserializer::from_slice(&super::response_body(case)).into_iter::<Line>() {
        tokens = black_box(line?).prompt_eval_count;
    }
    tokens.context("no usage")
}

#[derive(Deserialize)]
struct Line {
    model: String,
    message: PlainMessage,
    done: bool,
    done_reason: Option<String>,
    prompt_eval_count: Option<u64>,
    eval_count: Option<u64>,
}
