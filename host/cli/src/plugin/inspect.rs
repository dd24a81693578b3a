//! `spantap plugin inspect`.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use spantap::config::{Plugin, Source};
use spantap::{ApiInfo, PluginError, PluginInfo, Tap};

use crate::check::{SEES_CONTENT, list};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// A plugin.wasm, its folder, or the name of a built-in plugin
    file: PathBuf,
    /// The settings to start it with, as a JSON object
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = |json: &str| serde_json::from_str::<Settings>(json))]
    settings: Settings,
}

type Settings = serde_json::Map<String, serde_json::Value>;

pub(super) fn run(Options { file, settings }: Options) -> Result<()> {
    let mut plugin = match file.to_str() {
        _ if file.is_dir() => super::in_file(file.join(super::COMPONENT)),
        Some(name) if !file.exists() && !name.contains(['.', '/']) => {
            Plugin::new(Source::Builtin(name.into()))
        }
        _ => super::in_file(file),
    };
    plugin.settings = settings;
    match Tap::new(&super::alone(plugin).with_env()?) {
        Ok(tap) => tap.plugins().iter().try_for_each(|plugin| Ok(describe(&mut io::stdout(), plugin)?)),
        Err(error) if matches!(error.cause, PluginError::Settings(_)) => {
            bail!("{error}; give them with --settings")
        }
        Err(error) if matches!(error.cause, PluginError::Unreadable(_)) => {
            bail!("{error}; `spantap plugin build` makes one")
        }
        Err(error) => Err(error.into()),
    }
}

fn describe(out: &mut impl Write, plugin: &PluginInfo) -> io::Result<()> {
    row(out, "name", [&plugin.name])?;
    row(out, "version", [&plugin.version])?;
    row(out, "ABI", [&plugin.abi])?;
    row(out, "sha256", [plugin.sha256])?;
    row(out, "providers", plugin.providers.iter().map(|(host, provider)| format!("{provider} at {host}")))?;
    row(out, "ignores", &plugin.ignored)?;
    plugin.apis.iter().try_for_each(|api| writeln!(out).and_then(|()| describe_api(out, api)))
}

fn describe_api(out: &mut impl Write, api: &ApiInfo) -> io::Result<()> {
    row(out, "API", [&api.name])?;
    row(out, "  operation", [&api.operation])?;
    row(out, "  routes", &api.routes)?;
    row(out, "  request headers", &api.request_headers)?;
    row(out, "  response headers", &api.response_headers)?;
    for (side, paths) in [
        ("request", Some(&api.request)),
        ("response", Some(&api.response)),
        ("event", api.event.as_ref()),
        ("quiet", api.quiet_event.as_ref()),
    ] {
        let Some(paths) = paths else { continue };
        for (class, paths) in [
            ("fields", &paths.fields),
            ("masked", &paths.masked),
            ("content", &paths.content),
            ("media", &paths.media),
        ] {
            row(
                out,
                &format!("  {side} {class}"),
                paths.iter().map(|path| if path.is_empty() { "(all)" } else { path }),
            )?;
        }
    }
    row(out, "  wakes on keys", &api.wake.keys)?;
    row(out, "  and the latest of", &api.wake.latest)?;
    row(out, "  skips events", &api.wake.skip_events)?;
    row(out, "  leaves out events", api.wake.from_start.then_some("before the first output too"))?;
    row(out, "  note", api.sees_content().then_some(SEES_CONTENT))
}

/// A row with no values is left out.
fn row(out: &mut impl Write, label: &str, values: impl IntoIterator<Item: Display>) -> io::Result<()> {
    match list(values) {
        values if values.is_empty() => Ok(()),
        values => writeln!(out, "{label:<19} {values}"),
    }
}
