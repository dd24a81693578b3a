//! Where spans and scores are kept.
//!
//! Each statement here runs on either database. What is left to a dialect is how rows are written, and
//! how a [`Grouping`] is answered without reading each of them.

mod click_house;
mod durations;
mod query;
mod ranking;
mod removal;
mod row;
mod scores;
mod sql;
mod sqlite;

use std::ops::Range;
use std::path::Path;

use spantap_model::console::ClickHouse as ClickHouseSettings;

use crate::access::Scope;
use crate::error::Result;
use crate::ingest::Span;
use crate::record::{Record, trace_key};
use crate::time::Time;
use click_house::ClickHouse;
pub(crate) use click_house::Native;
pub(crate) use durations::Durations;
use durations::Histogram;
pub(crate) use query::{Calls, Dimension, Group, Grouping, Key, Measure, Number, Order, Test};
pub(crate) use row::{Field, Table, table};
use sql::Sql;
use sqlite::Sqlite;

pub(crate) const OBSERVATIONS: &str = "relay_observation";
const SCORES: &str = "relay_score";
/// Those that a span in brief lacks.
const LONG_COLUMNS: [&str; 2] = ["attributes", "events"];
/// So many keep a statement within the length that ClickHouse is asked to allow.
const KEYS_PER_STATEMENT: usize = 32_768;
pub(crate) const NAMES_PER_STATEMENT: usize = 128;

#[derive(Clone)]
pub(crate) enum Store {
    Sqlite(Sqlite),
    ClickHouse(Box<ClickHouse>),
}

/// Calls the same method of whichever database there is.
macro_rules! either {
    ($store:expr, $database:ident => $call:expr) => {
        match $store {
            Store::Sqlite($database) => $call.await,
            Store::ClickHouse($database) => $call.await,
        }
    };
}
use either;

/// How much of each span to read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// All but its attributes and events.
    Brief,
    Whole,
}

impl Detail {
    /// These columns as a list to select, with an empty text for each that is not read.
    fn of(self, columns: &[&str]) -> String {
        let column = |name: &&str| match *name {
            name if self == Self::Brief && LONG_COLUMNS.contains(&name) => format!("'' AS {name}"),
            name => name.to_owned(),
        };
        Vec::from_iter(columns.iter().map(column)).join(", ")
    }
}

impl Store {
    /// Refuses a folder that a later release wrote, and changes nothing.
    pub(crate) fn check(folder: &Path) -> Result<()> {
        Sqlite::check(folder)
    }

    pub(crate) async fn open(folder: &Path, clickhouse: Option<&ClickHouseSettings>) -> Result<Self> {
        Ok(match clickhouse {
            Some(settings) => Self::ClickHouse(Box::new(ClickHouse::open(settings).await?)),
            None => Self::Sqlite(Sqlite::open(folder)?),
        })
    }

    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Sqlite(_) => "sqlite",
            Self::ClickHouse(_) => "clickhouse",
        }
    }

    pub(crate) async fn groups(&self, grouping: Grouping) -> Result<Vec<Group>> {
        either!(self, database => database.groups(grouping))
    }

    /// How many groups there are on all pages. An empty text is no key.
    pub(crate) async fn count(&self, grouping: Grouping) -> Result<u64> {
        if grouping.having.is_empty() {
            return self.distinct(&grouping.calls, [grouping.key]).await.map(|[count]| count);
        }
        either!(self, database => database.count(grouping))
    }

    /// How many values each key has.
    pub(crate) async fn distinct<const N: usize>(&self, calls: &Calls, keys: [Key; N]) -> Result<[u64; N]> {
        either!(self, database => database.distinct(calls, keys))
    }

    /// A page of calls in brief, the newest first.
    pub(crate) async fn newest(&self, calls: Calls, page: Range<usize>) -> Result<Vec<Record>> {
        either!(self, database => database.newest(calls, page))
    }

    /// A trace's spans, in no order.
    pub(crate) async fn trace(&self, scope: &Scope, trace_id: &str, detail: Detail) -> Result<Vec<Record>> {
        let key = trace_key(scope.workspace().unwrap_or_default(), trace_id);
        let mut spans = self.traces(scope, &[key], None, detail).await?;
        spans.retain(|span| span.trace_id == trace_id);
        Ok(spans)
    }

    /// A trace's spans in a collector's table, if usage is read from one.
    pub(crate) async fn collected(&self, scope: &Scope, trace_id: &str) -> Result<Vec<Span<'static>>> {
        match self {
            Self::Sqlite(_) => Ok(Vec::new()),
            Self::ClickHouse(database) => database.collected(scope, trace_id).await,
        }
    }

    /// The spans of these traces. Those that did not start `near` that time may be left out.
    pub(crate) async fn traces(
        &self,
        scope: &Scope,
        keys: &[i64],
        near: Option<&Range<Time>>,
        detail: Detail,
    ) -> Result<Vec<Record>> {
        let mut spans = Vec::new();
        for keys in keys.chunks(KEYS_PER_STATEMENT) {
            spans.extend(either!(self, database => database.traces(detail, within(scope), keys, near))?);
        }
        Ok(spans)
    }

    /// These spans again, in full.
    pub(crate) async fn whole(
        &self,
        scope: &Scope,
        brief: &[&Record],
        near: &Range<Time>,
    ) -> Result<Vec<Record>> {
        let mut spans = Vec::new();
        for brief in brief.chunks(NAMES_PER_STATEMENT) {
            let one = |span: &Record| {
                Sql::new(format!("trace_key = {} AND span_id = ", span.trace_key)).value(&span.span_id)
            };
            let any = brief[1..].iter().fold(one(brief[0]), |any, span| any.then(" OR ").append(one(span)));
            let condition = within(scope).then(" AND (").append(any).then(")");
            spans.extend(either!(self, database => database.spans(Detail::Whole, condition, Some(near)))?);
        }
        Ok(spans)
    }

    /// Adds spans, and in the same step takes out the old revisions of any of them.
    pub(crate) async fn write(&self, added: Vec<Record>, replaced: Vec<Record>) -> Result<()> {
        either!(self, database => database.write(added, replaced))
    }
}

/// The condition that keeps a statement to its scope.
fn within(scope: &Scope) -> Sql {
    scope.workspace().map_or_else(|| Sql::new("true"), |name| Sql::new("workspace = ").value(name))
}
