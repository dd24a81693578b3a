//! From a filter's `filter_config` to its plugins.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use spantap::{Config, Tap};
use spantap_envoy_core::Observer;

use crate::export::Export;
use crate::registry::Registry;

const FILTER_NAME: &str = "spantap";

/// What is in use, by its fingerprint. Envoy loads a config anew for each listener and each cluster.
static LOADED: Registry<u64, Observer> = Registry::new();

/// What Envoy holds for each place in its config that has the filter.
pub(crate) struct FilterConfig {
    pub(crate) observer: Arc<Observer>,
}

impl FilterConfig {
    /// Loads it, or logs why not. Envoy's own error for a refused config has no room for the cause.
    pub(crate) fn load(filter_name: &[u8], filter_config: &[u8]) -> Option<Self> {
        let loaded = try_load(filter_name, filter_config).inspect_err(|error| tracing::error!("{error:#}"));
        Some(Self { observer: loaded.ok()? })
    }
}

fn try_load(filter_name: &[u8], filter_config: &[u8]) -> Result<Arc<Observer>> {
    ensure!(filter_name == FILTER_NAME.as_bytes(), "filter_name: expected `{FILTER_NAME}`");
    let text = str::from_utf8(filter_config).context("filter_config: expected a StringValue")?;
    // Envoy Gateway passes a policy's `config` as JSON.
    let text: String = serde_json::from_str(text).unwrap_or_else(|_| text.to_owned());
    let text = text.trim_start_matches('\u{feff}');
    let config =
        file_in(text).map_or_else(|| Config::parse(text, "filter_config"), Config::load)?.with_env()?;

    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    config.files().for_each(|path| std::fs::read(path).ok().hash(&mut hasher));
    LOADED.get_or_make(hasher.finish(), || {
        let (tap, export) = (Tap::new(&config)?, Export::of(&config)?);
        Ok(Observer::new(tap.with_budgets(export.budgets()).with_sink(export), &config))
    })
}

/// The file that a `filter_config` names, unless it is the config itself.
fn file_in(text: &str) -> Option<&Path> {
    let text = text.trim();
    let is_toml = text.is_empty() || text.starts_with(['[', '{', '#']) || text.contains(['=', '\n']);
    (text.starts_with(['/', '.']) || !is_toml).then(|| Path::new(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_told_from_a_config() {
        for path in ["a.toml", "./a=b.toml", "../a=b.toml", "/a=b.toml"] {
            assert_eq!(file_in(path), Some(Path::new(path)));
        }
        assert_eq!(file_in("builtins=false"), None);
        let load = |text: &str| try_load(b"spantap", text.as_bytes()).unwrap();
        assert!(Arc::ptr_eq(&load("\u{feff}"), &load("")));
    }

    #[test]
    fn a_config_that_is_in_use_is_not_loaded_again() {
        let load = |text: &str| try_load(b"spantap", text.as_bytes()).unwrap();
        let first = load("builtins = false");
        assert!(Arc::ptr_eq(&first, &load("builtins = false")));
        assert!(!Arc::ptr_eq(&first, &load("builtins = false\nchunk_metrics = true")));
    }
}
