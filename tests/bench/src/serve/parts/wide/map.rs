//! A case through `spantap map`.

use std::fs;
use std::time::Instant;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use memchr::memmem;
use serde_json::{Map, Value, json};

use crate::cases::{Case, READ_BYTES};
use crate::rig::{FAILURE, PROOFS, command, scratch};

const ROUNDS: usize = 3;
const FILE_BYTES: usize = 40_000_000;
const MOST_LINES: usize = 10_000;

/// Less its start, which is the time for a file of one line.
pub(super) fn micros_per_line(case: &Case) -> Result<f64> {
    let line = recording(case);
    let lines = (FILE_BYTES / line.len()).min(MOST_LINES);
    // A recording does not keep the chunks' bounds, so they all get the mean size.
    let is_paced = case.name.ends_with("a chunk");
    let chunk = if is_paced { case.response.concat().len() / case.response.len() } else { READ_BYTES };
    Ok((seconds(&line, 1 + lines, chunk)? - seconds(&line, 1, chunk)?) * 1e6 / lines as f64)
}

fn recording(case: &Case) -> String {
    let mut request = message(case.request_headers(), case.request.clone());
    (request["method"], request["url"]) = ("POST".into(), case.url.into());
    let mut response = message(case.response_headers(), case.response.concat());
    response["status"] = 200.into();
    format!("{}\n", json!({"request": request, "response": response}))
}

fn message(headers: [(&str, &str); 3], body: Vec<u8>) -> Value {
    let headers = Map::from_iter(headers.map(|(name, value)| (name.into(), value.into())));
    match String::from_utf8(body) {
        Ok(text) => json!({"headers": headers, "body": text}),
        Err(binary) => json!({"headers": headers, "body_base64": BASE64_STANDARD.encode(binary.as_bytes())}),
    }
}

/// The least of a few runs.
fn seconds(line: &str, lines: usize, chunk: usize) -> Result<f64> {
    let (file, mut least) = (scratch("map.jsonl")?, f64::MAX);
    fs::write(&file, line.repeat(lines))?;
    for _ in 0..ROUNDS {
        let start = Instant::now();
        let output = command()?.args(["map", "--chunk", &chunk.to_string()]).arg(&file).output()?;
        least = least.min(start.elapsed().as_secs_f64());
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let found: usize = PROOFS.iter().map(|key| memmem::find_iter(&output.stdout, key).count()).sum();
        ensure!(found == lines, "{found} of {lines} lines have usage");
        ensure!(memmem::find(&output.stdout, FAILURE.as_bytes()).is_none(), "a call failed");
    }
    fs::remove_file(file)?;
    Ok(least)
}
