//! A secret in a config file.

use std::fmt;

use serde::Deserialize;

/// A key, a password or a URL that holds one: a string, or `{ env = "NAME" }`. `Debug` hides it.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "Written")]
pub struct Secret(Written);

#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a string, or `{ env = \"NAME\" }`")]
enum Written {
    Text(String),
    Variable { env: String },
}

/// The environment variable that should hold a [`Secret`] is not set.
#[derive(Debug, thiserror::Error)]
#[error("the environment variable {0} is not set")]
pub struct UnsetSecret(String);

impl Secret {
    /// The secret itself. A variable is read only now, so a host needs only the secrets that it uses.
    pub fn reveal(&self) -> Result<String, UnsetSecret> {
        match &self.0 {
            Written::Text(text) => Ok(text.trim().to_owned()),
            Written::Variable { env } => {
                let value = std::env::var(env).ok().filter(|value| !value.trim().is_empty());
                value.map(|value| value.trim().to_owned()).ok_or_else(|| UnsetSecret(env.clone()))
            }
        }
    }
}

impl TryFrom<Written> for Secret {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let (Written::Text(text) | Written::Variable { env: text }) = &written;
        if text.trim().is_empty() { Err("expected something other than a blank") } else { Ok(Self(written)) }
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(Written::Text(text))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}
