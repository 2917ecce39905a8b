//! k-means on several signals at once.
//!
//! Numbers are in standard deviations, so that no unit outweighs another. Names and silence are one-hot.

use linfa::prelude::*;
use linfa_clustering::KMeans;
use ndarray::{Array2, ArrayView1};

use super::kmeans::ELBOW_CLUSTERS;
use crate::log::Act;
use crate::series::{ActionSeries, spread_over};

/// The centres are fitted to about this many rows.
const SAMPLE: usize = 400;

/// A signal's commonest names have a dimension each, and the others share the last.
const NAMES: usize = 8;

/// Two names then lie two units apart, as the two values of an even switch do.
const NAME_LENGTH: f32 = std::f32::consts::SQRT_2;

pub(crate) struct Vectors<'a> {
    /// Each signal, with each of its levels' dimension and coordinate.
    signals: Vec<(&'a ActionSeries, Vec<(usize, f32)>)>,
    sample: Array2<f32>,
    /// How many points of the sample differ.
    pub distinct: usize,
}

impl<'a> Vectors<'a> {
    pub fn new(signals: impl Iterator<Item = &'a ActionSeries>, rows: &[usize]) -> Self {
        let rows = Vec::from_iter(spread_over(rows, SAMPLE).copied());
        let mut dimensions = 0;
        let place = |actions: &'a ActionSeries| {
            let places = places(actions, dimensions);
            dimensions = places.iter().map(|place| place.0 + 1).max().unwrap_or(dimensions);
            (actions, places)
        };
        let signals: Vec<_> = signals.map(place).collect();
        let mut vectors = Self { signals, sample: Array2::zeros((rows.len(), dimensions)), distinct: 0 };
        let mut points = std::collections::BTreeSet::new();
        for (point, &row) in rows.iter().enumerate() {
            let coordinates: Vec<_> = vectors.coordinates(row).collect();
            coordinates.iter().for_each(|&(dimension, value)| vectors.sample[(point, dimension)] = value);
            points.insert(
                vectors.sample.row(point).iter().map(|value| (value * 1e3) as i32).collect::<Vec<_>>(),
            );
        }
        Self { distinct: points.len(), ..vectors }
    }

    pub fn inertia(&self) -> Vec<f64> {
        let ks = 1..=self.distinct.min(ELBOW_CLUSTERS);
        ks.map(|k| self.fit(k).map_or(0.0, |(_, inertia)| inertia.into())).collect()
    }

    /// Gives a row's cluster, of `k` at most.
    pub fn clusters(&self, k: usize) -> impl Fn(usize) -> usize {
        let centres = self.fit(k.min(self.distinct)).map(|(centres, _)| centres).unwrap_or_default();
        let squares: Vec<f32> = centres.rows().into_iter().map(|centre| centre.dot(&centre)).collect();
        move |row| {
            // The squared distance, less the point's own square, which is the same for every centre.
            let distance = |(centre, square): (ArrayView1<f32>, &f32)| {
                square
                    - 2.0
                        * self
                            .coordinates(row)
                            .map(|(dimension, value)| centre[dimension] * value)
                            .sum::<f32>()
            };
            let distances = centres.rows().into_iter().zip(&squares).map(distance);
            distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(cluster, _)| cluster)
        }
    }

    fn fit(&self, k: usize) -> Option<(Array2<f32>, f32)> {
        let params = KMeans::params(k).n_runs(3).max_n_iterations(20).tolerance(0.01);
        let model = params.fit(&DatasetBase::from(self.sample.view())).ok()?;
        Some((model.centroids().clone(), model.inertia()))
    }

    fn coordinates(&self, row: usize) -> impl Iterator<Item = (usize, f32)> {
        self.signals.iter().map(move |(actions, places)| places[actions.level[row] as usize])
    }
}

/// Each level's dimension, from `first` on, and its coordinate there.
fn places(actions: &ActionSeries, first: usize) -> Vec<(usize, f32)> {
    let number = |level: &Act| if let Act::Number(number) = *level { Some(number) } else { None };
    let numbers: Vec<f64> = actions.levels.iter().map_while(number).collect();
    // Within ±1, squares cannot overflow.
    let scale = numbers.iter().fold(f64::MIN_POSITIVE, |most, number| most.max(number.abs()));
    let values = || actions.level.iter().filter_map(|&level| Some(numbers.get(level as usize)? / scale));
    let count = values().count().max(1) as f64;
    let mean = values().sum::<f64>() / count;
    let spread = (values().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt().max(1e-12);
    let names =
        (0..actions.levels.len() - numbers.len()).map(|name| (first + 1 + name.min(NAMES), NAME_LENGTH));
    numbers.iter().map(|number| (first, ((number / scale - mean) / spread) as f32)).chain(names).collect()
}
