//! The config file, which every host of spantap shares.

mod attribution;
mod checks;
mod content;
mod envoy;
mod error;
mod feed;
mod files;
mod plugin;
mod prices;
mod serve;

use std::path::{Path, PathBuf};

use serde::Deserialize;
use spantap_export::{ExportError, ExportSettings, Exporter};
pub use spantap_model::console::{Alerts, ClickHouse, ConsoleSettings, Email, Engine};
use spantap_model::{Conventions, Prices};

use crate::hint;
pub use crate::pattern::{HostPattern, Route};
pub use crate::redact::MaskPattern;
pub use attribution::{AttributionSettings, Fingerprint, HeaderName, Host, Origin, Rule};
pub use checks::{Checks, JsonKind, Rewrite};
pub use content::{Capture, ContentSettings};
pub use envoy::{Envoy, MetadataKey};
pub use error::{ConfigError, Location};
pub use feed::Feed;
pub(crate) use files::Files;
pub use plugin::{Cache, Limits, OwnLimits, Plugin, Sha256, Source};
use prices::PriceTable;
pub use serve::{Prefix, Serve, Upstream};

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
    pub plugins: Vec<Plugin>,
    /// Whether the built-in plugins that `plugins` does not name or replace are loaded after it.
    pub builtins: bool,
    /// Bounds on each plugin.
    pub limits: Limits,
    /// Where compiled plugins are kept between runs.
    pub cache: Cache,
    /// Whether and how prompts and outputs are captured.
    pub content: ContentSettings,
    /// What usage costs; `None` for no costs.
    #[serde(skip)]
    pub prices: Option<Prices>,
    #[serde(rename = "prices")]
    price_table: PriceTable,
    /// Whose spend a call is.
    pub attribution: AttributionSettings,
    /// Attributes that are copied from headers and bodies. Of two rules for one, the earlier wins.
    pub map: Vec<Rule>,
    /// The providers at upstreams, which come before those that plugins know.
    pub hosts: Vec<Host>,
    /// Whether to time each event of a stream, for which plugins must read them all.
    pub chunk_metrics: bool,
    /// Whether a `traceparent` header gives a link in place of a parent, so that a backend which sums a
    /// trace does not count twice the calls of a client that records them too.
    pub link_to_caller: bool,
    /// The console that gets every call, if there is one.
    pub feed: Option<Feed>,
    /// The settings of the console.
    pub console: ConsoleSettings,
    /// The settings of `spantap serve`.
    pub serve: Serve,
    /// The settings of the Envoy module and of `spantap ext-proc`.
    pub envoy: Envoy,
    /// Ways to check a plugin. They cannot be set in a file.
    #[serde(skip)]
    pub checks: Checks,
    /// The file that it was loaded from.
    #[serde(skip)]
    pub(crate) path: Option<PathBuf>,
    #[serde(skip)]
    pub(crate) files: Files,
    #[serde(skip)]
    pub(crate) is_blank: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            conventions: Conventions::default(),
            plugins: Vec::new(),
            builtins: true,
            limits: Limits::default(),
            cache: Cache::default(),
            content: ContentSettings::default(),
            prices: Some(Prices::default()),
            price_table: PriceTable::default(),
            attribution: AttributionSettings::default(),
            map: Vec::new(),
            hosts: Vec::new(),
            chunk_metrics: false,
            link_to_caller: false,
            feed: None,
            console: ConsoleSettings::default(),
            serve: Serve::default(),
            envoy: Envoy::default(),
            checks: Checks::default(),
            path: None,
            files: Files::default(),
            is_blank: false,
        }
    }
}

impl Config {
    /// Reads a TOML file. Paths in it are relative to its directory.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let (path, mut files) = (path.as_ref(), Files::default());
        files.add(path);
        let text = std::fs::read_to_string(path)
            .map_err(|cause| ConfigError::Unreadable { path: path.into(), cause })?;
        Ok(Self {
            path: Some(path.into()),
            is_blank: text.trim().is_empty(),
            ..Self::read(&text, path, files)?
        })
    }

    /// Reads TOML as if it were the file at `path`.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Self::read(text, path.as_ref(), Files::default())
    }

    fn read(text: &str, path: &Path, mut files: Files) -> Result<Self, ConfigError> {
        let at = |offset: usize, key: String| Location::new(path, text, offset, key);
        let invalid = |key: String, error: &toml::de::Error| ConfigError::Invalid {
            location: at(error.span().map_or(0, |span| span.start), key),
            problem: hint::with_nearest(error.message().trim()),
        };
        let document = toml::de::DeTable::parse(text).map_err(|error| invalid(String::new(), &error))?;
        let mut config: Self = serde_path_to_error::deserialize(toml::Deserializer::from(document.clone()))
            .map_err(|error| invalid(error.path().to_string(), error.inner()))?;
        let document = toml::Spanned::new(0..0, toml::de::DeValue::Table(document.into_inner()));
        let locate = |key: String| at(offset_of(&document, &key), key);

        let dir = path.with_file_name("");
        for (index, plugin) in config.plugins.iter_mut().enumerate() {
            plugin.location = Some(locate(format!("plugins[{index}]")));
            if let Source::File(file) = &mut plugin.source {
                *file = dir.join(&*file);
                if file.is_dir() {
                    file.push("plugin.wasm");
                }
                files.add(file);
            }
        }
        if let Cache::Dir(cache) = &mut config.cache {
            *cache = dir.join(&*cache);
        }
        let table = std::mem::take(&mut config.price_table);
        table.file.iter().for_each(|file| files.add(&dir.join(file)));
        config.prices = table
            .load(&dir, &config.hosts)
            .map_err(|(key, problem)| ConfigError::Invalid { location: locate(key), problem })?;
        Ok(Self { files, ..config })
    }

    /// The files that it was read from and that it names: its own, its plugins' and its price list.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.paths()
    }

    /// Starts to export in its conventions as the `OTEL_*` variables say, and to feed its console.
    pub fn exporter(&self) -> Result<Exporter, ExportError> {
        let console = self.feed.as_ref().map(Feed::console).transpose()?;
        Exporter::start(&self.conventions, ExportSettings::from_env()?.with_feed(console))
    }

    /// Takes what the environment says: `OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT`, if it is
    /// set, says what is captured, and `XDG_CACHE_HOME` or `HOME` says where the user's cache is.
    pub fn with_env(mut self) -> Result<Self, ConfigError> {
        const NAME: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
        if let Some(value) = std::env::var(NAME).ok().filter(|value| !value.trim().is_empty()) {
            self.content.capture =
                value.parse().map_err(|problem| ConfigError::Variable { name: NAME, problem })?;
        }
        let dir = |name| std::env::var_os(name).map(PathBuf::from).filter(|dir| dir.is_absolute());
        if self.cache == Cache::OfUser
            && let Some(dir) = dir("XDG_CACHE_HOME").or_else(|| Some(dir("HOME")?.join(".cache")))
        {
            self.cache = Cache::Dir(dir.join("spantap"));
        }
        Ok(self)
    }
}

/// Where a key such as `hosts[1].vendor` is, or else the nearest one above it.
fn offset_of(document: &toml::Spanned<toml::de::DeValue<'_>>, key: &str) -> usize {
    let mut value = document;
    for step in key.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
        let below = step
            .parse::<usize>()
            .map_or_else(|_| value.get_ref().get(step), |index| value.get_ref().get(index));
        value = below.unwrap_or(value);
    }
    value.span().start
}
