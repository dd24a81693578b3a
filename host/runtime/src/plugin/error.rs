//! Why a plugin cannot be loaded.

use std::fmt;

use crate::config::Location;

/// A plugin that cannot be loaded, and why.
#[derive(Debug, thiserror::Error)]
pub struct LoadError {
    /// The plugin's name or file.
    pub plugin: String,
    /// Its entry in the config file, if it has one.
    pub location: Option<Location>,
    /// What is wrong.
    pub cause: PluginError,
}

impl fmt::Display for LoadError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(formatter, "{location}: ")?;
        }
        write!(formatter, "cannot load {}: {}", self.plugin, self.cause)
    }
}

/// What is wrong with a plugin.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PluginError {
    /// No built-in plugin has the name; the text lists those that exist.
    #[error("there is no such built-in plugin, expected one of: {0}")]
    UnknownBuiltin(String),
    /// The file cannot be read.
    #[error("{0}")]
    Unreadable(std::io::Error),
    /// The file is not a WebAssembly component.
    #[error("it is not a WebAssembly component: {0}")]
    NotAComponent(String),
    /// The component does not import and export what the contract says.
    #[error("it does not fit the contract spantap:plugin@0.1.0: {0}")]
    WrongContract(String),
    /// The plugin trapped, or passed a limit, as it started.
    #[error("it failed to start: {0}")]
    Start(String),
    /// The plugin refused its settings.
    #[error("it refused its settings: {0}")]
    Settings(String),
    /// The plugin's manifest is invalid.
    #[error("its manifest is invalid: {0}")]
    Manifest(String),
    /// WebAssembly cannot be run on this machine.
    #[error("cannot start the WebAssembly engine: {0}")]
    Engine(String),
}
