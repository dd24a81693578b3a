//! Who may see what. The databases have no tenancy of their own, so this file is the whole boundary:
//! no query can be built without a [`Scope`], and only a key or the console's own work can make one.

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use percent_encoding::percent_decode;
use spantap_model::feed::DEFAULT_WORKSPACE;

use crate::api::ApiError;
use crate::keys::{self, Role};
use crate::{App, Console};

/// The workspace that a query is kept to, or all of them. As an extractor: a workspace key's own, or
/// the one that an admin names in `X-Workspace-ID`.
#[derive(Debug, Clone)]
pub(crate) struct Scope(Option<String>);

/// Proof that the caller has an admin key, or is the console itself.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Operator(());

/// A caller with a key that is in force.
pub(crate) struct Caller {
    pub(crate) role: Role,
    pub(crate) key_id: String,
    /// What `X-Workspace-ID` says.
    chosen: Option<String>,
}

/// The scope of a route whose path names a project, which is a workspace.
pub(crate) struct Project(pub(crate) Scope);

impl Scope {
    pub(crate) fn of(_: Operator, workspace: String) -> Self {
        Self(Some(workspace))
    }

    pub(crate) fn everything(_: Operator) -> Self {
        Self(None)
    }

    /// `None` for all. It is empty for an admin who chose none, and no span is in that one.
    pub(crate) fn workspace(&self) -> Option<&str> {
        self.0.as_deref()
    }

    /// The workspace to write to.
    pub(crate) fn chosen(&self) -> Result<String, ApiError> {
        let chosen = self.0.clone().filter(|name| crate::record::is_name(name));
        chosen.ok_or_else(|| ApiError::new(StatusCode::BAD_REQUEST, "choose a workspace with X-Workspace-ID"))
    }
}

impl Operator {
    /// For work in the background, which only whoever holds the console can start.
    pub(crate) fn owning(_: &Console) -> Self {
        Self(())
    }

    #[cfg(test)]
    pub(crate) const OF_TESTS: Self = Self(());
}

impl Caller {
    pub(crate) fn is_admin(&self) -> bool {
        self.role == Role::Admin
    }

    /// The workspace that all it sends is in, whatever a span says.
    pub(crate) fn fixed_workspace(&self) -> Option<&str> {
        self.role.workspace().or(self.chosen.as_deref().filter(|_| self.is_admin()))
    }

    /// The workspace of a span that it sends.
    pub(crate) fn workspace_of(&self, named: impl FnOnce() -> Option<String>) -> String {
        let named = || named().map(|name| name.trim().to_owned());
        self.fixed_workspace().map(str::to_owned).or_else(named).unwrap_or_else(|| DEFAULT_WORKSPACE.into())
    }

    /// The workspaces whose taps and notices it may see. Those of the whole gateway are under an empty
    /// name, and only for an admin.
    pub(crate) fn own_and_shared(&self) -> Result<[String; 2], ApiError> {
        let own = self.scope()?.0.unwrap_or_default();
        Ok([if self.is_admin() { String::new() } else { own.clone() }, own])
    }

    pub(crate) fn scope(&self) -> Result<Scope, ApiError> {
        if self.role == Role::Gateway {
            return Err(forbidden("a gateway key only ingests"));
        }
        Ok(Scope(Some(self.fixed_workspace().unwrap_or_default().to_owned())))
    }
}

fn forbidden(detail: &str) -> ApiError {
    ApiError::new(StatusCode::FORBIDDEN, detail)
}

fn key_in(headers: &HeaderMap) -> Option<&str> {
    let value = headers.get("x-api-key").or(headers.get("authorization"))?.to_str().ok()?.trim();
    let bearer = value.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    Some(bearer.map_or(value, |(_, key)| key.trim()))
}

impl FromRequestParts<App> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(head: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let unknown = |detail| ApiError::new(StatusCode::UNAUTHORIZED, detail);
        let key = key_in(&head.headers).ok_or_else(|| unknown("send a key in X-API-Key or Authorization"))?;
        let is_own = keys::hash(key) == keys::hash(&app.own_key);
        let role = if is_own { Some(Role::Gateway) } else { app.keys.role_of(key).await? };
        let chosen = head
            .headers
            .get("x-workspace-id")
            .map(|name| percent_decode(name.as_bytes()).decode_utf8_lossy());
        Ok(Self {
            role: role.ok_or_else(|| unknown("the key is unknown, or has been revoked"))?,
            key_id: keys::id(key).to_owned(),
            chosen: chosen.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()),
        })
    }
}

impl FromRequestParts<App> for Scope {
    type Rejection = ApiError;

    async fn from_request_parts(head: &mut Parts, app: &App) -> Result<Self, ApiError> {
        Caller::from_request_parts(head, app).await?.scope()
    }
}

impl FromRequestParts<App> for Operator {
    type Rejection = ApiError;

    async fn from_request_parts(head: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let is_admin = Caller::from_request_parts(head, app).await?.is_admin();
        is_admin.then_some(Self(())).ok_or_else(|| forbidden("this needs an admin key"))
    }
}

impl FromRequestParts<App> for Project {
    type Rejection = ApiError;

    async fn from_request_parts(head: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let mut caller = Caller::from_request_parts(head, app).await?;
        let path = RawPathParams::from_request_parts(head, app).await.map_err(ApiError::invalid)?;
        let project = path.iter().find(|(name, _)| *name == "project_id").map(|(_, project)| project);
        // Dakora's client sends no header, so the path chooses for an admin who has not.
        caller.chosen = caller.chosen.or(project.map(str::to_owned));
        let scope = Some(caller.scope()?).filter(|scope| project.is_some() && scope.workspace() == project);
        scope.map(Self).ok_or_else(|| forbidden("that project is not this key's"))
    }
}
