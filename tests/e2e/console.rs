//! The console's tests, which are in Python. They take the longest, so they run beside the others.

pub(crate) const FILES: &str = "test_console_ or test_dashboard.py or test_demo.py";

#[test]
#[ignore = "needs Dakora's client, ClickHouse's engine and Chromium: run tests/run"]
fn with_real_clients_on_both_stores() {
    crate::real::pytest(FILES);
}
