//! Quantiles of repeated measurements.

#[derive(Default)]
pub(crate) struct Samples(Vec<f64>);

impl Samples {
    pub(crate) fn push(&mut self, sample: f64) {
        self.0.push(sample);
    }

    pub(crate) fn quantile(&self, fraction: f64) -> f64 {
        let rank = ((self.0.len() - 1) as f64 * fraction).round() as usize;
        *self.0.clone().select_nth_unstable_by(rank, f64::total_cmp).1
    }

    pub(crate) fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// The median, and then the quartiles in brackets.
    pub(crate) fn spread(&self, decimals: usize) -> String {
        let [low, median, high] = [0.25, 0.5, 0.75].map(|fraction| self.quantile(fraction));
        format!("{median:.decimals$} ({low:.decimals$} to {high:.decimals$})")
    }

    /// Each sample divided by the one that was taken in the same round.
    pub(crate) fn over(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(own, other)| own / other).collect())
    }

    /// Each sample less the one that was taken in the same round.
    pub(crate) fn less(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(own, other)| own - other).collect())
    }
}
