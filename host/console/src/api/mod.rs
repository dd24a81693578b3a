//! The HTTP API. Each handler's first argument says who may call it.

mod account;
mod admission;
mod alerts;
mod budgets;
mod csv;
mod dashboard;
mod error;
mod executions;
mod input;
mod intake;
mod openapi;
mod query;
mod scores;
mod telemetry;
mod traces;

use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use axum::routing::get;
use axum::{Json, Router, middleware};
use utoipa_axum::router::OpenApiRouter;

use crate::App;
pub(crate) use admission::Admission;
pub(crate) use error::ApiError;

/// Nothing may be loaded from elsewhere, and no text may be run.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

type Answer<T> = Result<Json<T>, ApiError>;

pub(crate) fn router(app: App) -> Router {
    let groups = [
        intake::routes,
        telemetry::routes,
        traces::routes,
        scores::routes,
        executions::routes,
        budgets::routes,
        alerts::routes,
        account::routes,
    ];
    let (router, document) =
        groups.into_iter().fold(OpenApiRouter::new(), |all, group| all.merge(group())).split_for_parts();
    let document = Json(openapi::complete(document));
    router
        .route("/openapi.json", get(async move || document.clone()))
        .route("/health", get("ok\n"))
        .method_not_allowed_fallback(async || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
        })
        .fallback(dashboard::file)
        .layer(middleware::map_response(guarded))
        .with_state(app)
}

async fn guarded(mut response: Response) -> Response {
    let headers = [
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "no-referrer"),
        ("cache-control", "no-store"),
    ];
    for (name, value) in headers {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
