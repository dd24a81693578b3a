//! An OTLP collector that counts, and that can fail to take spans and log records.

use std::net::{SocketAddr, TcpListener};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceResponse,
};
use prost::Message;
use tokio::net::TcpSocket;

use super::{LOOPBACK, Tally, serve, wait_until};
use crate::http;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Health {
    #[default]
    Healthy,
    Down,
    /// It takes two seconds to answer.
    Slow,
    /// It never answers.
    Hung,
    Answers(u16),
    /// It rejects half of each batch.
    Partial,
}

pub(super) struct Collector {
    /// It takes metrics whatever its health, since they say what was dropped.
    pub(super) for_metrics: SocketAddr,
    for_records: SocketAddr,
    tally: Arc<Mutex<Tally>>,
    /// It refuses connections, and keeps its port from anyone who would not.
    _deaf: TcpSocket,
}

impl Collector {
    pub(super) fn start(health: Health) -> Result<Self> {
        let (listener, deaf) = (TcpListener::bind(LOOPBACK)?, TcpSocket::new_v4()?);
        deaf.bind(LOOPBACK.parse()?)?;
        let for_metrics = listener.local_addr()?;
        let for_records = if health == Health::Down { deaf.local_addr()? } else { for_metrics };
        let tally = Arc::default();
        let collector = Self { for_metrics, for_records, tally: Arc::clone(&tally), _deaf: deaf };
        serve(listener, move |connection, head, body| {
            Ok(connection.write(&answer(health, &tally, head, body)?)?)
        });
        Ok(collector)
    }

    /// Has this command export here, in batches of that size.
    pub(super) fn attach(&self, command: &mut Command, batch: Option<usize>) {
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", self.for_records));
        command.env("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", format!("http://{}/v1/metrics", self.for_metrics));
        if let Some(size) = batch {
            command.envs(
                ["BSP", "BLRP"].map(|it| (format!("OTEL_{it}_MAX_EXPORT_BATCH_SIZE"), size.to_string())),
            );
        }
    }

    pub(super) fn wait_for_records(&self, calls: usize) -> Result<()> {
        wait_until("each call has its records", || {
            let tally = self.tally();
            tally.spans.taken.min(tally.logs.taken + tally.unlogged) >= calls
        })
    }

    pub(super) fn tally(&self) -> MutexGuard<'_, Tally> {
        lock(&self.tally)
    }
}

fn lock(tally: &Mutex<Tally>) -> MutexGuard<'_, Tally> {
    tally.lock().unwrap_or_else(PoisonError::into_inner)
}

fn answer(health: Health, tally: &Mutex<Tally>, head: &str, body: &[u8]) -> Result<Vec<u8>> {
    let respond = |status: u16, body: &[u8]| {
        http::whole(&format!("HTTP/1.1 {status} -\r\ncontent-type: application/x-protobuf\r\n"), body)
    };
    if head.starts_with("post /v1/metrics") {
        lock(tally).read_metrics(body)?;
        return Ok(respond(200, b""));
    }
    match health {
        Health::Hung => return Ok(Vec::new()),
        Health::Answers(status) => return Ok(respond(status, b"")),
        Health::Slow => thread::sleep(Duration::from_secs(2)),
        Health::Healthy | Health::Down | Health::Partial => {}
    }
    let to_reject = |records| if health == Health::Partial { records / 2 } else { 0 };
    let read = if head.starts_with("post /v1/traces") { Tally::read_spans } else { Tally::read_logs };
    let rejected = read(&mut lock(tally), body, to_reject)?;
    // The answer about log records has the same encoding.
    let partial = ExportTracePartialSuccess { rejected_spans: rejected as i64, ..Default::default() };
    let response = ExportTraceServiceResponse { partial_success: (rejected > 0).then_some(partial) };
    Ok(respond(200, &response.encode_to_vec()))
}
