//! The tests against other people's software, which are in Python and which `tests/run` installs for.
//!
//! They take the longest. Tests start in the order of their names, so these start early, and side by side.

use std::process::Command;

use crate::support::root;

const OF_THE_CONSOLE: &str = "test_console_ or test_dashboard.py or test_demo.py";

/// Runs the Python tests whose names match.
fn pytest(names: &str) {
    let mut pytest = Command::new(root().join(".tools/python/bin/pytest"));
    pytest.current_dir(root().join("tests/real")).env("SPANTAP", env!("CARGO_BIN_EXE_spantap"));
    assert!(pytest.args(["-k", names]).status().expect("run tests/install first").success());
}

#[test]
#[ignore = "needs Dakora's client, ClickHouse's engine and Chromium: run tests/run"]
fn of_the_console_on_both_stores() {
    pytest(OF_THE_CONSOLE);
}

#[test]
#[ignore = "needs the providers' SDKs and an OpenTelemetry Collector: run tests/run"]
fn of_the_tap() {
    pytest(&format!("not ({OF_THE_CONSOLE})"));
}
