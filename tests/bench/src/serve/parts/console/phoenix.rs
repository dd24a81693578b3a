//! The console beside Phoenix, which `tests/install` installs.

use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Result, ensure};

use super::{BATCH, Console, fill};
use crate::rig::{Process, free_address, in_repository, scratch, wait_until};

/// Each has the same spans, and is timed until it has stored them all.
pub(crate) fn beside_phoenix() -> Result<()> {
    const SPANS: u64 = 20 * BATCH;
    // Phoenix binds its gRPC port on all interfaces, so it runs only where there is none but loopback.
    if fs::read_to_string("/proc/net/dev")?.lines().skip(2).any(|link| !link.trim_start().starts_with("lo:"))
    {
        let script = r#"PATH=$PATH:/usr/sbin ip link set lo up && exec "$0" phoenix"#;
        let mut private = Command::new("unshare");
        private.args(["--map-root-user", "--net", "sh", "-c", script]).arg(env::current_exe()?);
        ensure!(private.status()?.success(), "it failed in its own network");
        return Ok(());
    }

    let (console, began) = (Console::start("")?, Instant::now());
    fill(console.address, &console.key, SPANS)?;
    let ours = SPANS as f64 / began.elapsed().as_secs_f64();

    let (address, data) = (free_address()?, scratch("phoenix")?);
    let _ = fs::remove_dir_all(&data);
    let mut phoenix = Command::new(in_repository(".tools/phoenix/bin/phoenix"));
    phoenix.arg("serve").env("PHOENIX_WORKING_DIR", data).env("PHOENIX_PORT", address.port().to_string());
    phoenix.envs([
        ("PHOENIX_HOST", "127.0.0.1"),
        ("PHOENIX_TELEMETRY_ENABLED", "false"),
        ("PHOENIX_ALLOW_EXTERNAL_RESOURCES", "false"),
        ("PHOENIX_DISABLE_AGENT_ASSISTANT", "true"),
    ]);
    let _phoenix = Process::start(phoenix.stdout(Stdio::null()))?;
    wait_until("Phoenix listens", || TcpStream::connect(address).is_ok())?;
    let began = Instant::now();
    fill(address, "", SPANS)?;
    // It answers before it stores.
    while stored_in(&scratch("phoenix")?.join("phoenix.db"))? < SPANS {
        ensure!(began.elapsed() < Duration::from_secs(1200), "Phoenix has not stored the spans");
        thread::sleep(Duration::from_millis(500));
    }
    let theirs = SPANS as f64 / began.elapsed().as_secs_f64();
    println!(
        "{SPANS} spans: the console stores {ours:.0} a second, and Phoenix {theirs:.0}: {:.0}x.",
        ours / theirs
    );
    Ok(())
}

fn stored_in(database: &std::path::Path) -> Result<u64> {
    let count = "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute('SELECT count(*) FROM spans').fetchone())";
    let output = Command::new(in_repository(".tools/python/bin/python"))
        .args(["-S", "-c", count])
        .arg(database)
        .output()?;
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}
