//! Measures the `spantap` binary and Envoy's module as processes on loopback: beside peers, under load, and under faults.
//! It needs Linux, `ulimit -n 11000` or more, and what `tests/install` and `tests/bench/install-peers` install.
//!
//! ```sh
//! cargo build --release && target/release/bench-serve [PART [SIZE]]
//! ```
//!
//! With no part, all are run, even after one has failed. `soak` takes its seconds, `hostile` its number of model
//! names, and `console` and `clickhouse` their number of spans.
//! `SPANTAP` names another binary than the one beside this.

#[allow(dead_code, reason = "the other benchmark uses more of these")]
#[path = "../cases/mod.rs"]
mod cases;
mod http;
mod parts;
#[path = "../prose.rs"]
mod prose;
mod rig;
#[path = "../typed/mod.rs"]
mod typed;

use anyhow::{Context, Result, ensure};

fn main() -> Result<()> {
    let word = std::env::args().nth(1);
    let size = std::env::args().nth(2).map(|size| size.parse()).transpose().context("invalid size")?;
    let parts: [(&str, &dyn Fn() -> Result<()>); _] = [
        ("peers", &parts::peers::run),
        ("footprint", &parts::footprint::run),
        ("streams", &parts::streams::run),
        ("soak", &|| parts::soak::run(size.unwrap_or(600))),
        ("faults", &parts::faults::run),
        ("hostile", &|| parts::hostile::run(size.unwrap_or(1_000_000))),
        ("envoy", &|| rig::on_one_core(parts::envoy::run)),
        ("wide", &|| rig::on_one_core(parts::wide::run)),
        ("console", &|| parts::console::on_sqlite(size.unwrap_or(2_000_000) as u64)),
        ("phoenix", &parts::console::beside_phoenix),
        ("clickhouse", &|| parts::console::on_clickhouse(size.unwrap_or(20_000_000) as u64)),
    ];
    let names = parts.map(|(name, _)| name);
    ensure!(word.as_deref().is_none_or(|word| names.contains(&word)), "the parts are {}", names.join(", "));
    rig::fill_cache()?;
    let mut failed = Vec::new();
    for (name, run) in parts.into_iter().filter(|(name, _)| word.as_ref().is_none_or(|word| word == name)) {
        println!("\n## {name}\n");
        if let Err(error) = run() {
            eprintln!("{name} failed: {error:?}");
            failed.push(name);
        }
    }
    ensure!(failed.is_empty(), "these parts failed: {}", failed.join(", "));
    Ok(())
}
