//! The statements about scores.

use std::ops::Range;

use super::{SCORES, Sql, Store, Table, either, table, within};
use crate::access::Scope;
use crate::error::Result;
use crate::record::{ScoreRecord, trace_key};
use crate::time::Time;

table! {
    ScoreAverage {
        name: String,
        average: f64,
        count: i64,
    }
}

impl Store {
    /// Each takes the place of any with its id.
    pub(crate) async fn write_scores(&self, scores: Vec<ScoreRecord>) -> Result<()> {
        either!(self, database => database.write_scores(scores))
    }

    /// A page of scores, the newest first.
    pub(crate) async fn scores(
        &self,
        scope: &Scope,
        trace_id: Option<&str>,
        page: Range<usize>,
    ) -> Result<Vec<ScoreRecord>> {
        let mut select = self.select_scores(&ScoreRecord::COLUMNS.join(", "), scope);
        if let Some(trace_id) = trace_id {
            let key = trace_key(scope.workspace().unwrap_or_default(), trace_id);
            select = select.then(format!(" AND trace_key = {key} AND trace_id = ")).value(trace_id);
        }
        let select =
            select.then(format!(" ORDER BY start_us DESC, id LIMIT {} OFFSET {}", page.len(), page.start));
        either!(self, database => database.select(select))
    }

    /// By name.
    pub(crate) async fn score_averages(
        &self,
        scope: &Scope,
        during: Range<Time>,
    ) -> Result<Vec<ScoreAverage>> {
        let select =
            self.select_scores("name, avg(value) AS average, CAST(count(*) AS BIGINT) AS count", scope);
        let select =
            select.then(format!(" AND start_us >= {} AND start_us < {}", during.start.0, during.end.0));
        either!(self, database => database.select(select.then(" GROUP BY name ORDER BY name LIMIT 1000")))
    }

    fn select_scores(&self, columns: &str, scope: &Scope) -> Sql {
        let latest = if matches!(self, Self::ClickHouse(_)) { "FINAL" } else { "" };
        Sql::new(format!("SELECT {columns} FROM {SCORES} {latest} WHERE ")).append(within(scope))
    }
}
