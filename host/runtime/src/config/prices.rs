//! The `[prices]` table.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use spantap_model::{ModelPrice, Prices};
use toml::Spanned;

use super::Host;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct PriceTable {
    enabled: Option<bool>,
    pub(super) file: Option<Spanned<PathBuf>>,
    models: Vec<ModelPrice>,
    discounts: BTreeMap<String, Discount>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "f64")]
struct Discount(f64);

impl TryFrom<f64> for Discount {
    type Error = &'static str;

    fn try_from(share: f64) -> Result<Self, Self::Error> {
        (0.0..=1.0)
            .contains(&share)
            .then_some(Self(share))
            .ok_or("expected a share from 0 to 1, such as 0.15 for 15% off")
    }
}

impl PriceTable {
    /// The error is what is wrong with the file, whose path is relative to `dir`.
    pub(super) fn load(self, dir: &Path) -> Result<Option<Prices>, String> {
        let mut prices = Prices::default();
        prices.models = self.models;
        prices.discounts = self
            .discounts
            .into_iter()
            .map(|(provider, discount)| (provider.to_ascii_lowercase(), discount.0))
            .collect();
        if let Some(file) = self.file {
            let file = dir.join(file.into_inner());
            let json =
                std::fs::read(&file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
            prices
                .set_list(&json)
                .map_err(|error| format!("{} is no price list: {error}", file.display()))?;
        }
        Ok(self.enabled.unwrap_or(true).then_some(prices))
    }
}

/// The key and the name of the first vendor that has no prices, and so would silently change none.
pub(super) fn unknown_vendor<'a>(prices: &'a Prices, hosts: &'a [Host]) -> Option<(String, &'a str)> {
    let is_of_a_host = |name: &&String| hosts.iter().any(|host| host.provider.eq_ignore_ascii_case(name));
    let discounted = prices.discounts.keys().filter(|name| !is_of_a_host(name));
    let of_hosts = hosts
        .iter()
        .enumerate()
        .filter_map(|(index, host)| Some((format!("hosts[{index}].vendor"), host.vendor.as_deref()?)));
    of_hosts
        .chain(discounted.map(|name| ("prices.discounts".to_owned(), name.as_str())))
        .find(|(_, name)| !prices.has_vendor(&name.to_ascii_lowercase()))
}
