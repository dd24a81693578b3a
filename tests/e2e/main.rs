//! Tests that cross crates. They are one binary, since each would link wasmtime.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod commands;
mod config;
mod exchange;
mod export;
mod layer;
mod mapping;
mod metrics;
mod real;
mod sandbox;
mod serve;
mod support;
