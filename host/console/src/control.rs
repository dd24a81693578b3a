//! The small database of keys, budgets, alerts and taps. It is in the data folder, whichever store has the spans.

use std::fs::DirBuilder;
use std::path::Path;

use crate::database::{Database, Migrations};
use crate::error::{Error, Result};

const FILE: &str = "console.db";
const MIGRATIONS: Migrations = &[include_str!("control-1.sql")];

/// Makes the folder if there is none, for this user alone.
pub(crate) fn open(folder: &Path) -> Result<Database> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(|cause| Error::Folder { path: folder.into(), cause })?;
    crate::store::Store::check(folder)?;
    Database::open(folder.join(FILE), MIGRATIONS, "")
}

/// Declares an enum that the API and the database both spell by its cases' words.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$case_doc:meta])* $case:ident = $word:tt,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        pub(crate) enum $name { $($(#[$case_doc])* #[serde(rename = $word)] $case,)* }

        impl rusqlite::ToSql for $name {
            fn to_sql(&self, assign: rusqlite::types::Assign) -> rusqlite::Result<()> {
                match self { $(Self::$case => $word,)* }.to_sql(assign)
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
                match value.as_str()? {
                    $($word => Ok(Self::$case),)*
                    _ => Err(rusqlite::types::FromSqlError::InvalidType),
                }
            }
        }
    };
}
pub(crate) use words;
