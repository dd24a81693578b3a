//! Tests against other people's software, which `tests/run` installs.

use std::process::Command;

use crate::support::root;

/// Runs the Python tests whose names match.
pub(crate) fn pytest(names: &str) {
    let mut pytest = Command::new(root().join(".tools/python/bin/pytest"));
    pytest.current_dir(root().join("tests/real")).env("SPANTAP", env!("CARGO_BIN_EXE_spantap"));
    assert!(pytest.args(["-k", names]).status().expect("run tests/install first").success());
}

#[test]
#[ignore = "needs the providers' SDKs and an OpenTelemetry Collector: run tests/run"]
fn real_components() {
    pytest(&format!("not ({})", crate::console::FILES));
}
