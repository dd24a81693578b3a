//! Times spantap, from bytes to a finished observation, beside typed native parsing of the same bytes.
//!
//! ```sh
//! cargo run --release --bin bench [-- WORD]
//! ```
//!
//! With a word, only the cases whose names hold it are run. If `SPANTAP_CORPUS` names a folder of
//! recorded exchanges, those are timed too.

#[allow(dead_code, reason = "the other benchmark uses more of these")]
mod cases;
mod corpus;
mod layer;
mod prose;
mod scaling;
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
        "| case | bytes | typed | spantap | times as fast | tower | priced | content on | times as fast |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    let cases: Vec<_> = cases::all().into_iter().filter(|case| case.name.contains(&word)).collect();
    for case in &cases {
        for (tap, has_content) in [(&plain, false), (&priced, false), (&capturing, true)] {
            check(case, &*observe(tap, case)?, has_content).context(case.name.clone())?;
        }
        check(case, &*layer::observe(&plain, case)?, false).context(case.name.clone())?;
        let job = |tap| move || drop(black_box(observe(tap, black_box(case))));
        let parse = || drop(black_box((case.typed)(black_box(case))));
        let [typed, gathering, plain, tower, priced, capturing] = timing::side_by_side([
            &mut || parse(),
            &mut || case.gathering.map_or_else(parse, |gather| drop(black_box(gather(case)))),
            &mut job(&plain),
            &mut layer::caller(&plain, case),
            &mut job(&priced),
            &mut job(&capturing),
        ]);
        // Typed parsing of a whole body has its text already, but that of a stream must gather it.
        let is_alike = case.gathering.is_some() || !case.name.contains("-event");
        let content_ratio = if is_alike { format!("{:.2}", gathering / capturing) } else { String::new() };
        println!(
            "| {} | {} | {typed:.1} | {plain:.1} | {:.2} | {tower:.1} | {priced:.1} | {capturing:.1} | {content_ratio} |",
            case.name,
            case.bytes(),
            typed / plain,
        );
    }

    match std::env::var_os("SPANTAP_CORPUS") {
        Some(dir) => corpus::run(dir.as_ref(), &plain)?,
        None => println!("\nRecorded exchanges are not timed, since SPANTAP_CORPUS is not set."),
    }
    println!();
    for case in &cases {
        match case.name.as_str() {
            "chat: small call" => scaling::threads(&priced, case),
            name if name.ends_with("an event a chunk") => scaling::memory(&plain, case)?,
            _ => {}
        }
    }
    if word.is_empty() {
        println!("content off: {}", scaling::growth(&plain)?);
        println!("content on: {}", scaling::growth(&capturing)?);
    }
    Ok(())
}

/// A time counts only if both sides did the job.
fn check(case: &Case, observation: &Observation, has_content: bool) -> Result<()> {
    let request_id = || observation.attributes.get("jsonrpc.request.id")?.as_str()?.parse().ok();
    let (theirs, ours) = ((case.typed)(case)?, observation.usage.input_tokens().or_else(request_id));
    ensure!(ours == Some(theirs), "typed parsing found {theirs}, and spantap {ours:?}");
    ensure!(observation.failure().is_none(), "the call is taken to have failed");
    ensure!(observation.gaps.iter().all(|&gap| gap == Gap::ContentClipped), "gaps: {:?}", observation.gaps);
    if has_content && !observation.is_embeddings() {
        let content = observation.content.as_ref().context("no content")?;
        ensure!(!content.input.is_empty() && !content.output.is_empty(), "content is missing");
        if let Some(gather) = case.gathering {
            let parts = content.output.iter().flat_map(|(_, message)| &message.parts);
            ensure!(parts.map(|part| &*part.body).collect::<String>() == gather(case)?, "the outputs differ");
        }
    }
    Ok(())
}

fn observe(tap: &Tap, case: &Case) -> Result<Arc<Observation>> {
    let mut exchange = tap.start("POST", case.url, &case.request_headers()).context("no plugin matched")?;
    case.request.chunks(cases::READ_BYTES).for_each(|chunk| exchange.request_chunk(chunk));
    exchange.response_head(200, &case.response_headers());
    case.response.iter().for_each(|chunk| exchange.response_chunk(chunk));
    Ok(exchange.finish(End::Complete))
}
