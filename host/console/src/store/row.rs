//! Rows that suit both databases.

use rusqlite::ToSql;
use serde::de::DeserializeOwned;
use spantap_model::Text;

use super::Native;

/// A row that either database can take and give. [`table!`] declares one.
pub(crate) trait Table:
    clickhouse::RowOwned + DeserializeOwned + Send + Sync + Sized + 'static
{
    const COLUMNS: &[&str];
    /// Each column's value in a row.
    const FIELDS: &[fn(&Self) -> &dyn Native];

    fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self>;

    fn insert(&self, statement: &mut rusqlite::Statement<'_>) -> rusqlite::Result<usize>;
}

/// A value in a row. It stands in for rusqlite's traits, which [`Text`] lacks.
pub(crate) trait Field: Sized {
    fn read(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Self>;

    fn as_parameter(&self) -> impl ToSql;
}

impl Field for Text {
    fn read(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Self> {
        Ok(row.get_ref(column)?.as_str()?.into())
    }

    fn as_parameter(&self) -> impl ToSql {
        self.as_str()
    }
}

macro_rules! known_to_rusqlite {
    ($($type:ty),*) => {$(
        impl Field for $type {
            fn read(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Self> {
                row.get(column)
            }

            fn as_parameter(&self) -> impl ToSql {
                self
            }
        }
    )*};
}
known_to_rusqlite!(bool, i8, u32, i64, f64, String, Option<bool>, Option<i64>);

/// Declares a struct whose fields are columns.
macro_rules! table {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, serde::Deserialize, clickhouse::Row)]
        pub(crate) struct $name { $($(#[$field_doc])* pub(crate) $field: $type,)* }

        const _: () = {
            use $crate::store::{Field, Native, Table};

            impl Table for $name {
                const COLUMNS: &[&str] = &[$(stringify!($field)),*];
                const FIELDS: &[fn(&Self) -> &dyn Native] = &[$(|row| &row.$field),*];

                fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
                    let mut columns = 0..;
                    Ok(Self { $($field: Field::read(row, columns.next().unwrap_or_default())?,)* })
                }

                fn insert(&self, statement: &mut rusqlite::Statement<'_>) -> rusqlite::Result<usize> {
                    statement.execute(rusqlite::params![$(self.$field.as_parameter()),*])
                }
            }
        };
    };
}
pub(crate) use table;
