//! Exchanges in an HTTP Archive, as browsers and mitmproxy save them.

use std::io::{self, Read};
use std::time::Duration;

use anyhow::{Context, Result};
use base64::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;

use spantap::End;

use super::parse_json;
use super::recording::{Message, Recording};

#[derive(Deserialize)]
struct Archive<'a> {
    #[serde(borrow)]
    log: Log<'a>,
}

#[derive(Deserialize)]
struct Log<'a> {
    /// Left raw, so that a bad entry spoils no other.
    #[serde(borrow)]
    entries: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Entry {
    /// In milliseconds; negative if unknown.
    time: Option<f64>,
    request: Request,
    response: Response,
}

#[derive(Deserialize)]
struct Request {
    method: String,
    url: String,
    #[serde(default)]
    headers: Vec<Header>,
    #[serde(rename = "postData")]
    body: Option<Content>,
}

#[derive(Deserialize)]
struct Response {
    /// Zero or negative if no response came.
    status: i32,
    #[serde(default)]
    headers: Vec<Header>,
    content: Option<Content>,
}

#[derive(Deserialize)]
struct Header {
    name: String,
    value: String,
}

#[derive(Deserialize)]
struct Content {
    text: Option<String>,
    encoding: Option<String>,
}

/// Gives `each` the number of every entry, counted from 1, and its recording.
pub(super) fn read(
    mut input: impl Read,
    mut each: impl FnMut(usize, Result<Recording<'_>>) -> io::Result<()>,
) -> Result<()> {
    let mut json = Vec::new();
    input.read_to_end(&mut json)?;
    let archive: Archive<'_> = parse_json(&json)?;
    for (number, entry) in (1..).zip(archive.log.entries) {
        each(number, parse(entry, number))?;
    }
    Ok(())
}

fn parse(entry: &RawValue, number: usize) -> Result<Recording<'static>> {
    let Entry { time, request, response } = parse_json(entry.get().as_bytes())?;
    let has_body = response.content.as_ref().is_some_and(|content| content.text.is_some());
    let status = u16::try_from(response.status).ok().filter(|status| *status > 0);
    Ok(Recording {
        id: number.into(),
        end: if has_body || status.is_none() { End::Complete } else { End::Unknown },
        method: request.method,
        url: request.url,
        request: message(request.headers, request.body)?,
        response: status.zip(Some(message(response.headers, response.content)?)),
        duration: time.and_then(|millis| Duration::try_from_secs_f64(millis / 1000.0).ok()),
    })
}

fn message(headers: Vec<Header>, content: Option<Content>) -> Result<Message<'static>> {
    let body = match content {
        Some(Content { text: Some(text), encoding: Some(encoding) })
            if encoding.eq_ignore_ascii_case("base64") =>
        {
            BASE64_STANDARD.decode(text).context("a body is not valid base64")?
        }
        other => other.and_then(|content| content.text).unwrap_or_default().into_bytes(),
    };
    // An archive holds bodies decompressed, but keeps the header that says they were not.
    let headers = headers.into_iter().filter(|header| !header.name.eq_ignore_ascii_case("content-encoding"));
    Ok(Message { headers: headers.map(|header| (header.name, header.value)).collect(), body: body.into() })
}
