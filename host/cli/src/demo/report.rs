//! What the demo prints.

use std::io::{Result, Write};
use std::net::SocketAddr;

use spantap::{Conventions, Observation, Point, Value};

use crate::call_line::CallLine;

pub(super) fn introduction(out: &mut impl Write, proxy: SocketAddr, provider: SocketAddr) -> Result<()> {
    writeln!(out, "Sending made-up calls through the proxy at {proxy} to a sample provider at {provider}.")
}

pub(super) fn span(
    out: &mut impl Write,
    title: &str,
    call: &Observation,
    conventions: &Conventions,
) -> Result<()> {
    writeln!(out, "\n{title}\n  {}\n  span {:?}", CallLine(call), call.name())?;
    for (name, value) in conventions.attributes(call) {
        match value {
            Value::Double(number) => writeln!(out, "    {name:<40} {}", rounded(number))?,
            other => writeln!(out, "    {name:<40} {}", serde_json::to_string(&other)?)?,
        }
    }
    Ok(())
}

pub(super) fn metrics(out: &mut impl Write, points: &[Point]) -> Result<()> {
    writeln!(out, "\nMetrics, each summed over its labels")?;
    for series in points.chunk_by(|a, b| a.name == b.name) {
        let Point { name, unit, .. } = &series[0];
        let sum = rounded(series.iter().map(|point| point.sum).sum());
        write!(out, "  {name:<56} {sum:>6} {}", unit.trim_matches(['{', '}']))?;
        match series.iter().map(|point| point.count).sum::<Option<u64>>() {
            Some(count) => writeln!(out, " (count {count})")?,
            None => writeln!(out)?,
        }
    }
    Ok(())
}

pub(super) fn next_steps(out: &mut impl Write) -> Result<()> {
    writeln!(out, "\nTo see your own calls, run `spantap serve` and change a base URL:")?;
    writeln!(out, "  OPENAI_BASE_URL=http://127.0.0.1:4747/openai/v1")?;
    writeln!(out, "  ANTHROPIC_BASE_URL=http://127.0.0.1:4747/anthropic")
}

pub(super) fn filling(out: &mut impl Write) -> Result<()> {
    writeln!(out, "\nFilling a console with a week of made-up calls, through the same plugins...")
}

pub(super) fn link(out: &mut impl Write, calls: usize, link: &str) -> Result<()> {
    writeln!(out, "The dashboard has {calls} sample calls. This link signs you in:\n\n  {link}\n")?;
    writeln!(out, "Ctrl-C stops it and deletes them. For your own, run `spantap serve --console --data DIR`.")
}

fn rounded(number: f64) -> f64 {
    (number * 1e8).round() / 1e8
}
