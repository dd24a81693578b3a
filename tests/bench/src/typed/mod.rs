//! Typed native parsing, as gateways in Rust do it: serde_json into owned structs, with
//! `tokio_sse_codec` for streams. A request comes to it in one piece, which flatters it.

pub(crate) mod anthropic;
pub(crate) mod openai;

use std::borrow::Cow;
use std::hint::black_box;

use anyhow::Result;
use bytes::{Bytes, BytesMut};
use serde::de::DeserializeOwned;
use tokio_sse_codec::{Frame, SseDecoder};
use tokio_util::codec::Decoder;

use crate::cases::Case;

/// Parses the request as `Q`, and the response as `R`.
fn whole<Q: DeserializeOwned, R: DeserializeOwned>(case: &Case) -> Result<R> {
    black_box(serde_json::from_slice::<Q>(&case.request)?);
    let body = match &case.response[..] {
        [only] => Cow::from(only),
        chunks => chunks.concat().into(),
    };
    Ok(serde_json::from_slice(&body)?)
}

/// Parses the request as `Q`, and each event as `E`.
fn stream<Q: DeserializeOwned, E: DeserializeOwned>(case: &Case, mut each: impl FnMut(E)) -> Result<()> {
    black_box(serde_json::from_slice::<Q>(&case.request)?);
    let (mut decoder, mut buffer) = (SseDecoder::<Bytes>::new(), BytesMut::new());
    for chunk in &case.response {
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
