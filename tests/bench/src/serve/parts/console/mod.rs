//! The console: how fast it takes spans, and how fast it answers once it has a month of them.

mod click_house;
mod otlp;
mod phoenix;
mod queries;
mod spans;

use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fs, thread};

use anyhow::{Result, anyhow, ensure};
use serde_json::Value;

use crate::http::{self, Connection};
use crate::rig::{LOOPBACK, Process, Samples, command, scratch};
pub(crate) use click_house::on_clickhouse;
pub(crate) use phoenix::beside_phoenix;
use spans::{BATCH, Batch};

/// Each waits for the answer to one batch before it sends the next, as an exporter does. So it takes
/// this many to have one full write being read while another is stored.
const SENDERS: u64 = 128;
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
        senders.into_iter().map(joined).sum()
    })
}

fn joined<T>(thread: thread::ScopedJoinHandle<'_, Result<T>>) -> Result<T> {
    thread.join().map_err(|_| anyhow!("a thread panicked"))?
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
    let mut month = Month::fill("", spans)?;
    month.time_queries("filled", Flow::Steady, || Ok(()))?;
    month.time_queries("filled", Flow::Full, || Ok(()))?;
    month.report()
}

/// How fast spans come while queries are timed.
enum Flow {
    Steady,
    Full,
}

/// A console that holds a month of spans.
struct Month {
    console: Console,
    next_batch: AtomicU64,
    queries: Vec<(&'static str, String)>,
    /// A heading, and each query's times.
    timed: Vec<(String, Vec<Samples>)>,
}

impl Month {
    fn fill(config: &str, spans: u64) -> Result<Self> {
        let (console, began) = (Console::start(config)?, Instant::now());
        let calls = fill(console.address, &console.key, spans)?;
        let rate = spans as f64 / began.elapsed().as_secs_f64();
        println!("{spans} spans, of which {calls} are model calls, at {rate:.0} a second.\n");
        ensure!(console.get("/v1/telemetry/summary")?["requests"] == calls, "the total is not what was sent");
        Ok(Self { queries: queries::all(&console)?, console, next_batch: spans.into(), timed: Vec::new() })
    }

    fn send_one_batch(&self) -> Result<()> {
        let batch = Batch::new(self.next_batch.fetch_add(1, Relaxed), now());
        request(self.console.address, &self.console.key, "POST /v1/traces", &batch.body).map(drop)
    }

    /// `prepare` runs before each query, and is not timed.
    fn time_queries(&mut self, state: &str, flow: Flow, prepare: impl Fn() -> Result<()>) -> Result<()> {
        let steady = Duration::from_secs_f64((BATCH * STEADY_SENDERS) as f64 / STEADY_SPANS_PER_SECOND);
        let (senders, pause) = match flow {
            Flow::Steady => (STEADY_SENDERS, steady),
            Flow::Full => (SENDERS, Duration::ZERO),
        };
        let (Console { address, key, .. }, made) = (&self.console, &self.next_batch);
        let (is_done, before, began) = (AtomicBool::new(false), made.load(Relaxed), Instant::now());
        let next = || {
            thread::sleep(pause.mul_f64(2.0 * fastrand::f64()));
            (!is_done.load(Relaxed)).then(|| Batch::new(made.fetch_add(1, Relaxed), now()))
        };
        let times = thread::scope(|scope| {
            let ingest = scope.spawn(|| send(*address, key, senders, next));
            let times = self.time_each(prepare);
            is_done.store(true, Relaxed);
            joined(ingest).and(times)
        })?;
        let rate = ((made.load(Relaxed) - before) * BATCH) as f64 / began.elapsed().as_secs_f64();
        self.timed.push((format!("{state}: ms beside {rate:.0} spans/s"), times));
        Ok(())
    }

    fn time_each(&self, prepare: impl Fn() -> Result<()>) -> Result<Vec<Samples>> {
        let mut times = Vec::from_iter(self.queries.iter().map(|_| Samples::default()));
        for _ in 0..5 {
            for ((_, path), times) in self.queries.iter().zip(&mut times) {
                prepare()?;
                let began = Instant::now();
                self.console.get(path)?;
                times.push(began.elapsed().as_secs_f64() * 1000.0);
            }
        }
        Ok(times)
    }

    fn report(self) -> Result<()> {
        let heads = self.timed.iter().map(|(heading, _)| format!(" {heading} | worst |"));
        println!("| query |{}\n|---|{}", String::from_iter(heads), "--:|--:|".repeat(self.timed.len()));
        for (row, (name, _)) in self.queries.iter().enumerate() {
            let cell = |(_, times): &(_, Vec<Samples>)| {
                format!(" {:.0} | {:.0} |", times[row].median(), times[row].quantile(1.0))
            };
            println!("| {name} |{}", String::from_iter(self.timed.iter().map(cell)));
        }
        println!("\nThe console's peak memory was {:.0} MB.", self.console.process.peak_mb()?);
        self.console.process.stop()?;
        Ok(fs::remove_dir_all(scratch("console")?)?)
    }
}
