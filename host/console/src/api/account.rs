//! Who the caller is, keys, taps, and erasing an end user.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::input::{InPath, Input, sought};
use super::{Answer, ApiError};
use crate::access::{Caller, Operator, Scope};
use crate::keys::{self, KeyInfo, Role};
use crate::taps::{self, Tap};
use crate::{App, budgets};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(context))
        .routes(routes!(list_keys, create_key))
        .routes(routes!(revoke_key))
        .routes(routes!(list_taps))
        .routes(routes!(erase_user))
}

#[derive(Serialize, ToSchema)]
struct Context {
    /// The key's id.
    user_id: String,
    /// Always null, as is `name`: keys belong to no account.
    email: Option<String>,
    name: Option<String>,
    /// The workspace, as are `project_slug` and `project_name`.
    project_id: Option<String>,
    project_slug: Option<String>,
    project_name: Option<String>,
    is_platform_admin: bool,
}

/// The key's workspace.
#[utoipa::path(get, path = "/api/me/context", tag = "executions", responses((status = 200, body = Context)))]
async fn context(caller: Caller) -> Answer<Context> {
    let project_id = caller.scope()?.chosen().ok();
    Ok(Json(Context {
        is_platform_admin: caller.is_admin(),
        user_id: caller.key_id,
        email: None,
        name: None,
        project_slug: project_id.clone(),
        project_name: project_id.clone(),
        project_id,
    }))
}

#[derive(Serialize, ToSchema)]
struct KeyList {
    keys: Vec<KeyInfo>,
}

/// The workspace's keys or, for an admin, all keys.
#[utoipa::path(get, path = "/v1/keys", tag = "admin", responses((status = 200, body = KeyList)))]
async fn list_keys(caller: Caller, _: Scope, State(app): State<App>) -> Answer<KeyList> {
    let mut keys = app.control.read(|snapshot| keys::list(snapshot)).await?;
    keys.retain(|key| caller.is_admin() || key.role == caller.role);
    Ok(Json(KeyList { keys }))
}

#[derive(Deserialize, ToSchema)]
struct KeyWanted {
    #[serde(flatten)]
    role: Role,
    label: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct NewKey {
    id: String,
    /// It cannot be read again.
    key: String,
}

/// Makes a key. A workspace's key cannot, or revoking it would not end its access.
#[utoipa::path(post, path = "/v1/keys", tag = "admin", request_body = KeyWanted, responses((status = 200, body = NewKey)))]
async fn create_key(_: Operator, State(app): State<App>, Input(wanted): Input<KeyWanted>) -> Answer<NewKey> {
    let key = app
        .control
        .write(move |it| keys::create(it, &wanted.role, &wanted.label.unwrap_or_default()))
        .await?;
    Ok(Json(NewKey { id: keys::id(&key).to_owned(), key }))
}

/// Revokes a key.
#[utoipa::path(delete, path = "/v1/keys/{key_id}", tag = "admin", responses((status = 204)))]
async fn revoke_key(
    _: Operator,
    State(app): State<App>,
    InPath(id): InPath<String>,
) -> Result<StatusCode, ApiError> {
    let was_there = app.control.write(move |transaction| keys::revoke(transaction, &id)).await?;
    was_there.then_some(StatusCode::NO_CONTENT).ok_or_else(|| ApiError::unknown("key"))
}

#[derive(Serialize, ToSchema)]
struct Taps {
    taps: Vec<Tap>,
}

/// The taps that feed the workspace with its own keys and, for an admin, those with a gateway key.
#[utoipa::path(get, path = "/v1/taps", tag = "telemetry", responses((status = 200, body = Taps)))]
async fn list_taps(caller: Caller, State(app): State<App>) -> Answer<Taps> {
    Ok(Json(Taps { taps: taps::list(&app.control, caller.own_and_shared()?).await? }))
}

#[derive(Serialize, ToSchema)]
struct Erased {
    traces: usize,
}

/// Erases an end user's spans, scores and budgets. It takes an admin, since their spend goes too.
#[utoipa::path(delete, path = "/v1/users/{user}", tag = "admin", responses((status = 200, body = Erased)))]
async fn erase_user(
    _: Operator,
    scope: Scope,
    State(app): State<App>,
    InPath(user): InPath<String>,
) -> Answer<Erased> {
    let (workspace, user) =
        (scope.chosen()?, sought(Some(&user)).ok_or_else(|| ApiError::invalid("the user is blank"))?);
    let traces = app.store.traces_of(&scope, &user).await?;
    app.store.erase(&scope, &user, &traces).await?;
    // That may take minutes, so ingest went on, and a write may have put back a span that it was revising.
    app.writer.paused(app.store.erase(&scope, &user, &traces)).await?;
    budgets::forget(&app, workspace, user).await?;
    Ok(Json(Erased { traces: traces.len() }))
}
