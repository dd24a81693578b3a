//! A week of made-up traffic, which reaches the console as real traffic does: calls through the plugins
//! and the feed, and the apps' own spans and scores through the API.

mod apps;
mod formats;
mod schedule;
mod session;

use std::time::SystemTime;

use anyhow::{Result, ensure};
use bytes::Bytes;
use fastrand::Rng;
use http::header::CONTENT_TYPE;
use http::{Method, Request};
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use serde_json::{Value, json};
use spantap::{Conventions, ExportSettings, Exporter, Tap};

use crate::console::Running;
use session::Told;

pub(super) const WORKSPACE: &str = "sample";
/// Short intervals, so that a visitor's own budget or rule shows its effect.
pub(super) const CONFIG: &str = "
    content.capture = true
    console.budget_interval_seconds = 10
    console.alerts = { gateway = true, error_rate = 0.25, window_seconds = 21600, interval_seconds = 5 }";
const SEED: u64 = 4747;
const DAY_SECONDS: u32 = 24 * 60 * 60;

/// Returns the number of calls, once the console has them all.
pub(super) async fn fill(tap: &Tap, console: &Running, admin_key: &str) -> Result<usize> {
    let own_variables = |name: &str| (name == "OTEL_SERVICE_NAME").then(|| "spantap-demo".to_owned());
    let export = ExportSettings::from_variables(own_variables)?.with_feed(Some(console.feed()?.console()?));
    let exporter = Exporter::start(&Conventions::default(), export)?;
    let (tap, mut rng, mut told) = (tap.with_sink(exporter.sink()), Rng::with_seed(SEED), Told::default());

    let client = Client::builder(TokioExecutor::new()).build_http();
    let send = async |method: Method, path: &str, body: Value| {
        let request = Request::builder().method(method).uri(format!("{}{path}", console.base));
        let request = request.header("x-api-key", admin_key).header("x-workspace-id", WORKSPACE);
        let body = Full::<Bytes>::from(body.to_string());
        let response = client.request(request.header(CONTENT_TYPE, "application/json").body(body)?).await?;
        let (status, answer) = (response.status(), response.into_body().collect().await?.to_bytes());
        ensure!(status.is_success(), "{path} answered {status}: {}", String::from_utf8_lossy(&answer));
        Ok(())
    };

    for visit in schedule::week_until(SystemTime::now(), &mut rng) {
        session::play(&visit, &tap, &mut rng, &mut told)?;
    }
    exporter.shutdown();
    send(Method::POST, "/api/v1/traces", json!({"spans": told.spans})).await?;
    send(Method::POST, "/v1/scores", told.scores.into()).await?;
    for budget in budgets() {
        send(Method::PUT, "/v1/budgets", budget).await?;
    }
    for rule in rules() {
        send(Method::POST, "/v1/alerts", rule).await?;
    }
    Ok(told.calls)
}

fn budgets() -> [Value; 5] {
    let (support, orders) = (apps::SUPPORT.name, apps::ORDERS.name);
    let runaway = format!("user-{}", schedule::RUNAWAY_USER);
    [
        json!({"subject": "workspace", "period": "month", "limit_usd": 150}),
        json!({"subject": "app", "name": support, "period": "day", "limit_usd": 4}),
        json!({"subject": "app", "name": orders, "period": "month", "limit_usd": 40, "hard_stop": true}),
        json!({"subject": "user", "name": runaway, "period": "day", "limit_usd": 1, "hard_stop": true}),
        json!({"subject": "user", "name": "user-1", "period": "month", "limit_usd": 10}),
    ]
}

fn rules() -> [Value; 5] {
    [
        json!({"metric": "spend_usd", "threshold": 1, "window_seconds": 3600}),
        json!({"metric": "error_rate", "threshold": 0.1, "window_seconds": DAY_SECONDS}),
        json!({"metric": "p95_first_token_ms", "threshold": 5000, "window_seconds": DAY_SECONDS}),
        json!({"metric": "score", "score": "helpfulness", "threshold": 0.6, "window_seconds": DAY_SECONDS}),
        json!({"metric": "new_error_type", "window_seconds": 3600}),
    ]
}
