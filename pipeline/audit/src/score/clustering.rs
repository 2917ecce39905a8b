//! The privacy score: k-means' clusters, matched one to one with the true states.

use crate::attacks::kmeans::KMeans;
use crate::series::{Day, Series};
use crate::stats::Contingency;

pub(super) struct Clustering<'a> {
    series: &'a Series,
    days: &'a [Day],
    pub kmeans: KMeans,
}

impl<'a> Clustering<'a> {
    /// Clusters the actions of the scored steps of `days`, of which there must be some.
    pub fn new(series: &'a Series, days: &'a [Day]) -> Self {
        let mut uses = vec![0; series.actions.levels.len()];
        series.all_scored(days).for_each(|(row, _)| uses[series.actions.level[row] as usize] += 1);
        Self {
            series,
            days,
            kmeans: KMeans::fit(&uses, series.actions.numbers().as_deref(), series.states.len()),
        }
    }

    /// The true states against `k` clusters.
    pub fn against_truth(&self, k: usize) -> Contingency {
        let (series, clusters) = (self.series, self.kmeans.clusters(k));
        let pairs = series
            .all_scored(self.days)
            .map(|(row, state)| (state, clusters[series.actions.level[row] as usize]));
        Contingency::of(series.states.len(), k, pairs)
    }
}
