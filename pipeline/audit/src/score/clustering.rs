//! The privacy score: k-means' clusters, matched one to one with the true states.

use crate::attacks::kmeans::{KMeans, elbow};
use crate::attacks::vectors::Vectors;
use crate::series::{Day, Series};
use crate::stats::Contingency;

pub(super) struct Clustering<'a> {
    series: &'a Series,
    days: &'a [Day],
    model: Model<'a>,
    /// For k from 1 to 8, or to the number of distinct actions if that is less.
    pub inertia: Vec<f64>,
    pub elbow: usize,
}

enum Model<'a> {
    OneSignal(KMeans),
    Several(Vectors<'a>),
}

impl<'a> Clustering<'a> {
    /// Clusters the actions of the scored steps of `days`, of which there must be some.
    pub fn new(series: &'a Series, days: &'a [Day]) -> Self {
        let rows = series.all_scored(days).map(|(row, _)| row);
        let (inertia, distinct, model) = if series.joint.is_some() {
            let vectors = Vectors::new(series.contents(), &rows.collect::<Vec<_>>());
            (vectors.inertia(), vectors.distinct, Model::Several(vectors))
        } else {
            let mut uses = vec![0; series.actions.levels.len()];
            rows.for_each(|row| uses[series.actions.level[row] as usize] += 1);
            let kmeans = KMeans::fit(&uses, series.actions.numbers().as_deref(), series.states.len());
            (kmeans.inertia().to_vec(), kmeans.distinct(), Model::OneSignal(kmeans))
        };
        Self { series, days, model, elbow: elbow(&inertia, distinct), inertia }
    }

    /// Gives a row's cluster, of `k`.
    pub fn clusters(&self, k: usize) -> Box<dyn Fn(usize) -> usize + '_> {
        match &self.model {
            Model::OneSignal(kmeans) => {
                let of_level = kmeans.clusters(k);
                Box::new(move |row| of_level[self.series.actions.level[row] as usize])
            }
            Model::Several(vectors) => Box::new(vectors.clusters(k)),
        }
    }

    /// The mean accuracy of `k` clusters in pairings of states with other days' rows.
    pub fn null_accuracy(&self, k: usize, pairings: &[Vec<(usize, usize)>]) -> Option<f64> {
        let cluster = self.clusters(k);
        let table = |pairs: &Vec<(usize, usize)>| {
            Contingency::of(
                self.series.states.len(),
                k,
                pairs.iter().map(|&(state, row)| (state, cluster(row))),
            )
        };
        super::mean(pairings.iter().map(|pairs| table(pairs).matched_accuracy()))
    }

    /// The true states against `k` clusters.
    pub fn against_truth(&self, k: usize) -> Contingency {
        let cluster = self.clusters(k);
        let pairs = self.series.all_scored(self.days).map(|(row, state)| (state, cluster(row)));
        Contingency::of(self.series.states.len(), k, pairs)
    }
}
