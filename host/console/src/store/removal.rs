//! Erasure and retention.

use super::{OBSERVATIONS, SCORES, Sql, Store, either, table, within};
use crate::access::Scope;
use crate::error::Result;
use crate::time::Time;

/// A cluster keeps the text of each deletion in its coordinator, which takes no more than a megabyte.
const TRACES_AT_ONCE: usize = 8192;

impl Store {
    /// The keys of the traces that have a span of this end user.
    pub(crate) async fn traces_of(&self, scope: &Scope, user: &str) -> Result<Vec<i64>> {
        self.traces_where(within(scope).then(" AND end_user = ").value(user)).await
    }

    /// Erases from these traces the scores, and the spans that are this end user's or nobody's.
    pub(crate) async fn erase(&self, scope: &Scope, user: &str, traces: &[i64]) -> Result<()> {
        for keys in traces.chunks(TRACES_AT_ONCE) {
            let in_traces = within(scope).then(" AND trace_key IN ").numbers(keys);
            let theirs =
                in_traces.clone().then(" AND end_user IN ").values(&[String::new(), user.to_owned()]);
            if !self.traces_where(theirs.clone()).await?.is_empty() {
                // Scores first: if this is cut short, the spans that are left lead a second try to them.
                either!(self, database => database.delete(SCORES, in_traces))?;
                either!(self, database => database.delete(OBSERVATIONS, theirs))?;
            }
        }
        Ok(())
    }

    /// Deletes all that started before this time.
    pub(crate) async fn expire(&self, before: Time) -> Result<()> {
        for table in [SCORES, OBSERVATIONS] {
            either!(self, database => database.delete(table, Sql::new(format!("start_us < {}", before.0))))?;
        }
        Ok(())
    }

    async fn traces_where(&self, condition: Sql) -> Result<Vec<i64>> {
        table! { Traced { trace_key: i64, } }

        let select = Sql::new(format!("SELECT DISTINCT trace_key FROM {OBSERVATIONS} WHERE "));
        let rows: Vec<Traced> = either!(self, database => database.select(select.append(condition)))?;
        Ok(rows.iter().map(|row| row.trace_key).collect())
    }
}
