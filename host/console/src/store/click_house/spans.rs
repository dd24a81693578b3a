//! Reading spans. `FINAL` would read every row in the range, so cancelled rows are taken out here.

use std::ops::Range;

use foldhash::HashSet;
use serde::de::Error as _;

use super::{ClickHouse, rows};
use crate::error::Result;
use crate::record::Record;
use crate::store::{Calls, Detail, LONG_COLUMNS, OBSERVATIONS, Sql, Table};
use crate::time::{DAY, Time};

/// With more keys than this, most granules pass the Bloom index by chance.
const FEW_KEYS: usize = 1000;

impl ClickHouse {
    pub(in crate::store) async fn traces(
        &self,
        detail: Detail,
        condition: Sql,
        keys: &[i64],
        near: Option<&Range<Time>>,
    ) -> Result<Vec<Record>> {
        let condition = condition.then(" AND trace_key IN ");
        if keys.len() <= FEW_KEYS {
            return self.spans(detail, condition.numbers(keys), near).await;
        }
        // The server takes longer to analyse a long list than to search for it, but not a text that spells one.
        let condition = condition.then(format!("(SELECT arrayJoin(CAST('{keys:?}' AS Array(Int64))))"));
        self.found(search(detail, condition, near).then(", use_skip_indexes = 0")).await
    }

    pub(in crate::store) async fn spans(
        &self,
        detail: Detail,
        condition: Sql,
        near: Option<&Range<Time>>,
    ) -> Result<Vec<Record>> {
        self.found(search(detail, condition, near)).await
    }

    async fn found(&self, search: Sql) -> Result<Vec<Record>> {
        let span = |(brief, attributes, events): (String, String, String)| {
            let (attributes, events) = (attributes.into(), events.into());
            let brief = serde_json::from_str(&brief).map_err(clickhouse::error::Error::custom)?;
            Ok(Record { attributes, events, ..brief })
        };
        Ok(without_cancelled(self.fetch(search).await?.into_iter().map(span).collect::<Result<_>>()?))
    }

    /// Reading backwards can stop early but is several times as slow, so the last day is first tried forwards.
    pub(in crate::store) async fn newest(&self, calls: Calls, page: Range<usize>) -> Result<Vec<Record>> {
        let last_day = Time(calls.during.end.0 - 1).min(Time::now()).floor(DAY);
        let of_last_day = calls.clone().since(last_day);
        let mut rows = self.at_least(page.end, &of_last_day, "optimize_read_in_order = 0").await?;
        if rows.len() < page.end && calls.during.start < last_day {
            // Buffering reads far ahead in every part, though only the newest have anything for the page.
            rows = self.at_least(page.end, &calls, "read_in_order_use_buffering = 0").await?;
        }
        Ok(rows.into_iter().take(page.end).skip(page.start).collect())
    }

    /// So many of the newest calls or more, unless there are fewer.
    async fn at_least(&self, count: usize, calls: &Calls, setting: &str) -> Result<Vec<Record>> {
        let select = Sql::new(format!("SELECT {} ", Detail::Brief.of(Record::COLUMNS)))
            .append(rows::from_where(&self.source(calls), calls, &calls.during))
            // A cancelling row comes before the row that it cancels, so the limit never parts them that way.
            .then(" ORDER BY day DESC, start_us DESC, trace_key, sign, span_id LIMIT ");
        let settings = format!("SETTINGS optimize_use_projections = 0, {setting}");
        let mut limit = 2 * count;
        loop {
            let rows: Vec<Record> = self.fetch(select.clone().then(format!("{limit} {settings}"))).await?;
            let (is_all, rows) = (rows.len() < limit, without_cancelled(rows));
            if is_all || rows.len() >= count {
                return Ok(rows);
            }
            limit *= 4;
        }
    }
}

/// A statement that finds spans by their traces, and ends in settings. It reads only a few rows, so its time goes
/// on opening columns, and `brief` is one in place of dozens.
fn search(detail: Detail, condition: Sql, near: Option<&Range<Time>>) -> Sql {
    let select = Sql::new(format!("SELECT brief, {} FROM {OBSERVATIONS} WHERE ", detail.of(&LONG_COLUMNS)));
    // No rollup can answer, and finding that out takes as long as the search.
    let settings = "SETTINGS optimize_use_projections = 0";
    select.append(condition).then(match near {
        // Every trace's key would have to be read for each batch, were the writer's search not kept to a time.
        Some(near) => format!(" AND day BETWEEN {} AND {} {settings}", near.start.0 / DAY, near.end.0 / DAY),
        // A page of traces is a granule each, for which neither a second thread nor a pool of readers pays.
        None => format!(" {settings}, max_threads = 1, local_filesystem_read_method = 'pread'"),
    })
}

fn without_cancelled(rows: Vec<Record>) -> Vec<Record> {
    let identity = |row: &Record| (row.trace_key, row.span_id.clone(), row.revision);
    let cancelled = HashSet::from_iter(rows.iter().filter(|row| row.sign < 0).map(identity));
    rows.into_iter().filter(|row| !cancelled.contains(&identity(row))).collect()
}
