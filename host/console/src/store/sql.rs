//! Statements and rows that suit both databases.

use rusqlite::ToSql;
use serde::Serialize;
use serde::de::DeserializeOwned;
use spantap_model::Text;

/// A statement, or a part of one. Its text is the program's own: whatever a user wrote is a parameter.
#[derive(Debug, Clone, Default)]
pub(super) struct Sql {
    pub(super) text: String,
    /// One for each `?`.
    pub(super) parameters: Vec<String>,
}

impl Sql {
    pub(super) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), parameters: Vec::new() }
    }

    /// A subquery with the rows of all these.
    pub(super) fn union(selects: impl IntoIterator<Item = Self>) -> Self {
        let selects = selects.into_iter().reduce(|all, next| all.then(") UNION ALL (").append(next));
        Self::new("((").append(selects.unwrap_or_default()).then("))")
    }

    pub(super) fn then(mut self, text: impl AsRef<str>) -> Self {
        self.text.push_str(text.as_ref());
        self
    }

    pub(super) fn append(mut self, other: Self) -> Self {
        self.parameters.extend(other.parameters);
        self.then(other.text)
    }

    pub(super) fn value(mut self, value: &str) -> Self {
        self.parameters.push(value.to_owned());
        self.then("?")
    }

    /// A list in brackets, for `IN`.
    pub(super) fn values(mut self, values: &[String]) -> Self {
        self.parameters.extend_from_slice(values);
        self.then(format!("({})", vec!["?"; values.len()].join(", ")))
    }

    /// A list in brackets, for `IN`.
    pub(super) fn numbers(self, numbers: &[i64]) -> Self {
        let numbers: Vec<_> = numbers.iter().map(i64::to_string).collect();
        self.then(format!("({})", numbers.join(",")))
    }
}

/// A row that either database can take and give. [`table!`] declares one.
pub(crate) trait Table:
    clickhouse::RowOwned + Serialize + DeserializeOwned + Send + Sync + Sized + 'static
{
    const COLUMNS: &[&str];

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
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize, clickhouse::Row)]
        pub(crate) struct $name { $($(#[$field_doc])* pub(crate) $field: $type,)* }

        impl $crate::store::Table for $name {
            const COLUMNS: &[&str] = &[$(stringify!($field)),*];

            fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
                let mut columns = 0..;
                Ok(Self { $($field: $crate::store::Field::read(row, columns.next().unwrap_or_default())?,)* })
            }

            fn insert(&self, statement: &mut rusqlite::Statement<'_>) -> rusqlite::Result<usize> {
                statement.execute(rusqlite::params![$($crate::store::Field::as_parameter(&self.$field)),*])
            }
        }
    };
}
pub(crate) use table;
