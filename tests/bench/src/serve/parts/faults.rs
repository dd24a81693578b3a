//! Traffic while the collector fails.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::rig::{Call, Health, Samples, Setup, provider};

const ROUNDS: usize = 500;
/// Together they are three times what one of the export's queues holds.
const CALLS: usize = 100;
/// A full queue and a batch on its way, for spans and again for log records. The two drop apart from each
/// other, so a slow collector can leave them with no call in common.
const MOST_HELD_CALLS: usize = 2 * (16_384 + 512);
/// What docs/limits.md allows a call that has no content.
const BYTES_PER_HELD_CALL: usize = 2048;
/// The target for an idle `serve`, which a healthy collector should keep it at.
const IDLE_MB: f64 = 60.0;

const COLLECTORS: [(&str, Health); 7] = [
    ("healthy", Health::Healthy),
    ("down", Health::Down),
    ("answers in 2 s", Health::Slow),
    ("never answers", Health::Hung),
    ("429", Health::Answers(429)),
    ("401", Health::Answers(401)),
    ("rejects half", Health::Partial),
];

pub(crate) fn run() -> Result<()> {
    let [call, ..] = Call::all()?;
    let reply = Arc::new(call.reply());
    let provider = provider(&reply)?;
    let mut sides = Vec::new();
    for (_, collector) in COLLECTORS {
        let serve = Setup { collector, ..Setup::default() }.serve(provider)?;
        sides.push((serve.client()?, Samples::default(), serve));
    }
    for _ in 0..ROUNDS {
        for (client, micros, _) in &mut sides {
            for _ in 0..CALLS {
                micros.push(client.call(&call.request, &reply)?.as_secs_f64() * 1e6);
            }
        }
    }

    println!(
        "| collector | median, µs | p99, µs | peak, MB | to stop, s | calls | spans taken | counted as dropped |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|---|");
    for ((name, health), (_, micros, serve)) in COLLECTORS.into_iter().zip(sides) {
        let (peak, stopping, calls) = (serve.process.peak_mb()?, Instant::now(), ROUNDS * CALLS);
        let tally = serve.stop()?;
        let (median, p99, to_stop) =
            (micros.median(), micros.quantile(0.99), stopping.elapsed().as_secs_f64());
        let dropped = tally.spans.dropped.iter().map(|(reason, count)| format!("{count} `{reason}`"));
        let (taken, dropped) = (tally.spans.taken, Vec::from_iter(dropped).join(", "));
        println!(
            "| {name} | {median:.0} | {p99:.0} | {peak:.0} | {to_stop:.1} | {calls} | {taken} | {dropped} |"
        );
        tally.check_balanced(calls)?;
        let held_calls = if health == Health::Healthy { 0 } else { MOST_HELD_CALLS };
        let cap_mb = IDLE_MB + (held_calls * BYTES_PER_HELD_CALL) as f64 / 1e6;
        ensure!(peak <= cap_mb, "{name}: the peak is over the cap of {cap_mb:.0} MB");
        ensure!(health != Health::Healthy || taken == calls, "a healthy collector lacks spans");
    }
    Ok(())
}
