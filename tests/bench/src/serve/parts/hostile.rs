//! Input that is made to cost memory or time.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};

use crate::rig::{Call, Reply, Setup, Spantap, Tally, in_parallel, provider};

/// The most resident memory that `serve` may ever have. Keeping any of the large inputs would pass it.
const CAP_MB: f64 = 100.0;
const HUGE_BYTES: usize = 256 << 20;
const DEPTH: usize = 100_000;
const CAPTURE: &str = "content.capture = true";

pub(crate) fn run(models: usize) -> Result<()> {
    let [small, _, stream] = Call::all()?;
    println!("| input | content | bytes sent | time, ms | CPU, ms | peak, MB | records' marks |");
    println!("|---|---|--:|--:|--:|--:|---|");
    for coding in ["gzip", "deflate", "br", "zstd"] {
        let bomb = Reply::json(coding, bomb(coding)?);
        one_call(&format!("256 MiB in {coding}"), &small.request, bomb, "response_too_large")?;
    }

    let nest = "[".repeat(DEPTH) + &"]".repeat(DEPTH);
    let request = format!(r#"{{"messages":[{{"role":"user","content":{nest}}}],"model":"m"}}"#);
    let response = format!(r#"{{"choices":[{{"message":{{"content":{nest}}}}}],"usage":{{"x":{nest}}}}}"#);
    one_call("100,000-deep JSON, both ways", &request, Reply::json("identity", response.into()), "success")?;

    let mut event = vec![br#"data: {"choices":[{"index":0,"delta":{"content":""#.to_vec()];
    event.resize(1 + HUGE_BYTES / (16 << 10), vec![b'a'; 16 << 10]);
    one_call("an event with no end", &stream.request, Reply::stream(&event), "response_cut")?;

    many_models(&small, models)
}

fn bomb(coding: &str) -> Result<Vec<u8>> {
    let start = &br#"{"choices":[{"index":0,"message":{"content":""#[..];
    let plain = start.chain(io::repeat(b'a').take(HUGE_BYTES as u64)).chain(&br#""}}]}"#[..]);
    // With the largest windows that are allowed.
    let mut encoder: Box<dyn Read> = match coding {
        "gzip" => Box::new(GzEncoder::new(plain, Compression::default())),
        "deflate" => Box::new(ZlibEncoder::new(plain, Compression::default())),
        "br" => Box::new(brotli::CompressorReader::new(plain, 1 << 16, 4, 24)),
        _ => {
            let mut encoder = zstd::stream::read::Encoder::new(plain, 3)?;
            encoder.window_log(23)?;
            Box::new(encoder)
        }
    };
    let mut bomb = Vec::new();
    encoder.read_to_end(&mut bomb)?;
    Ok(bomb)
}

/// With content off and on, each in a new process. The call's one record must have `mark`.
fn one_call(name: &str, request: &str, reply: Reply, mark: &str) -> Result<()> {
    let reply = Arc::new(reply);
    for config in ["", CAPTURE] {
        let bytes = request.len() + reply.body.len();
        let tally =
            row(name, config, &reply, bytes, |serve| serve.client()?.call(request, &reply).map(drop))?;
        ensure!([tally.spans.taken, tally.marked(mark)] == [1, 1], "{name}: no {mark} in {tally:?}");
    }
    Ok(())
}

/// The response names no model, so that each request's is the one that is priced and counted.
fn many_models(call: &Call, models: usize) -> Result<()> {
    let response = br#"{"choices":[{"index":0,"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":1}}"#;
    let reply = Arc::new(Reply::json("identity", response.into()));
    let request = |n: usize| call.request.replace(Call::MODEL, &format!("model-{n:07}"));
    let bytes = models * (request(0).len() + response.len());
    let tally = row(&format!("{models} model names"), "", &reply, bytes, |serve| {
        let mut clients = (0..4).map(|_| serve.client()).collect::<Result<Vec<_>>>()?;
        in_parallel(&mut clients, models, |client, n| client.call(request(n), &reply))
    })?;
    tally.check_balanced(models)
}

fn row(
    name: &str,
    config: &str,
    reply: &Arc<Reply>,
    bytes: usize,
    traffic: impl FnOnce(&Spantap) -> Result<()>,
) -> Result<Tally> {
    let serve = Setup { config, ..Setup::default() }.serve(provider(reply)?)?;
    let (before, start) = (serve.process.cpu_time()?, Instant::now());
    traffic(&serve)?;
    let (time, cpu) = (start.elapsed().as_millis(), (serve.process.cpu_time()? - before).as_millis());
    let (peak, tally) = (serve.process.peak_mb()?, serve.stop()?);

    let content = if config == CAPTURE { "on" } else { "off" };
    let marks =
        Vec::from_iter(tally.marks.iter().map(|(mark, count)| format!("{count} `{mark}`"))).join(", ");
    println!("| {name} | {content} | {bytes} | {time} | {cpu} | {peak:.0} | {marks} |");
    ensure!(peak <= CAP_MB, "{name}: the peak is over the cap of {CAP_MB} MB");
    Ok(tally)
}
