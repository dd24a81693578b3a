//! Just enough HTTP/1.1 to be a client and a server, even both on one thread.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Result, ensure};

pub(crate) struct Connection(BufReader<TcpStream>);

impl Connection {
    pub(crate) fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(60)))?;
        Ok(Self(BufReader::with_capacity(1 << 20, stream)))
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(bytes)
    }

    /// A message's head, in lower case.
    pub(crate) fn read_head(&mut self) -> Result<String> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            ensure!(self.0.read_line(&mut head)? > 0, "the connection closed");
        }
        Ok(head.to_ascii_lowercase())
    }

    /// The rest of the body under this head.
    pub(crate) fn read_body(&mut self, head: &str) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        match head.lines().find_map(|line| line.strip_prefix("content-length: ")) {
            Some(length) => drop(self.0.by_ref().take(length.parse()?).read_to_end(&mut body)?),
            None => while self.read_chunk(&mut body)? > 0 {},
        }
        Ok(body)
    }

    /// Adds the next chunk to `body`, and gives its length.
    pub(crate) fn read_chunk(&mut self, body: &mut Vec<u8>) -> Result<usize> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        let length = self.0.by_ref().take(u64::from_str_radix(line.trim(), 16)?).read_to_end(body)?;
        self.0.read_line(&mut line)?;
        Ok(length)
    }
}

pub(crate) fn whole(head: &str, body: &[u8]) -> Vec<u8> {
    [format!("{head}content-length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

/// An empty one ends its body.
pub(crate) fn chunk(bytes: &[u8]) -> Vec<u8> {
    [format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()
}
