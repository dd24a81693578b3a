//! Tests that cross crates. They are one binary, since each would link wasmtime.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod attribution;
mod budgets;
mod clients;
mod commands;
mod config;
mod content;
mod conventions;
mod cost;
#[cfg(target_os = "linux")]
mod envoy;
mod exchange;
mod export;
mod feed;
mod layer;
mod mapping;
mod metrics;
mod own_tracer;
mod plugins;
mod serve;
mod support;
