//! Recorded OpenAI chat exchanges, all together.

use std::collections::BTreeMap;
use std::fs::File;
use std::hint::black_box;
use std::path::Path;

use anyhow::{Result, ensure};
use flate2::read::GzDecoder;
use serde::Deserialize;
use spantap::Tap;

use crate::cases::Case;
use crate::{observe, timing, typed};

#[derive(Deserialize)]
struct Line {
    request: Message,
    response: Message,
}

#[derive(Deserialize)]
struct Message {
    url: Option<String>,
    status: Option<u16>,
    headers: BTreeMap<String, String>,
    body: Option<String>,
}

/// `dir` has `openai-chat.jsonl.gz`, in the form that `spantap map` reads.
pub(crate) fn run(dir: &Path, tap: &Tap) -> Result<()> {
    let text = std::io::read_to_string(GzDecoder::new(File::open(dir.join("openai-chat.jsonl.gz"))?))?;
    let lines = text.lines().map(serde_json::from_str).collect::<Result<Vec<Line>, _>>()?;
    let recorded = lines.len();
    let cases: Vec<_> =
        lines.into_iter().filter_map(case).filter(|case| (case.typed)(case).is_ok()).collect();
    for case in &cases {
        // Zero is what typed parsing gives for a response with no usage.
        let (theirs, ours) = ((case.typed)(case)?, observe(tap, case)?.usage.input_tokens());
        ensure!(
            theirs == 0 || ours == Some(theirs),
            "{}: typed parsing found {theirs}, and spantap {ours:?}",
            case.url
        );
    }
    let [theirs, ours] = timing::side_by_side([
        &mut || cases.iter().for_each(|case| drop(black_box((case.typed)(case)))),
        &mut || cases.iter().for_each(|case| drop(black_box(observe(tap, case)))),
    ]);
    let (parsed, ratio) = (cases.len(), theirs / ours);
    println!(
        "\nThe {parsed} of {recorded} recorded chat exchanges that typed parsing reads: {theirs:.0} µs against {ours:.0}, {ratio:.2} times as fast"
    );
    Ok(())
}

fn case(Line { request, response }: Line) -> Option<Case> {
    let is_stream = response.headers.get("content-type").is_some_and(|kind| kind.contains("event-stream"));
    let (typed, content_type) = match response.status? {
        200 if is_stream => (typed::openai::chat_stream as _, "text/event-stream"),
        200 => (typed::openai::chat as _, "application/json"),
        _ => return None,
    };
    Some(Case { content_type, ..Case::new("", request.url?.leak(), request.body?, response.body?, typed) })
}
