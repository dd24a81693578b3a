//! Times spantap, from bytes to a finished observation, beside typed native parsing of the same bytes.
//!
//! ```sh
//! cargo run --release --bin bench [-- WORD]
//! ```
//!
//! With a word, only the cases whose names hold it are run.

mod cases;
mod prose;
mod timing;
mod typed;

use std::hint::black_box;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use spantap::config::Capture;
use spantap::{Config, End, Gap, Observation, Tap};

use cases::Case;

fn main() -> Result<()> {
    let word = std::env::args().nth(1).unwrap_or_default();
    let mut config = Config::default();
    let priced = Tap::new(&config)?;
    config.prices = None;
    let plain = Tap::new(&config)?;
    config.content.capture = Capture::Spans;
    let capturing = Tap::new(&config)?;

    println!(
        "| case | bytes | typed, µs | spantap, µs | times as fast | priced, µs | content on, µs | times as fast |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for case in cases::all().iter().filter(|case| case.name.contains(&word)) {
        for (tap, has_content) in [(&plain, false), (&priced, false), (&capturing, true)] {
            check(case, &*observe(tap, case)?, has_content).context(case.name.clone())?;
        }
        let job = |tap| move || drop(black_box(observe(tap, black_box(case))));
        let [typed, plain, priced, capturing] = timing::side_by_side([
            &mut || drop(black_box((case.typed)(black_box(case)))),
            &mut job(&plain),
            &mut job(&priced),
            &mut job(&capturing),
        ]);
        let bytes = case.request.len() + case.response.iter().map(Vec::len).sum::<usize>();
        println!(
            "| {} | {bytes} | {typed:.1} | {plain:.1} | {:.2} | {priced:.1} | {capturing:.1} | {:.2} |",
            case.name,
            typed / plain,
            typed / capturing,
        );
    }
    Ok(())
}

/// A time counts only if both sides did the job.
fn check(case: &Case, observation: &Observation, has_content: bool) -> Result<()> {
    let request_id = || observation.attributes.get("jsonrpc.request.id")?.as_str()?.parse().ok();
    let (theirs, ours) = ((case.typed)(case)?, observation.usage.input_tokens().or_else(request_id));
    ensure!(ours == Some(theirs), "typed parsing found {theirs}, and spantap {ours:?}");
    ensure!(observation.gaps.iter().all(|&gap| gap == Gap::ContentClipped), "gaps: {:?}", observation.gaps);
    if has_content && !observation.is_embeddings() {
        let content = observation.content.as_ref().context("no content")?;
        ensure!(!content.input.is_empty() && !content.output.is_empty(), "content is missing");
    }
    Ok(())
}

fn observe(tap: &Tap, case: &Case) -> Result<Arc<Observation>> {
    let headers =
        [("content-type", "application/json"), ("authorization", "Bearer sk-bench"), ("accept", "*/*")];
    let mut exchange = tap.start("POST", case.url, &headers).context("no plugin matched")?;
    case.request.chunks(cases::READ_BYTES).for_each(|chunk| exchange.request_chunk(chunk));
    exchange.response_head(200, &[("content-type", case.content_type), ("x-request-id", "req_bench")]);
    case.response.iter().for_each(|chunk| exchange.response_chunk(chunk));
    Ok(exchange.finish(End::Complete))
}
