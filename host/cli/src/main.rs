//! The `spantap` command.

mod call_line;
mod check;
mod console;
mod demo;
mod ext_proc;
mod key;
mod map;
mod plugin;
mod record;
mod serve;
mod service;
mod signals;
mod totals;

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use spantap::config::Capture;
use spantap::{Config, ConfigError};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const SCHEMA: &[u8] = include_bytes!("../config.schema.json");

/// OpenTelemetry spans and metrics from LLM traffic.
#[derive(Parser)]
#[command(name = "spantap", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Also log what plugins say at the debug level
    #[arg(long, short, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run a reverse proxy to LLM providers, and export what passes through it
    Serve(serve::Options),
    /// Run an external processor for Envoy, and export what it is shown
    ExtProc(ext_proc::Options),
    /// Store spans, and serve their usage and cost through an API and a dashboard
    Console(console::Options),
    /// Make, list and revoke the console's keys
    #[command(subcommand)]
    Key(key::Command),
    /// Map recorded exchanges to spans, one line of JSON each
    Map(map::Options),
    /// Check a config and its plugins, and show which requests go to which
    Check(ConfigOptions),
    /// Print the JSON Schema of the config file, for editors
    Schema,
    /// Write, build, test and inspect provider mappings
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Send sample traffic through the proxy, and then fill a dashboard with a week of it
    Demo(demo::Options),
}

#[derive(Args, Clone)]
struct ConfigOptions {
    /// A TOML config file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Put prompts and outputs on spans
    #[arg(long)]
    capture_content: bool,
}

impl ConfigOptions {
    fn load(&self) -> Result<Config, ConfigError> {
        self.adjust(self.config.as_ref().map_or_else(|| Ok(Config::default()), Config::load)?)
    }

    /// Lets the environment and the flags have their say.
    fn adjust(&self, config: Config) -> Result<Config, ConfigError> {
        let mut config = config.with_env()?;
        if self.capture_content {
            let on_events = matches!(config.content.capture, Capture::Events | Capture::SpansAndEvents);
            config.content.capture = if on_events { Capture::SpansAndEvents } else { Capture::Spans };
        }
        Ok(config)
    }
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let is_verbose = cli.verbose || matches!(cli.command, Command::Plugin(plugin::Command::Test { .. }));
    // Only our own lines: those of HTTP libraries can hold headers.
    let targets = Targets::new().with_target("spantap", if is_verbose { Level::DEBUG } else { Level::INFO });
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_target(false).with_writer(io::stderr))
        .with(targets)
        .init();

    let result = match cli.command {
        Command::Serve(options) => serve::run(options).map(|()| ExitCode::SUCCESS),
        Command::ExtProc(options) => ext_proc::run(&options).map(|()| ExitCode::SUCCESS),
        Command::Console(options) => console::run(&options).map(|()| ExitCode::SUCCESS),
        Command::Key(command) => key::run(command).map(|()| ExitCode::SUCCESS),
        Command::Map(options) => map::run(&options),
        Command::Check(options) => check::run(&options).map(|()| ExitCode::SUCCESS),
        Command::Schema => io::stdout().write_all(SCHEMA).map(|()| ExitCode::SUCCESS).map_err(Into::into),
        Command::Plugin(command) => plugin::run(command),
        Command::Demo(options) => demo::run(&options).map(|()| ExitCode::SUCCESS),
    };
    result.unwrap_or_else(|error| {
        // A reader such as `head` has had all that it wants.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
