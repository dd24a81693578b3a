//! Chat with the types of `async-openai`, and the other APIs with plain structs.
#![expect(dead_code, reason = "the fields are there to be parsed")]

use anyhow::{Context, Result};
use async_openai::types::chat::{
    CreateChatCompletionRequest as Request, CreateChatCompletionResponse, CreateChatCompletionStreamResponse,
};
use serde::Deserialize;

use crate::cases::Case;

pub(crate) fn chat(case: &Case) -> Result<u64> {
    let response = super::whole::<Request, CreateChatCompletionResponse>(case)?;
    Ok(response.usage.context("no usage")?.prompt_tokens.into())
}

pub(crate) fn chat_stream(case: &Case) -> Result<u64> {
    let mut usage = None;
    super::stream::<Request, CreateChatCompletionStreamResponse>(case, |chunk| {
        usage = chunk.usage.or(usage.take())
    })?;
    Ok(usage.context("no usage")?.prompt_tokens.into())
}

pub(crate) fn embeddings(case: &Case) -> Result<u64> {
    Ok(super::whole::<EmbeddingsRequest, Embeddings>(case)?.usage.prompt_tokens)
}

#[derive(Deserialize)]
struct EmbeddingsRequest {
    model: String,
    input: Vec<String>,
}

#[derive(Deserialize)]
struct Embeddings {
    model: String,
    data: Vec<Embedding>,
    usage: EmbeddingsUsage,
}

#[derive(Deserialize)]
struct Embedding {
    index: u32,
    embedding: Vec<f32>,
}

#[derive(Deserialize)]
struct EmbeddingsUsage {
    prompt_tokens: u64,
}
