//! The parameters that all telemetry routes share.

use std::ops::Range;

use serde::Deserialize;
use serde::de::IgnoredAny;
use utoipa::{IntoParams, ToSchema};

use super::ApiError;
use super::csv::Format;
use super::input::{self, sought};
use crate::access::Scope;
use crate::store::{Calls, Dimension, Measure, Order, Test};
use crate::time::Time;

/// Which calls to look at. A route ignores what it has no use for.
#[derive(Deserialize, IntoParams, ToSchema)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Query {
    /// The earliest start. With none, all that is stored.
    #[serde(alias = "start")]
    pub(super) from: Option<Time>,
    /// The first start that is left out.
    #[serde(alias = "end")]
    pub(super) to: Option<Time>,
    model: Option<String>,
    provider: Option<String>,
    app: Option<String>,
    #[param(inline)]
    status: Option<Status>,
    user: Option<String>,
    session: Option<String>,
    agent: Option<String>,
    prompt: Option<String>,
    environment: Option<String>,
    error_type: Option<String>,
    /// Why the cost is not known.
    #[param(inline)]
    gap: Option<Gap>,
    /// How a plugin failed.
    fault: Option<String>,
    #[serde(alias = "groupBy")]
    #[param(inline)]
    pub(super) group_by: Option<GroupBy>,
    /// What the first groups have the most of. Cost, with estimates, by default.
    #[param(inline)]
    sort: Option<Sort>,
    /// The step of a time series. By default, one that gives up to 200 points.
    #[param(value_type = Option<u32>, minimum = 1)]
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub(super) step_seconds: Option<std::num::NonZeroU32>,
    #[param(minimum = 1, maximum = 10000)]
    limit: Option<u32>,
    #[param(maximum = 1000000)]
    offset: Option<u32>,
    #[param(inline)]
    pub(super) format: Option<Format>,
    /// Relay's panel sends this. The key and `X-Workspace-ID` alone choose the workspace.
    #[serde(default, rename = "teamId", alias = "team_id")]
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    _team: IgnoredAny,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    #[serde(alias = "ok")]
    Success,
    Error,
    Cancelled,
    Unknown,
}

/// In the order of [`Status`].
pub(super) const STATUSES: [&str; 4] = ["success", "error", "cancelled", "unknown"];

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Gap {
    Estimated,
    Missing,
    Unpriced,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum GroupBy {
    #[serde(alias = "workspace")]
    Team,
    App,
    Model,
    Provider,
    #[serde(alias = "end_user")]
    User,
    Session,
    Agent,
    Prompt,
    Environment,
    Status,
    ErrorType,
    Gap,
    Fault,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Sort {
    Cost,
    Requests,
    Tokens,
    Errors,
    Recent,
}

impl From<GroupBy> for Dimension {
    fn from(by: GroupBy) -> Self {
        match by {
            GroupBy::Team => Self::Workspace,
            GroupBy::App => Self::App,
            GroupBy::Model => Self::Model,
            GroupBy::Provider => Self::Provider,
            GroupBy::User => Self::User,
            GroupBy::Session => Self::Session,
            GroupBy::Agent => Self::Agent,
            GroupBy::Prompt => Self::Prompt,
            GroupBy::Environment => Self::Environment,
            GroupBy::Status => Self::Status,
            GroupBy::ErrorType => Self::ErrorType,
            GroupBy::Gap => Self::Gap,
            GroupBy::Fault => Self::Fault,
        }
    }
}

pub(super) fn during(start: Option<Time>, end: Option<Time>) -> Result<Range<Time>, ApiError> {
    let (start, end) = (start.unwrap_or(Time::FIRST), end.unwrap_or(Time::LAST));
    if end < start { Err(ApiError::malformed("the range ends before it starts")) } else { Ok(start..end) }
}

impl Query {
    pub(super) fn calls(&self, scope: &Scope) -> Result<Calls, ApiError> {
        let filters = [
            (Dimension::Model, sought(self.model.as_ref())),
            (
                Dimension::Provider,
                sought(self.provider.as_ref()).map(|name| crate::ingest::provider(&name).into()),
            ),
            (Dimension::App, sought(self.app.as_ref())),
            (Dimension::Status, self.status.map(|status| STATUSES[status as usize].into())),
            (Dimension::User, sought(self.user.as_ref())),
            (Dimension::Session, sought(self.session.as_ref())),
            (Dimension::Agent, sought(self.agent.as_ref())),
            (Dimension::Prompt, sought(self.prompt.as_ref())),
            (Dimension::Environment, sought(self.environment.as_ref())),
            (Dimension::ErrorType, sought(self.error_type.as_ref())),
            (Dimension::Gap, self.gap.map(|gap| ["estimated", "missing", "unpriced"][gap as usize].into())),
            (Dimension::Fault, sought(self.fault.as_ref())),
        ];
        let all = Calls::new(scope, during(self.from, self.to)?);
        Ok(filters
            .into_iter()
            .fold(all, |calls, (dimension, value)| calls.whose(dimension, value.map(Test::Is))))
    }

    pub(super) fn page(&self, default_limit: u32) -> Result<Range<usize>, ApiError> {
        input::page(self.limit.unwrap_or(default_limit), self.offset.unwrap_or_default())
    }

    pub(super) fn order(&self) -> Order {
        match self.sort.unwrap_or(Sort::Cost) {
            Sort::Cost => Order::Most(Measure::Spend),
            Sort::Requests => Order::Most(Measure::Requests),
            Sort::Tokens => Order::Most(Measure::Tokens),
            Sort::Errors => Order::Most(Measure::Errors),
            Sort::Recent => Order::Newest,
        }
    }
}
