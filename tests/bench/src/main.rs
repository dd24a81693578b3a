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

use anyhow::{Context, Result, ensure};
use spantap::{Config, End, Tap};

use cases::Case;

fn main() -> Result<()> {
    let word = std::env::args().nth(1).unwrap_or_default();
    let tap = Tap::new(&Config::default())?;
    println!("| case | bytes | typed, µs | spantap, µs | times as fast |\n|---|--:|--:|--:|--:|");
    for case in cases::all().iter().filter(|case| case.name.contains(&word)) {
        // A time counts only if both sides did the job.
        let (theirs, ours) = ((case.typed)(case)?, observe(&tap, case)?);
        ensure!(
            theirs == ours,
            "{}: typed parsing found {theirs} input tokens, and spantap {ours}",
            case.name
        );

        let [typed, spantap] =
            timing::side_by_side([&mut || drop(black_box((case.typed)(black_box(case)))), &mut || {
                drop(black_box(observe(&tap, black_box(case))))
            }]);
        let bytes = case.request.len() + case.response.iter().map(Vec::len).sum::<usize>();
        println!("| {} | {bytes} | {typed:.1} | {spantap:.1} | {:.2} |", case.name, typed / spantap);
    }
    Ok(())
}

/// Returns the input tokens.
fn observe(tap: &Tap, case: &Case) -> Result<u64> {
    let headers =
        [("content-type", "application/json"), ("authorization", "Bearer sk-bench"), ("accept", "*/*")];
    let mut exchange = tap.start("POST", case.url, &headers).context("no plugin matched")?;
    case.request.chunks(cases::READ_BYTES).for_each(|chunk| exchange.request_chunk(chunk));
    exchange.response_head(200, &[("content-type", case.content_type), ("x-request-id", "req_bench")]);
    case.response.iter().for_each(|chunk| exchange.response_chunk(chunk));
    let observation = exchange.finish(End::Complete);
    ensure!(
        observation.gaps.is_empty() && observation.request_model.is_some(),
        "incomplete: {observation:?}"
    );
    observation.usage.input_tokens().context("no usage")
}
