//! The store for scale.
//!
//! Rows are never changed. A span is revised by a row that cancels the old one and a row that replaces it,
//! which the engine later merges; until then, sums are taken times `sign`.

mod collector;
mod columns;
mod distinct;
mod durations;
mod grouping;
mod leaders;
mod native;
mod projections;
mod rows;
mod schema;
mod spans;

use std::time::Duration;

use clickhouse::{Client, RowOwned, RowRead};
use hyper_util::rt::TokioExecutor;
use percent_encoding::percent_decode_str;
use spantap_export::{Versions, http_connector};
use spantap_model::console::ClickHouse as Settings;
use url::Url;

use super::{Calls, Group, Grouping, Key, OBSERVATIONS, SCORES, Sql, Table};
use crate::error::{Error, Result};
use crate::record::{Record, ScoreRecord};
use distinct::Sketch;
pub(crate) use native::Native;
use rows::Source;

const TIMEOUT: Duration = Duration::from_secs(60);
/// Less than the server's own, so that no request is sent on a connection that it is closing.
const KEEP_ALIVE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct ClickHouse {
    client: Client,
    /// The clause for statements that change a table, or nothing.
    on_cluster: String,
    /// The quoted name of the table that usage is read from, if that is not ours.
    collectors_table: Option<String>,
}

impl ClickHouse {
    pub(super) async fn open(settings: &Settings) -> Result<Self> {
        let invalid = |problem: String| Error::setting("clickhouse.url", problem);
        let url = settings.url.reveal().map_err(|error| invalid(error.to_string()))?;
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| invalid("expected a URL that starts with http:// or https://".into()))?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();

        let connector = http_connector(Versions::Http1).map_err(|error| invalid(error.to_string()))?;
        let mut http = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
        let mut client = Client::with_http_client(http.pool_idle_timeout(KEEP_ALIVE).build(connector))
            .with_url(url.origin().ascii_serialization())
            .with_setting("async_insert", "0")
            // No row cancels another of the same insert, so there is nothing to merge in one.
            .with_setting("optimize_on_insert", "0")
            // Each index is for finding a few rows. Used late, it would not save opening every part's columns.
            .with_setting("use_skip_indexes_on_data_read", "0")
            // The column `brief` must have numbers as numbers, whatever the user's profile says.
            .with_setting("output_format_json_quote_64bit_integers", "0")
            // The longest names that a statement may list, with their hashes, pass the default.
            .with_setting("max_query_size", "1048576");
        if !url.username().is_empty() {
            client = client.with_user(decoded(url.username()));
        }
        if let Some(password) = url.password() {
            client = client.with_password(decoded(password));
        }
        let store = Self {
            client,
            on_cluster: settings.cluster.iter().map(|name| format!("ON CLUSTER {}", quoted(name))).collect(),
            collectors_table: (settings.otel_traces.as_ref())
                .map(|name| Vec::from_iter(name.split('.').map(quoted)).join(".")),
        };
        let database = Some(url.path().trim_matches('/')).filter(|name| !name.is_empty());
        let store = store.enter(&decoded(database.unwrap_or("default"))).await?;
        store.migrate(settings).await?;
        store.check_collectors_table().await?;
        Ok(store)
    }

    pub(super) async fn select<T: Table>(&self, sql: Sql) -> Result<Vec<T>> {
        self.fetch(sql).await
    }

    pub(super) async fn groups(&self, grouping: Grouping) -> Result<Vec<Group>> {
        self.fetch(grouping::groups(&self.source(&grouping.calls), &grouping, None)).await
    }

    /// Ranks hashes by the one sum that decides, and then adds up all the sums of the leaders alone.
    pub(super) async fn ranked_by_hash(&self, grouping: &Grouping) -> Result<Option<Vec<Group>>> {
        let source = self.source(&grouping.calls);
        let Some(ranking) = leaders::select(&source, grouping) else { return Ok(None) };
        let leaders: Vec<i64> = self.fetch(ranking).await?;
        match leaders.len() {
            0 => Ok(Some(Vec::new())),
            1..=leaders::MOST => {
                self.fetch(grouping::groups(&source, grouping, Some(&leaders))).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    /// An exact count has to hold every key, so a large one is an estimate.
    pub(super) async fn distinct<const N: usize>(&self, calls: &Calls, keys: [Key; N]) -> Result<[u64; N]> {
        let sketches = keys.map(Sketch::new);
        let rows = self.fetch(distinct::estimates(&self.source(calls), calls, &sketches)).await?;
        let (estimates, cancelled): (Vec<u64>, u64) = rows.into_iter().next().unwrap_or_default();
        let mut counts = [0; N];
        for ((count, sketch), estimate) in counts.iter_mut().zip(sketches).zip(estimates) {
            *count = if sketch.stands(estimate, cancelled) {
                estimate
            } else {
                self.count(Grouping::new(calls, sketch.of, &[])).await?
            };
        }
        Ok(counts)
    }

    pub(super) async fn count(&self, grouping: Grouping) -> Result<u64> {
        let count = grouping::count(&self.source(&grouping.calls), &grouping);
        Ok(self.fetch::<u64>(count).await?.into_iter().sum())
    }

    pub(super) async fn write(&self, mut added: Vec<Record>, replaced: Vec<Record>) -> Result<()> {
        added.extend(replaced.into_iter().map(|old| Record { sign: -1, ..old }));
        in_time(native::insert(&self.client, OBSERVATIONS, &added)).await
    }

    pub(super) async fn write_scores(&self, scores: Vec<ScoreRecord>) -> Result<()> {
        in_time(native::insert(&self.client, SCORES, &scores)).await
    }

    /// A mutation, unlike a lightweight delete, also rewrites the files and their rollups.
    pub(super) async fn delete(&self, table: &'static str, condition: Sql) -> Result<()> {
        let delete = Sql::new(format!("ALTER TABLE {table} {} DELETE WHERE ", self.on_cluster));
        self.execute(delete.append(condition).then(" SETTINGS mutations_sync = 2")).await
    }

    fn source(&self, calls: &Calls) -> Source {
        match &self.collectors_table {
            Some(table) if !calls.is_own => Source::View(collector::view(table, &calls.during)),
            _ => Source::Own,
        }
    }

    async fn fetch<T: RowOwned + RowRead>(&self, sql: Sql) -> Result<Vec<T>> {
        in_time(self.query(&sql).fetch_all()).await
    }

    async fn execute(&self, sql: Sql) -> Result<()> {
        Ok(self.query(&sql).execute().await?)
    }

    fn query(&self, sql: &Sql) -> clickhouse::query::Query {
        sql.parameters.iter().fold(self.client.query(&sql.text), |query, parameter| query.bind(parameter))
    }
}

async fn in_time<T>(work: impl Future<Output = clickhouse::error::Result<T>>) -> Result<T> {
    Ok(tokio::time::timeout(TIMEOUT, work).await.unwrap_or(Err(clickhouse::error::Error::TimedOut))?)
}

fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('\\', "\\\\").replace('`', "\\`"))
}
