//! Steady traffic for a long time, with cancellations and reloads.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};

use crate::rig::{Call, Client, Reply, Samples, Setup, Spantap, provider};

/// Each tick has a call of each kind, and begins a stream that will be cancelled.
const TICKS_PER_SECOND: usize = 25;
const RELOAD_SECONDS: usize = 5;
/// Each stream stays open for longer than the time between reloads.
const OPEN_STREAMS: usize = (RELOAD_SECONDS + 1) * TICKS_PER_SECOND;
const ROWS: usize = 10;
/// From the middle of the soak to its end.
const MOST_GROWTH_MB: f64 = 3.0;

pub(crate) fn run(seconds: usize) -> Result<()> {
    ensure!(seconds >= ROWS, "a soak takes {ROWS} seconds or more");
    let calls = Call::all()?;
    let (replies, stream) = (calls.each_ref().map(|call| Arc::new(call.reply())), &calls[2]);
    let unfinished = Arc::new(Reply::unfinished_stream(&stream.response[..10]));
    let mut config = String::new();
    for (prefix, reply) in replies.iter().chain([&unfinished]).enumerate() {
        config += &format!("serve.upstreams.{prefix} = 'http://{}'\n", provider(reply)?);
    }
    let serve = Setup { config: &config, ..Setup::default() }.start(&["serve"], "")?;
    let connect = |prefix: usize| Client::connect(serve.address, &format!("/{prefix}"));
    let mut clients = (0..calls.len()).map(connect).collect::<Result<Vec<_>>>()?;

    println!("| seconds | calls | cancelled | reloads | resident, MB: median | most |");
    println!("|--:|--:|--:|--:|--:|--:|");
    let (start, mut open, mut resident) = (Instant::now(), VecDeque::new(), Samples::default());
    let (mut ticks, mut reloads, mut medians) = (0, 0, Vec::new());
    for second in 1..=seconds {
        for _ in 0..TICKS_PER_SECOND {
            for ((client, call), reply) in clients.iter_mut().zip(&calls).zip(&replies) {
                client.call(&call.request, reply)?;
            }
            open.truncate(OPEN_STREAMS);
            open.push_front(connect(calls.len())?.begin(&stream.request)?);
            ticks += 1;
            let due = Duration::from_secs_f64(ticks as f64 / TICKS_PER_SECOND as f64);
            thread::sleep(due.saturating_sub(start.elapsed()));
        }
        resident.push(serve.process.resident_mb()?);
        if second % RELOAD_SECONDS == 1 {
            reloads += 1;
            reload(&serve, &config, reloads)?;
        }
        // The traffic does not wait for a reload, but the next reload does.
        if second % RELOAD_SECONDS == 0 {
            serve.process.logged("reloaded the config")?;
        }
        if second % (seconds / ROWS) == 0 {
            let resident = std::mem::take(&mut resident);
            let (median, most) = (resident.median(), resident.quantile(1.0));
            let (made, cancelled) = (ticks * (calls.len() + 1), ticks - open.len());
            medians.push(median);
            let elapsed = start.elapsed().as_secs();
            println!("| {elapsed} | {made} | {cancelled} | {reloads} | {median:.1} | {most:.1} |");
        }
    }
    drop((open, clients));
    let tally = serve.stop()?;
    println!("\n{} spans and {} log records.", tally.spans.taken, tally.logs.taken);
    let growth = medians[ROWS - 1] - medians[ROWS / 2 - 1];
    ensure!(growth <= MOST_GROWTH_MB, "memory grew by {growth:.1} MB in the second half");
    tally.check_whole(ticks * (calls.len() + 1), ticks)
}

/// By a signal and by a change to the file, in turn.
fn reload(serve: &Spantap, config: &str, number: usize) -> Result<()> {
    if number.is_multiple_of(2) {
        return serve.process.signal("HUP");
    }
    Ok(fs::write(&serve.config, format!("{config}limits.fuel = {}\n", 20_000_000 + number))?)
}
