//! Rows that suit both databases.

use clickhouse::native::builder::BlockBuilder;
use clickhouse::native::encode::Encode;
use rusqlite::ToSql;
use serde::de::DeserializeOwned;
use spantap_model::Text;

/// A row that either database can take and give. [`table!`] declares one.
pub(crate) trait Table:
    clickhouse::RowOwned + DeserializeOwned + Send + Sync + Sized + 'static
{
    const COLUMNS: &[&str];

    fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self>;

    fn insert(&self, statement: &mut rusqlite::Statement<'_>) -> rusqlite::Result<usize>;

    fn add_to_block(rows: &[Self], block: &mut BlockBuilder) -> clickhouse::error::Result<()>;
}

/// A value in a row. It stands in for the databases' own traits, which [`Text`] lacks.
pub(crate) trait Field: Sized {
    fn read(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Self>;

    fn written(&self) -> impl ToSql + Encode;

    fn add_to_block<'a>(
        name: &str,
        values: impl Iterator<Item = &'a Self>,
        block: &mut BlockBuilder,
    ) -> clickhouse::error::Result<()>
    where
        Self: 'a,
    {
        use clickhouse::error::Error::Other;

        let mut column = block.upsert_column(name).map_err(|error| Other(error.into()))?;
        column.add_all(values.map(Self::written)).map(drop).map_err(Other)
    }
}

impl Field for Text {
    fn read(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Self> {
        Ok(row.get_ref(column)?.as_str()?.into())
    }

    fn written(&self) -> impl ToSql + Encode {
        self.as_str()
    }
}

macro_rules! known_to_both {
    ($($type:ty),*) => {$(
        impl Field for $type {
            fn read(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Self> {
                row.get(column)
            }

            fn written(&self) -> impl ToSql + Encode {
                self
            }
        }
    )*};
}
known_to_both!(bool, i8, u32, i64, f64, String, Option<bool>, Option<i64>);

/// Declares a struct whose fields are columns.
macro_rules! table {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, serde::Deserialize, clickhouse::Row)]
        pub(crate) struct $name { $($(#[$field_doc])* pub(crate) $field: $type,)* }

        const _: () = {
            use $crate::store::{Field, Table};

            impl Table for $name {
                const COLUMNS: &[&str] = &[$(stringify!($field)),*];

                fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
                    let mut columns = 0..;
                    Ok(Self { $($field: Field::read(row, columns.next().unwrap_or_default())?,)* })
                }

                fn insert(&self, statement: &mut rusqlite::Statement<'_>) -> rusqlite::Result<usize> {
                    statement.execute(rusqlite::params![$(self.$field.written()),*])
                }

                fn add_to_block(
                    rows: &[Self],
                    block: &mut clickhouse::native::builder::BlockBuilder,
                ) -> clickhouse::error::Result<()> {
                    $(Field::add_to_block(stringify!($field), rows.iter().map(|row| &row.$field), block)?;)*
                    Ok(())
                }
            }
        };
    };
}
pub(crate) use table;
