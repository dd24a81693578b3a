//! Instants, as the store and the API have them.

use std::fmt;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) const SECOND: i64 = 1_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;

/// A time in ISO 8601. With no offset it is in UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, format = DateTime)]
pub(crate) struct Time(
    /// Microseconds since 1970.
    pub(crate) i64,
);

impl Time {
    pub(crate) const FIRST: Self = Self(0);
    /// The start of 2100. Nothing may be later.
    pub(crate) const LAST: Self = Self(47_482 * DAY);

    pub(crate) fn now() -> Self {
        Self(Timestamp::now().as_microsecond())
    }

    /// The last multiple of `step` that is not later.
    pub(crate) fn floor(self, step: i64) -> Self {
        Self(self.0 - self.0.rem_euclid(step))
    }

    pub(crate) fn start_of_month(self) -> Self {
        let day_of_month = TimeZone::UTC.to_datetime(self.timestamp()).day();
        Self(self.floor(DAY).0 - i64::from(day_of_month - 1) * DAY)
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_microsecond(self.0).unwrap_or_default()
    }
}

impl TryFrom<String> for Time {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim();
        let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
        let time = text.parse::<Timestamp>().ok().or_else(in_utc);
        time.map(|time| Self(time.as_microsecond()).clamp(Self::FIRST, Self::LAST))
            .ok_or("expected a time such as 2027-01-31T09:00:00Z; in a URL, + is written %2B")
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(formatter)
    }
}

impl Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
