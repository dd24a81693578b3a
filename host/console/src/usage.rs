//! The questions about usage, each as one or a few groupings.

use std::ops::Range;

use serde::Serialize;
use utoipa::ToSchema;

use crate::error::Result;
use crate::record::{to_millis, to_usd};
use crate::store::{Calls, Dimension, Group, Grouping, Key, Measure, Order, Store};
use crate::time::{HOUR, Time};

const MEASURES: [Measure; 19] = {
    use Measure::*;
    [
        Requests,
        Errors,
        InputTokens,
        OutputTokens,
        Metered,
        CacheReadTokens,
        CacheWriteTokens,
        ReasoningTokens,
        Cost,
        Spend,
        Priced,
        Unpriced,
        Estimated,
        Missing,
        Faults,
        CacheKnown,
        CacheHits,
        Timed,
        Duration,
    ]
};

/// Sums over some calls. What is unknown is null, and never zero.
#[derive(Debug, Default, Serialize, ToSchema)]
pub(crate) struct Totals {
    pub(crate) requests: i64,
    pub(crate) errors: i64,
    pub(crate) error_rate: Option<f64>,
    /// With cache reads and writes.
    pub(crate) input_tokens: Option<i64>,
    /// With reasoning.
    pub(crate) output_tokens: Option<i64>,
    pub(crate) total_tokens: Option<i64>,
    pub(crate) cache_read_tokens: Option<i64>,
    pub(crate) cache_write_tokens: Option<i64>,
    pub(crate) reasoning_tokens: Option<i64>,
    /// Of the calls that have a cost. It is null if none has, though some cost something.
    pub(crate) cost_usd: Option<f64>,
    /// Of the calls that have only an estimate. It is not part of `cost_usd`.
    pub(crate) estimated_cost_usd: f64,
    /// Over the calls that have a cost.
    pub(crate) mean_cost_usd: Option<f64>,
    pub(crate) mean_latency_ms: Option<f64>,
    /// Of the gateway's own cache, over the calls that say.
    pub(crate) cache_hit_rate: Option<f64>,
    /// The share of input tokens that came from the provider's cache.
    pub(crate) prompt_cache_share: Option<f64>,
    /// Calls with usage, but no price.
    pub(crate) unpriced: i64,
    /// Calls whose usage was lost, and is estimated.
    pub(crate) estimated: i64,
    /// Calls whose usage was lost, with no estimate.
    pub(crate) missing: i64,
    /// Calls on which a plugin failed.
    pub(crate) faults: i64,
}

impl Totals {
    /// The cost with the estimates.
    pub(crate) fn spend_usd(&self) -> f64 {
        to_usd(crate::record::to_nanos(self.cost_usd.unwrap_or_default() + self.estimated_cost_usd))
    }

    fn of(group: Option<&Group>) -> Self {
        use Measure::*;
        let sums = || MEASURES.iter().zip(group.into_iter().flat_map(|group| &group.sums));
        let sum = |measure| sums().find(|(known, _)| **known == measure).map_or(0, |(_, sum)| *sum);
        let ratio = |part, whole| (sum(whole) > 0).then(|| sum(part) as f64 / sum(whole) as f64);
        let (lost, all_tokens) =
            (sum(Missing) + sum(Estimated), sum(InputTokens).saturating_add(sum(OutputTokens)));
        // Calls that only failed used none.
        let has_tokens = sum(Metered) > 0 || (lost == 0 && sum(Requests) == sum(Errors));
        let tokens = |count| has_tokens.then_some(count);
        Self {
            requests: sum(Requests),
            errors: sum(Errors),
            error_rate: ratio(Errors, Requests),
            input_tokens: tokens(sum(InputTokens)),
            output_tokens: tokens(sum(OutputTokens)),
            total_tokens: tokens(all_tokens),
            cache_read_tokens: tokens(sum(CacheReadTokens)),
            cache_write_tokens: tokens(sum(CacheWriteTokens)),
            reasoning_tokens: tokens(sum(ReasoningTokens)),
            cost_usd: (sum(Priced) > 0 || lost + sum(Unpriced) == 0).then(|| to_usd(sum(Cost))),
            estimated_cost_usd: to_usd(sum(Spend) - sum(Cost)),
            mean_cost_usd: ratio(Cost, Priced).map(|nanos| nanos * to_usd(1)),
            mean_latency_ms: ratio(Duration, Timed).map(|micros| to_millis(micros.round() as i64)),
            cache_hit_rate: ratio(CacheHits, CacheKnown),
            prompt_cache_share: ratio(CacheReadTokens, InputTokens),
            unpriced: sum(Unpriced),
            estimated: sum(Estimated),
            missing: sum(Missing),
            faults: sum(Faults),
        }
    }
}

/// The calls that have one value of a dimension.
#[derive(Debug, Default, Serialize, ToSchema)]
pub(crate) struct Share {
    /// Null for the calls that have none.
    pub(crate) key: Option<String>,
    last_seen: Option<Time>,
    #[serde(flatten)]
    totals: Totals,
}

/// The calls that started in one step of time.
#[derive(Debug, Default, Serialize, ToSchema)]
pub(crate) struct Point {
    time: Option<Time>,
    #[serde(flatten)]
    totals: Totals,
}

pub(crate) async fn totals(store: &Store, calls: &Calls) -> Result<Totals> {
    Ok(Totals::of(store.groups(Grouping::new(calls, Key::Nothing, &MEASURES)).await?.first()))
}

/// The values of a dimension, the most used first.
pub(crate) async fn values(store: &Store, calls: &Calls, of: Dimension, most: usize) -> Result<Vec<String>> {
    let grouping = Grouping::new(calls, Key::Text(of), &[]).ranked(Order::Most(Measure::Requests), 0..most);
    let groups = store.groups(grouping).await?;
    Ok(groups.into_iter().map(|group| group.text).filter(|text| !text.is_empty()).collect())
}

pub(crate) async fn shares(
    store: &Store,
    calls: &Calls,
    of: Dimension,
    order: Order,
    page: Range<usize>,
) -> Result<Vec<Share>> {
    let share = |group: &Group| Share {
        key: crate::record::known(&group.text),
        last_seen: Some(Time(group.last_us)),
        totals: Totals::of(Some(group)),
    };
    let grouping = Grouping::new(calls, Key::Text(of), &MEASURES).ranked(order, page);
    Ok(store.ranked(grouping).await?.iter().map(share).collect())
}

/// From the first call to the last.
pub(crate) async fn extent(store: &Store, calls: &Calls) -> Result<Option<Range<Time>>> {
    let hours = store.groups(Grouping::new(calls, Key::Period(HOUR), &[])).await?;
    let ends = hours.first().zip(hours.last());
    Ok(ends.map(|(first, last)| Time(first.number * HOUR)..Time(last.last_us + 1)))
}

/// A point for each step that `shown` touches, with or without calls.
pub(crate) async fn series(
    store: &Store,
    calls: &Calls,
    shown: Range<Time>,
    step: i64,
) -> Result<Vec<Point>> {
    let groups = store.groups(Grouping::new(calls, Key::Period(step), &MEASURES)).await?;
    let point = |number| {
        let found = groups.binary_search_by_key(&number, |group| group.number).ok();
        Point { time: Some(Time(number * step)), totals: Totals::of(found.map(|found| &groups[found])) }
    };
    Ok((shown.start.0 / step..=(shown.end.0 - 1).div_euclid(step)).map(point).collect())
}
