//! From a config to loaded plugins.

use std::borrow::Cow;

use rayon::prelude::*;
use wasmtime::Engine;

use super::sandbox::{self, Template};
use super::{LoadError, Manifest, Plugin, PluginError, Pool};
use crate::config::{self, Config, Source};

macro_rules! builtins {
    ($($name:literal),*) => { &[$(($name, include_bytes!(concat!("../../builtin/", $name, ".wasm")))),*] };
}

const BUILTINS: &[(&str, &[u8])] =
    builtins!["openai", "anthropic", "gemini", "bedrock", "cohere", "ollama", "mcp"];

/// Loads the listed plugins, and after them the built-in ones whose names are still free.
pub(crate) fn load_all(config: &Config) -> Result<Vec<Plugin>, LoadError> {
    let no_engine = |problem: String| LoadError {
        plugin: "plugins".into(),
        location: None,
        cause: PluginError::Engine(problem),
    };
    let engine = sandbox::engine().map_err(|error| no_engine(format!("{error:#}")))?;
    // Compiling in a pool of our own leaves no threads behind in the embedder's process.
    let threads = rayon::ThreadPoolBuilder::new().build().map_err(|error| no_engine(error.to_string()))?;
    let load_each = |entries: &[config::Plugin]| -> Result<Vec<_>, _> {
        let results: Vec<_> =
            threads.install(|| entries.par_iter().map(|entry| load(&engine, entry, config)).collect());
        results.into_iter().collect()
    };

    let mut plugins = load_each(&config.plugins)?;
    let is_free = |name: &&str| config.builtins && plugins.iter().all(|plugin| plugin.manifest.name != name);
    let rest = BUILTINS.iter().map(|(name, _)| *name).filter(is_free);
    let rest: Vec<_> = rest.map(|name| config::Plugin::new(Source::Builtin(name.into()))).collect();
    plugins.extend(load_each(&rest)?);
    Ok(plugins)
}

fn load(engine: &Engine, entry: &config::Plugin, config: &Config) -> Result<Plugin, LoadError> {
    let label = match &entry.source {
        Source::Builtin(name) => name.clone(),
        Source::File(path) => path.display().to_string(),
        Source::Bytes(_) => "plugin".to_owned(),
    };
    let attempt = || {
        let settings = serde_json::Value::Object(entry.settings.clone()).to_string();
        let template = Template::new(engine, &label, &component(&entry.source)?, settings, config.limits)?;
        let (instance, manifest) = template.first_instance()?;
        let manifest = Manifest::parse(&manifest, config).map_err(PluginError::Manifest)?;
        let pool = Pool::new();
        pool.give(instance);
        Ok(Plugin { manifest, template, pool })
    };
    attempt().map_err(|cause| LoadError { plugin: label.clone(), location: entry.location.clone(), cause })
}

fn component(source: &Source) -> Result<Cow<'_, [u8]>, PluginError> {
    match source {
        Source::Builtin(name) => match BUILTINS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some((_, bytes)) => Ok(Cow::Borrowed(bytes)),
            None => Err(PluginError::UnknownBuiltin(
                BUILTINS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", "),
            )),
        },
        Source::File(path) => std::fs::read(path).map(Cow::Owned).map_err(PluginError::Unreadable),
        Source::Bytes(bytes) => Ok(bytes.into()),
    }
}
