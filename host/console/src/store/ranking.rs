//! Quick ways to one page of a grouping that may have millions of groups.

use super::{Dimension, Group, Grouping, Key, NAMES_PER_STATEMENT, Order, Store, Test};
use crate::error::Result;
use crate::time::{DAY, HOUR, Time};

impl Store {
    /// The same as [`Store::groups`], but the groups are ranked by what decides, and only the leaders get
    /// their other sums.
    pub(crate) async fn ranked(&self, grouping: Grouping) -> Result<Vec<Group>> {
        if let Self::ClickHouse(database) = self
            && let Some(groups) = database.ranked_by_hash(&grouping).await?
        {
            return Ok(groups);
        }
        match grouping.key {
            Key::Text(of @ (Dimension::User | Dimension::Session))
                if grouping.having.is_empty() && grouping.page.len() <= NAMES_PER_STATEMENT =>
            {
                self.ranked_by_name(grouping, of).await
            }
            _ => self.newest_first(grouping).await,
        }
    }

    async fn ranked_by_name(&self, grouping: Grouping, of: Dimension) -> Result<Vec<Group>> {
        let leaders = self.newest_first(grouping.only_ranked()).await?;
        if leaders.is_empty() {
            return Ok(leaders);
        }
        let (page, names) = (0..leaders.len(), leaders.into_iter().map(|group| group.text).collect());
        let calls = grouping.calls.whose(of, Test::IsOneOf(names));
        self.groups(Grouping { calls, page, ..grouping }).await
    }

    /// If only time decides and nothing is added up, the newest calls may be enough to fill the page.
    async fn newest_first(&self, grouping: Grouping) -> Result<Vec<Group>> {
        if grouping.order == Order::Newest && grouping.measures.is_empty() {
            let Some(newest) = self.newest(grouping.calls.clone(), 0..1).await?.pop() else {
                return Ok(Vec::new());
            };
            for window in [HOUR, DAY] {
                let calls = grouping.calls.clone().since(Time(newest.start_us - window));
                let groups = self.groups(Grouping { calls, ..grouping.clone() }).await?;
                if groups.len() == grouping.page.len() {
                    return Ok(groups);
                }
            }
        }
        self.groups(grouping).await
    }
}
