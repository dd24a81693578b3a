//! Why the console cannot start, or cannot reach its data.

use std::path::PathBuf;

/// Why the console cannot start, or cannot reach its data.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data folder cannot be used.
    #[error("cannot use {}: {cause}", path.display())]
    Folder {
        /// The folder.
        path: PathBuf,
        /// Why not.
        cause: std::io::Error,
    },
    /// Another console has the data folder.
    #[error("another console is running on {}", .0.display())]
    InUse(PathBuf),
    /// A later release wrote the data, which has been left as it was.
    #[error("{store} has format version {found}, but this spantap knows only up to {known}: upgrade spantap")]
    Newer {
        /// The file or the database.
        store: String,
        /// Its version.
        found: usize,
        /// The newest that this release knows.
        known: usize,
    },
    /// A setting cannot be used. Its value is not shown, since it may be a secret.
    #[error("console.{key}: {problem}")]
    Setting {
        /// Its key in the `[console]` table.
        key: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// A name cannot be used.
    #[error("expected a name of 1 to {} bytes, with no control characters", crate::record::MAX_NAME_BYTES)]
    Name,
    /// A database failed.
    #[error("{store}: {problem}")]
    Store {
        /// Which.
        store: &'static str,
        /// What it said.
        problem: String,
    },
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn setting(key: &'static str, problem: impl ToString) -> Self {
        Self::Setting { key, problem: problem.to_string() }
    }

    pub(crate) fn sqlite(problem: impl ToString) -> Self {
        Self::Store { store: "SQLite", problem: problem.to_string() }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::sqlite(error)
    }
}

impl From<clickhouse::error::Error> for Error {
    fn from(error: clickhouse::error::Error) -> Self {
        Self::Store { store: "ClickHouse", problem: error.to_string() }
    }
}
