//! Typed native parsing, as gateways in Rust do it: serde_json into owned structs, with
//! `tokio_sse_codec` for streams. A request comes to it in one piece, which flatters it.

pub(crate) mod anthropic;
pub(crate) mod audio;
pub(crate) mod bedrock;
pub(crate) mod cohere;
pub(crate) mod gemini;
pub(crate) mod mcp;
pub(crate) mod ollama;
pub(crate) mod openai;
pub(crate) mod responses;

use std::borrow::Cow;
use std::hint::black_box;
use std::io::{Cursor, Read};

use anyhow::Result;
use bytes::{Bytes, BytesMut};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio_sse_codec::{Frame, SseDecoder};
use tokio_util::codec::Decoder;

use crate::cases::{Case, READ_BYTES};

/// The request that Cohere and Ollama share.
#[derive(Deserialize)]
#[expect(dead_code, reason = "the fields are there to be parsed")]
struct PlainChat {
    model: String,
    messages: Vec<PlainMessage>,
    stream: bool,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "the fields are there to be parsed")]
struct PlainMessage {
    role: String,
    content: String,
}

/// Parses the request as `Q`, and the response as `R`.
fn whole<Q: DeserializeOwned, R: DeserializeOwned>(case: &Case) -> Result<R> {
    black_box(serde_json::from_slice::<Q>(&case.request)?);
    Ok(serde_json::from_slice(&response_body(case))?)
}

fn response_body(case: &Case) -> Cow<'_, [u8]> {
    match &case.response[..] {
        [only] => only.into(),
        chunks => chunks.concat().into(),
    }
}

fn decompressed(case: &Case) -> Result<Cow<'_, [Vec<u8>]>> {
    let (encoded, mut plain) = (|| Cursor::new(response_body(case)), Vec::new());
    match case.coding {
        "gzip" => flate2::bufread::GzDecoder::new(encoded()).read_to_end(&mut plain)?,
        "deflate" => flate2::bufread::ZlibDecoder::new(encoded()).read_to_end(&mut plain)?,
        "br" => brotli::Decompressor::new(encoded(), READ_BYTES).read_to_end(&mut plain)?,
        "zstd" => zstd::Decoder::with_buffer(encoded())?.read_to_end(&mut plain)?,
        _ => return Ok(Cow::Borrowed(&case.response)),
    };
    Ok(vec![plain].into())
}

/// Parses the request as `Q`, and each event as `E`.
fn stream<Q: DeserializeOwned, E: DeserializeOwned>(case: &Case, mut each: impl FnMut(E)) -> Result<()> {
    black_box(serde_json::from_slice::<Q>(&case.request)?);
    let (mut decoder, mut buffer) = (SseDecoder::<Bytes>::new(), BytesMut::new());
    for chunk in decompressed(case)?.iter() {
        buffer.extend_from_slice(chunk);
        while let Some(frame) = decoder.decode(&mut buffer)? {
            match frame {
                Frame::Event(event) if event.data != "[DONE]" => each(serde_json::from_slice(&event.data)?),
                _ => {}
            }
        }
    }
    Ok(())
}
