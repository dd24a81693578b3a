//! Chat calls, as bytes on the wire.

use anyhow::Result;

use crate::cases::Case;
use crate::http;

pub(crate) const PATH: &str = "/v1/chat/completions";
pub(crate) const STREAM_HEAD: &[u8] =
    b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";

#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) name: &'static str,
    pub(crate) request: String,
    /// One piece, or the events of a stream.
    pub(crate) response: Vec<Vec<u8>>,
}

/// What a provider writes, and the body that a client then gets.
pub(crate) struct Reply {
    pub(crate) wire: Vec<u8>,
    pub(crate) body: Vec<u8>,
}

impl Call {
    /// The model that each asks for.
    pub(crate) const MODEL: &str = "gpt-4.1-mini";

    /// A small call, a large request and a stream.
    pub(crate) fn all() -> Result<[Self; 3]> {
        let find = |name, case| {
            let Case { request, response, .. } = Case::named(case)?;
            anyhow::Ok(Self { name, request: String::from_utf8(request)?, response })
        };
        let mut stream = find("500-event stream", "chat: 500-event stream, an event a chunk")?;
        stream.request.insert_str(1, r#""stream":true,"stream_options":{"include_usage":true},"#);
        Ok([
            find("small call", "chat: small call")?,
            find("200 KB request", "chat: 200 KB agent request")?,
            stream,
        ])
    }

    pub(crate) fn reply(&self) -> Reply {
        match &self.response[..] {
            [body] => Reply::json("identity", body.clone()),
            events => Reply::stream(events),
        }
    }
}

impl Reply {
    /// With an HTTP chunk for each of the case's own.
    pub(crate) fn of(case: &Case) -> Self {
        let headers = case.response_headers().map(|(name, value)| format!("{name}: {value}\r\n")).concat();
        let (head, body) = (format!("HTTP/1.1 200 OK\r\n{headers}"), case.response.concat());
        if case.response.len() == 1 {
            return Self { wire: http::whole(&head, &body), body };
        }
        let mut wire = format!("{head}transfer-encoding: chunked\r\n\r\n").into_bytes();
        case.response.iter().chain([&Vec::new()]).for_each(|piece| wire.extend(http::chunk(piece)));
        Self { wire, body }
    }

    pub(crate) fn json(coding: &str, body: Vec<u8>) -> Self {
        let coding =
            if coding == "identity" { String::new() } else { format!("content-encoding: {coding}\r\n") };
        let head = format!("HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n{coding}");
        Self { wire: http::whole(&head, &body), body }
    }

    /// With an HTTP chunk for each piece, as providers send their events.
    pub(crate) fn stream(pieces: &[Vec<u8>]) -> Self {
        let mut reply = Self::unfinished_stream(pieces);
        reply.wire.extend(http::chunk(b""));
        reply
    }

    pub(crate) fn unfinished_stream(pieces: &[Vec<u8>]) -> Self {
        let mut wire = STREAM_HEAD.to_vec();
        pieces.iter().for_each(|piece| wire.extend(http::chunk(piece)));
        Self { wire, body: pieces.concat() }
    }
}
