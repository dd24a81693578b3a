//! What the library costs on two threads, on longer streams, and in memory.

use std::hint::black_box;
use std::thread;

use anyhow::{Context, Result};
use cpu_time::ThreadTime;
use spantap::Tap;

use crate::cases::{self, Case, DELTAS};
use crate::{observe, timing};

const ROUNDS: usize = 41;
const CALLS_PER_ROUND: u32 = 2000;
const OPEN_STREAMS: usize = 50_000;

/// Times each stream beside one with ten times the events, and gives the one that grows most.
pub(crate) fn growth(tap: &Tap) -> Result<String> {
    let pairs = cases::all().into_iter().zip(cases::with_deltas(10 * DELTAS));
    let ratios = pairs.filter(|(short, _)| short.name.contains("500-event")).map(|(short, long)| {
        let job = |case| move || drop(black_box(observe(tap, black_box(case))));
        let [once, tenfold] = timing::side_by_side([&mut job(&short), &mut job(&long)]);
        (tenfold / once, short.name)
    });
    let (ratio, name) = ratios.max_by(|a, b| a.0.total_cmp(&b.0)).context("there is no stream")?;
    Ok(format!("ten times the events take at most {ratio:.1} times as long ({name})"))
}

pub(crate) fn threads(tap: &Tap, case: &Case) {
    let round = |threads: usize, job: &(dyn Fn() + Sync)| {
        let time = || {
            let start = ThreadTime::now();
            (0..CALLS_PER_ROUND).for_each(|_| job());
            start.elapsed().as_secs_f64()
        };
        thread::scope(|scope| {
            let all: Vec<_> = (0..threads).map(|_| scope.spawn(time)).collect();
            all.into_iter().flat_map(|thread| thread.join()).sum::<f64>() / threads as f64
        })
    };
    // Typed parsing shares nothing, and so shows what the machine itself adds.
    let jobs: [&(dyn Fn() + Sync); 2] =
        [&|| drop(black_box(observe(tap, case))), &|| drop(black_box((case.typed)(case)))];
    let [ours, theirs] = jobs.map(|job| {
        let mut ratios: Vec<_> = (0..ROUNDS).map(|_| round(2, job) / round(1, job)).collect();
        100.0 * (*ratios.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1 - 1.0)
    });
    println!(
        "{}: a second thread adds {ours:.0}% to the CPU time of each, and {theirs:.0}% to typed parsing",
        case.name
    );
}

/// `case` has an event in each chunk.
pub(crate) fn memory(tap: &Tap, case: &Case) -> Result<()> {
    let resident_kib = || {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse::<usize>().ok()
    };
    let Some(before) = resident_kib() else { return Ok(()) };
    let open = |_| {
        let mut exchange =
            tap.start("POST", case.url, &case.request_headers()).context("no plugin matched")?;
        exchange.request_chunk(&case.request);
        exchange.response_head(200, &case.response_headers());
        case.response.iter().take(20).for_each(|event| exchange.response_chunk(event));
        Ok(exchange)
    };
    let exchanges = (0..OPEN_STREAMS).map(open).collect::<Result<Vec<_>>>()?;
    let bytes = (resident_kib().unwrap_or(before).saturating_sub(before) << 10) / exchanges.len();
    println!("{}: {bytes} bytes for each open stream", case.name);
    // Freed memory would be used again, and hide that of the next case.
    std::mem::forget(exchanges);
    Ok(())
}
