//! Exchanges as JSON Lines, and fixtures, each of which is one such line laid out for reading.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, BufRead};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;
use spantap::End;

use super::recording::{Message, Recording};
use super::{parse_json, without_mark};

const LINE_KEYS: &[&str] = &["id", "request", "response", "cut"];
const REQUEST_KEYS: &[&str] = &["method", "url", "headers", "body", "body_lines", "body_base64"];
const RESPONSE_KEYS: &[&str] = &["status", "headers", "body", "body_lines", "body_base64"];

#[derive(Deserialize)]
#[serde(expecting = "an object with `request` and `response`")]
struct Line<'a> {
    id: Option<serde_json::Value>,
    #[serde(borrow)]
    request: Side<'a>,
    /// Null if no response came. It must be there, so that a misspelt key is not taken for that.
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    response: Option<Side<'a>>,
    /// The exchange was broken off.
    #[serde(default)]
    cut: bool,
}

#[derive(Deserialize)]
struct Side<'a> {
    method: Option<String>,
    url: Option<String>,
    status: Option<u16>,
    headers: Option<BTreeMap<String, String>>,
    /// Text, or JSON written in place.
    #[serde(borrow)]
    body: Option<&'a RawValue>,
    /// Each is followed by a line feed.
    body_lines: Option<Vec<String>>,
    body_base64: Option<String>,
}

/// Gives `each` the number of every line that is not blank, and its recording.
pub(super) fn read(
    mut input: impl BufRead,
    mut each: impl FnMut(usize, Result<Recording<'_>>) -> io::Result<()>,
) -> Result<()> {
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        if input.read_until(b'\n', &mut line)? == 0 {
            break;
        }
        // Files that were joined have a mark at the start of each.
        let text = without_mark(&line).trim_ascii_end();
        if !text.is_empty() {
            each(number, parse(text, number))?;
        }
    }
    Ok(())
}

pub(crate) fn read_fixture(text: &[u8]) -> Result<Recording<'_>> {
    ensure!(!text.trim_ascii().is_empty(), "the file is empty");
    parse(without_mark(text), 1)
}

/// Refuses the keys that reading ignores. A recording may have more, but in a test they are misspellings.
pub(crate) fn check_keys(fixture: &[u8]) -> Result<()> {
    let fixture: serde_json::Value = parse_json(without_mark(fixture))?;
    for (pointer, known) in [("", LINE_KEYS), ("/request", REQUEST_KEYS), ("/response", RESPONSE_KEYS)] {
        let mut keys =
            fixture.pointer(pointer).and_then(|it| it.as_object()).into_iter().flat_map(|it| it.keys());
        if let Some(key) = keys.find(|key| !known.contains(&key.as_str()) && !key.starts_with('_')) {
            bail!(
                "unknown key `{key:.80}`, expected one of: {}. Start a note's key with `_`",
                known.join(", ")
            );
        }
    }
    Ok(())
}

fn parse(text: &[u8], number: usize) -> Result<Recording<'_>> {
    let Line { id, mut request, response, cut } = parse_json(text)?;
    Ok(Recording {
        id: id.unwrap_or(number.into()),
        method: request.method.take().context("the request has no `method`")?,
        url: request.url.take().context("the request has no `url`")?,
        request: request.into_message()?,
        response: match response {
            Some(response) => {
                Some((response.status.context("the response has no `status`")?, response.into_message()?))
            }
            None => None,
        },
        duration: None,
        end: if cut { End::Cancelled } else { End::Complete },
    })
}

impl<'a> Side<'a> {
    fn into_message(self) -> Result<Message<'a>> {
        let body = match (self.body.map(RawValue::get), self.body_base64) {
            (_, Some(base64)) => BASE64_STANDARD.decode(base64).context("invalid `body_base64`")?.into(),
            _ if let Some(lines) = self.body_lines => (lines.join("\n") + "\n").into_bytes().into(),
            (Some(json), _) if json.starts_with('"') => {
                serde_json::from_str::<String>(json)?.into_bytes().into()
            }
            (json, _) => Cow::from(json.unwrap_or_default().as_bytes()),
        };
        Ok(Message { headers: self.headers.into_iter().flatten().collect(), body })
    }
}
