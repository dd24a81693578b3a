//! The console on ClickHouse's engine, which `tests/install` installs.

use std::net::{SocketAddr, TcpStream};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};

use super::{Flow, Month, request};
use crate::rig::{Process, free_address, in_repository, scratch, wait_until};

const PATIENCE: Duration = Duration::from_secs(1200);

pub(crate) fn on_clickhouse(spans: u64) -> Result<()> {
    let (address, data) = (free_address()?, scratch("clickhouse")?);
    let _ = fs::remove_dir_all(&data);
    let mut front = Command::new(in_repository(".tools/python/bin/python"));
    let process = Process::start(
        front.arg(in_repository("tests/real/clickhouse_front.py")).arg(address.port().to_string()).arg(&data),
    )?;
    wait_until("ClickHouse listens", || TcpStream::connect(address).is_ok())?;

    let (engine, mut month) =
        (Engine(address), Month::fill(&format!("console.clickhouse.url = 'http://{address}'"), spans)?);
    // The server remembers where a condition held, which would make each query but the first a repeat.
    let forget = || engine.run("SYSTEM DROP QUERY CONDITION CACHE").map(drop);
    engine.wait_for_merges()?;
    month.time_queries("filled", Flow::Steady, forget)?;
    engine.merge_past_partitions(&month)?;
    month.time_queries("merged", Flow::Steady, forget)?;
    month.time_queries("merged", Flow::Full, forget)?;
    month.report()?;
    drop(process);
    Ok(fs::remove_dir_all(data)?)
}

struct Engine(SocketAddr);

impl Engine {
    fn run(&self, statement: &str) -> Result<String> {
        Ok(String::from_utf8(request(self.0, "", "POST /", statement.as_bytes())?)?.trim().into())
    }

    fn wait_for_merges(&self) -> Result<()> {
        // The server looks for a next merge every few seconds.
        const QUIET: Duration = Duration::from_secs(10);
        let (began, mut merged_for) = (Instant::now(), Duration::ZERO);
        while began.elapsed() < merged_for + QUIET {
            if self.run("SELECT count() FROM system.merges")? != "0" {
                merged_for = began.elapsed();
            }
            ensure!(merged_for < PATIENCE, "ClickHouse is still merging");
            thread::sleep(Duration::from_secs(1));
        }
        self.say_merged("The backfill's merges", merged_for)
    }

    /// Shortens the hour after which the server merges a partition. Spans go on coming, so today's is left alone.
    fn merge_past_partitions(&self, month: &Month) -> Result<()> {
        let unmerged = "SELECT count() FROM (SELECT count() AS parts FROM system.parts \
            WHERE active AND table = 'relay_observation' GROUP BY partition) WHERE parts > 1";
        let after = |seconds: u32| {
            self.run(&format!(
                "ALTER TABLE relay_observation MODIFY SETTING min_age_to_force_merge_seconds = {seconds}"
            ))
        };
        let began = Instant::now();
        after(30)?;
        loop {
            month.send_one_batch()?;
            if self.run(unmerged)?.parse::<u32>()? <= 1 {
                break;
            }
            ensure!(began.elapsed() < PATIENCE, "ClickHouse has not merged its past partitions");
            thread::sleep(Duration::from_secs(5));
        }
        after(3600)?;
        self.say_merged("Merging the past partitions", began.elapsed())
    }

    fn say_merged(&self, what: &str, took: Duration) -> Result<()> {
        let parts =
            self.run("SELECT count() FROM system.parts WHERE active AND table = 'relay_observation'")?;
        println!("{what} took {:.0} s, and left {parts} parts.\n", took.as_secs_f64());
        Ok(())
    }
}
