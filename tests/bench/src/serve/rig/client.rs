//! A client with one connection, and one call at a time.

use std::net::{SocketAddr, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};

use super::{PATH, Reply};
use crate::http::{self, Connection};

pub(crate) struct Client {
    pub(crate) connection: Connection,
    head: String,
}

impl Client {
    /// `prefix` comes before the path of OpenAI's chat.
    pub(crate) fn connect(address: SocketAddr, prefix: &str) -> Result<Self> {
        Self::to(address, &format!("{prefix}{PATH}"), "application/json")
    }

    pub(crate) fn to(address: SocketAddr, path: &str, content_type: &str) -> Result<Self> {
        let headers = format!("content-type: {content_type}\r\nauthorization: Bearer sk-bench\r\n");
        Ok(Self {
            connection: Connection::new(TcpStream::connect(address)?)?,
            head: format!("POST {path} HTTP/1.1\r\nhost: {address}\r\n{headers}"),
        })
    }

    /// The time to the end of the response, which must be that of `reply`.
    pub(crate) fn call(&mut self, request: impl AsRef<[u8]>, reply: &Reply) -> Result<Duration> {
        let (time, body) = self.fetch(request)?;
        ensure!(body == reply.body, "the response has changed");
        Ok(time)
    }

    /// The time to the end of the response, and its body.
    pub(crate) fn fetch(&mut self, request: impl AsRef<[u8]>) -> Result<(Duration, Vec<u8>)> {
        let start = Instant::now();
        self.send(request)?;
        let head = self.connection.read_head()?;
        let body = self.connection.read_body(&head)?;
        ensure!(head.starts_with("http/1.1 200"), "{head}{}", body.escape_ascii());
        Ok((start.elapsed(), body))
    }

    /// Reads a stream's first chunk. Dropping the client then cancels the call.
    pub(crate) fn begin(mut self, request: impl AsRef<[u8]>) -> Result<Self> {
        self.send(request)?;
        let head = self.connection.read_head()?;
        ensure!(self.connection.read_chunk(&mut Vec::new())? > 0, "no event came after {head}");
        Ok(self)
    }

    pub(crate) fn send(&mut self, request: impl AsRef<[u8]>) -> Result<()> {
        Ok(self.connection.write(&http::whole(&self.head, request.as_ref()))?)
    }
}

/// Shares the calls that are numbered up to `calls` among the clients, each on a thread.
pub(crate) fn in_parallel<T>(
    clients: &mut [Client],
    calls: usize,
    call: impl Fn(&mut Client, usize) -> Result<T> + Sync,
) -> Result<()> {
    let (step, call) = (clients.len(), &call);
    thread::scope(|scope| {
        let threads = Vec::from_iter(clients.iter_mut().enumerate().map(|(first, client)| {
            scope.spawn(move || (first..calls).step_by(step).try_for_each(|n| call(client, n).map(drop)))
        }));
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| anyhow!("a client panicked"))?)
    })
}
