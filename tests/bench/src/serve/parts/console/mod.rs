//! The console: how fast it takes spans, and how fast it answers once it has a month of them.

mod otlp;
mod peers;
mod spans;

use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fs, thread};

use anyhow::{Result, anyhow, ensure};
use serde_json::Value;

use crate::http::{self, Connection};
use crate::rig::{LOOPBACK, Process, Samples, command, scratch};
pub(crate) use peers::{beside_phoenix, on_clickhouse};
use spans::{BATCH, Batch};

/// Each waits for the answer to one batch before it sends the next, as an exporter does. So it takes
/// this many to have one full write being read while another is stored.
const SENDERS: u64 = 64;
const STEADY_SENDERS: u64 = 2;
const DAY: u64 = 86_400;
const STEADY_SPANS_PER_SECOND: f64 = 1000.0;

struct Console {
    process: Process,
    address: SocketAddr,
    key: String,
}

impl Console {
    fn start(config: &str) -> Result<Self> {
        let (data, file) = (scratch("console")?, scratch("console.toml")?);
        let _ = fs::remove_dir_all(&data);
        fs::write(&file, config)?;
        let key =
            command()?.args(["key", "create", "--workspace", "w", "--data"]).arg(&data).output()?.stdout;
        let mut console = command()?;
        let process = Process::start(
            console.args(["console", "--listen", LOOPBACK, "--config"]).arg(file).arg("--data").arg(data),
        )?;
        let address = process.logged("listening on http://")?.parse()?;
        Ok(Self { process, address, key: String::from_utf8(key)?.trim().into() })
    }

    fn get(&self, path: &str) -> Result<Value> {
        Ok(serde_json::from_slice(&request(self.address, &self.key, &format!("GET {path}"), b"")?)?)
    }
}

/// Tries again for as long as it is told to, as an exporter does.
fn request(address: SocketAddr, key: &str, line: &str, body: &[u8]) -> Result<Vec<u8>> {
    let head = format!(
        "{line} HTTP/1.1\r\nhost: {address}\r\nx-api-key: {key}\r\ncontent-type: application/x-protobuf\r\n"
    );
    loop {
        let mut connection = Connection::new(TcpStream::connect(address)?)?;
        connection.write(&http::whole(&head, body))?;
        let head = connection.read_head()?;
        let answer = connection.read_body(&head)?;
        if body.is_empty() || !(head.starts_with("http/1.1 429") || head.starts_with("http/1.1 503")) {
            ensure!(head.starts_with("http/1.1 200"), "{line}: {head}{}", answer.escape_ascii());
            return Ok(answer);
        }
        thread::sleep(Duration::from_millis(100));
    }
}

/// Sends the batches that `next` makes, from several threads, and gives how many model calls were in them.
fn send(
    address: SocketAddr,
    key: &str,
    senders: u64,
    next: impl Fn() -> Option<Batch> + Sync,
) -> Result<u64> {
    let sender = || {
        let sent = std::iter::from_fn(&next)
            .map(|it| request(address, key, "POST /v1/traces", &it.body).map(|_| it.calls));
        sent.sum::<Result<u64>>()
    };
    thread::scope(|scope| {
        let senders = Vec::from_iter((0..senders).map(|_| scope.spawn(sender)));
        senders.into_iter().map(|sender| sender.join().map_err(|_| anyhow!("a sender panicked"))?).sum()
    })
}

/// Sends so many spans, spread over the last 30 days, and gives how many model calls were among them.
fn fill(address: SocketAddr, key: &str, spans: u64) -> Result<u64> {
    let (batches, made, end) = (spans.div_ceil(BATCH), AtomicU64::new(0), now());
    send(address, key, SENDERS, || {
        let number = made.fetch_add(1, Relaxed);
        (number < batches).then(|| Batch::new(number, end - 30 * DAY + number * 30 * DAY / batches))
    })
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

pub(crate) fn on_sqlite(spans: u64) -> Result<()> {
    run("", spans, || Ok(()))
}

/// `settle` waits for any work that the store has left to do on the month, which came in minutes.
fn run(config: &str, spans: u64, settle: impl FnOnce() -> Result<()>) -> Result<()> {
    let (console, began) = (Console::start(config)?, Instant::now());
    let calls = fill(console.address, &console.key, spans)?;
    let rate = spans as f64 / began.elapsed().as_secs_f64();
    println!("{spans} spans, of which {calls} are model calls, at {rate:.0} a second.\n");
    settle()?;
    ensure!(console.get("/v1/telemetry/summary")?["requests"] == calls, "the total is not what was sent");

    let (made, queries) = (AtomicU64::new(spans), queries(&console)?);
    let steady = Duration::from_secs_f64((BATCH * STEADY_SENDERS) as f64 / STEADY_SPANS_PER_SECOND);
    let mut columns = Vec::new();
    for (senders, pause) in [(STEADY_SENDERS, steady), (SENDERS, Duration::ZERO)] {
        let (is_done, before, began) = (AtomicBool::new(false), made.load(Relaxed), Instant::now());
        let next = || {
            thread::sleep(pause.mul_f64(2.0 * fastrand::f64()));
            (!is_done.load(Relaxed)).then(|| Batch::new(made.fetch_add(1, Relaxed), now()))
        };
        let (address, key) = (console.address, &console.key);
        let times = thread::scope(|scope| {
            let ingest = scope.spawn(|| send(address, key, senders, next));
            let times = time_each(&console, &queries);
            is_done.store(true, Relaxed);
            ingest.join().map_err(|_| anyhow!("a sender panicked"))?.and(times)
        })?;
        let rate = ((made.load(Relaxed) - before) * BATCH) as f64 / began.elapsed().as_secs_f64();
        columns.push((rate, times));
    }
    let heads =
        String::from_iter(columns.iter().map(|(rate, _)| format!(" ms beside {rate:.0} spans/s | worst |")));
    println!("| query |{heads}\n|---|--:|--:|--:|--:|");
    for (row, (name, _)) in queries.iter().enumerate() {
        let cell = |(_, times): &(_, Vec<Samples>)| {
            format!(" {:.0} | {:.0} |", times[row].median(), times[row].quantile(1.0))
        };
        println!("| {name} |{}", String::from_iter(columns.iter().map(cell)));
    }
    println!("\nThe console's peak memory was {:.0} MB.", console.process.peak_mb()?);
    console.process.stop()?;
    Ok(fs::remove_dir_all(scratch("console")?)?)
}

fn time_each(console: &Console, queries: &[(&str, String)]) -> Result<Vec<Samples>> {
    let mut times = Vec::from_iter(queries.iter().map(|_| Samples::default()));
    for _ in 0..5 {
        for ((_, path), times) in queries.iter().zip(&mut times) {
            let began = Instant::now();
            console.get(path)?;
            times.push(began.elapsed().as_secs_f64() * 1000.0);
        }
    }
    Ok(times)
}

/// Over all 30 days, from a time that is on no round hour.
fn queries(console: &Console) -> Result<Vec<(&'static str, String)>> {
    let from = jiff::Timestamp::from_second((now() - 30 * DAY + 1234) as i64)?;
    let usage = |route: &str, more: &str| format!("/v1/telemetry/{route}?from={from}{more}");
    let middle = jiff::Timestamp::from_second((now() - 15 * DAY) as i64)?;
    let old = console.get(&usage("recent", &format!("&to={middle}&agent=agent-1&limit=1")))?;
    let text = |name: &str| {
        old["rows"][0][name].as_str().map(str::to_owned).ok_or_else(|| anyhow!("no call has {name}"))
    };
    Ok(vec![
        ("summary", usage("summary", "")),
        ("summary of a model and a status", usage("summary", "&model=gpt-4.1&status=success")),
        ("summary of a status", usage("summary", "&status=success")),
        ("summary of a provider", usage("summary", "&provider=openai")),
        ("summary of an app", usage("summary", "&app=app-1")),
        ("summary of a prompt", usage("summary", "&prompt=prompt-1")),
        ("summary of an environment", usage("summary", "&environment=production")),
        ("summary of an agent", usage("summary", "&agent=agent-1")),
        ("summary of an end user", usage("summary", &format!("&user={}", text("user")?))),
        ("time series", usage("timeseries", "")),
        ("time series by the hour, of an app", usage("timeseries", "&step_seconds=3600&app=app-1")),
        ("time series of an agent", usage("timeseries", "&agent=agent-1")),
        ("top models", usage("top-models", "")),
        ("by agent", usage("attribution", "&group_by=agent")),
        ("by prompt, of a provider", usage("attribution", "&group_by=prompt&provider=openai")),
        ("by end user", usage("attribution", "&group_by=user")),
        ("top 20 end users of a model", usage("attribution", "&group_by=user&model=gpt-4.1&limit=20")),
        ("top 20 end users of a status", usage("attribution", "&group_by=user&status=success&limit=20")),
        ("by session", usage("attribution", "&group_by=session&sort=recent")),
        ("by session, the costliest", usage("attribution", "&group_by=session")),
        ("recent", usage("recent", "")),
        ("recent errors of a model", usage("recent", "&model=o3&status=error")),
        ("recent of a session", usage("recent", &format!("&session={}", text("session")?))),
        ("the filters' choices", "/v1/telemetry/catalog".into()),
        ("a trace by its request id", format!("/v1/telemetry/requests/{}", text("request_id")?)),
        ("a trace", format!("/v1/telemetry/traces/{}", text("trace_id")?)),
        ("Dakora's list of executions", "/api/projects/w/executions".into()),
    ])
}
