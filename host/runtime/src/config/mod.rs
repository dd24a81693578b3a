//! The config file, which every host of spantap shares.

mod error;
mod serve;

use std::path::{Path, PathBuf};

use serde::Deserialize;
use spantap_model::Conventions;
use toml::Spanned;

pub use error::{ConfigError, Location};
pub use serve::{Serve, Upstream};

/// Which plugins to load, their limits, and how to name what they find.
///
/// The default loads every built-in plugin, with the `otel` and `apmplus` conventions.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// How spans and metrics are named.
    pub conventions: Conventions,
    /// The plugins to load. Where the routes of two match, the earlier wins.
    #[serde(deserialize_with = "with_positions")]
    pub plugins: Vec<Plugin>,
    /// Whether the built-in plugins that `plugins` does not name or replace are loaded after it.
    pub builtins: bool,
    /// Bounds on each plugin.
    pub limits: Limits,
    /// The settings of `spantap serve`.
    pub serve: Serve,
    /// Ways to check a plugin. They cannot be set in a file.
    #[serde(skip)]
    pub checks: Checks,
}

impl Default for Config {
    fn default() -> Self {
        let (conventions, plugins, limits, serve, checks) = Default::default();
        Self { conventions, plugins, builtins: true, limits, serve, checks }
    }
}

impl Config {
    /// Reads a TOML file. Paths in it are relative to its directory.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        let text = std::fs::read_to_string(path)
            .map_err(|cause| ConfigError::Unreadable { path: path.into(), cause })?;
        Self::parse(&text, path)
    }

    /// Reads TOML as if it were the file at `path`.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        let invalid = |key: String, error: &toml::de::Error| ConfigError::Invalid {
            location: Location::new(path, text, error.span().map_or(0, |span| span.start), key),
            problem: error.message().trim().to_owned(),
        };
        let document = toml::Deserializer::parse(text).map_err(|error| invalid(String::new(), &error))?;
        let mut config: Self = serde_path_to_error::deserialize(document)
            .map_err(|error| invalid(error.path().to_string(), error.inner()))?;

        for (index, plugin) in config.plugins.iter_mut().enumerate() {
            plugin.location = Some(Location::new(path, text, plugin.offset, format!("plugins[{index}]")));
            if let Source::File(file) = &mut plugin.source {
                *file = path.with_file_name("").join(&*file);
            }
        }
        Ok(config)
    }
}

/// A plugin to load.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "PluginEntry")]
#[non_exhaustive]
pub struct Plugin {
    /// Where its component comes from.
    pub source: Source,
    /// The plugin's own settings.
    pub settings: serde_json::Map<String, serde_json::Value>,
    pub(crate) location: Option<Location>,
    offset: usize,
}

impl Plugin {
    /// A plugin with no settings.
    pub fn new(source: Source) -> Self {
        Self { source, settings: serde_json::Map::new(), location: None, offset: 0 }
    }
}

/// Where a plugin's component comes from.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Source {
    /// The built-in plugin of this name.
    Builtin(String),
    /// A `.wasm` file.
    File(PathBuf),
    /// The bytes of such a file.
    Bytes(Vec<u8>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `builtin` or `path`")]
struct PluginEntry {
    builtin: Option<String>,
    path: Option<PathBuf>,
    #[serde(default)]
    settings: serde_json::Map<String, serde_json::Value>,
}

impl TryFrom<PluginEntry> for Plugin {
    type Error = &'static str;

    fn try_from(entry: PluginEntry) -> Result<Self, Self::Error> {
        let source = match (entry.builtin, entry.path) {
            (Some(name), None) => Source::Builtin(name),
            (None, Some(path)) => Source::File(path),
            _ => return Err("a plugin needs exactly one of `builtin` and `path`"),
        };
        Ok(Self { settings: entry.settings, ..Self::new(source) })
    }
}

/// Notes where each entry is, for errors that are found only when the plugin loads.
fn with_positions<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Plugin>, D::Error> {
    let entries = Vec::<Spanned<Plugin>>::deserialize(deserializer)?;
    Ok(entries.into_iter().map(|entry| Plugin { offset: entry.span().start, ..entry.into_inner() }).collect())
}

/// Bounds on a plugin. Passing one marks the record, and never affects the traffic.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// The most bytes of declared fields in one document. 1 MiB by default.
    pub document_bytes: u32,
    /// The most memory of one instance. 64 MiB by default.
    pub memory_bytes: u32,
    /// The fuel for each call, in units of about one instruction. 20 million by default.
    pub fuel: u64,
    /// More fuel for each byte that a call is given. 500 by default.
    pub fuel_per_byte: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { document_bytes: 1 << 20, memory_bytes: 64 << 20, fuel: 20_000_000, fuel_per_byte: 500 }
    }
}

/// Switches that turn off optimisations. A sound plugin reports the same with them as without.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Checks {
    /// Gives plugins every event, whatever their wake lists say.
    pub every_event: bool,
    /// Gives plugins whole documents, content included, whatever paths they declare.
    pub whole_documents: bool,
}
