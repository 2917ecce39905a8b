//! Intervals for an advantage, by resampling whole days.

use ndarray::{Array1, Array2, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use statrs::statistics::{Data, OrderStatistics};

use crate::series::Day;

const RESAMPLES: usize = 400;

/// Longer series are resampled in groups of days, which bounds the work and suits slow drifts.
const MAX_GROUPS: usize = 48;

/// With fewer days than this on which there is anything to gain, no interval is given.
const MIN_GROUPS: usize = 4;

/// The share of the clock's mistakes that an attacker avoids: (attack − clock) / (1 − clock).
///
/// It is never below 0, since an eavesdropper is free to ignore the actions.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Advantage {
    /// The estimate.
    pub value: f64,
    /// The ends of its 95% interval, if the data allow one.
    pub interval: Option<[f64; 2]>,
}

pub(crate) struct Bootstrap {
    /// How many days of one fold form a group.
    stride: usize,
    /// For each resample, how often it holds each group. Empty if there are to be no intervals.
    weights: Array2<f64>,
}

impl Bootstrap {
    pub fn new(days: usize, with_intervals: bool) -> Self {
        let stride = days.div_ceil(MAX_GROUPS).max(1);
        let groups = 2 * days.div_ceil(2 * stride);
        let mut weights = Array2::zeros((if with_intervals { RESAMPLES } else { 0 }, groups));
        let mut random = ChaCha8Rng::seed_from_u64(0);
        for mut resample in weights.rows_mut() {
            (0..groups).for_each(|_| resample[random.random_range(0..groups)] += 1.0);
        }
        Self { stride, weights }
    }

    pub fn groups(&self) -> usize {
        self.weights.ncols()
    }

    /// Each day with its group, whose parity is the day's fold.
    pub fn grouped<'a>(&self, days: &'a [Day]) -> impl Iterator<Item = (usize, &'a Day)> + Clone + use<'a> {
        let stride = self.stride;
        days.iter().enumerate().map(move |(index, day)| (index / (2 * stride) * 2 + day.fold, day))
    }

    /// From each group's wrong predictions. `support` is how many groups bear on the question.
    pub fn of_errors(&self, attack: &Array1<f64>, clock: &Array1<f64>, support: usize) -> Advantage {
        advantage([attack, clock].map(|errors| (errors.sum(), self.weights.dot(errors))), support)
    }

    /// From the misordered pairs between each two groups.
    pub fn of_pairs(&self, attack: &Array2<f64>, clock: &Array2<f64>, support: usize) -> Advantage {
        let resampled = |pairs: &Array2<f64>| (self.weights.dot(pairs) * &self.weights).sum_axis(Axis(1));
        advantage([attack, clock].map(|pairs| (pairs.sum(), resampled(pairs))), support)
    }
}

/// From the attacker's errors and the clock's: in all, and in each resample.
fn advantage([attack, clock]: [(f64, Array1<f64>); 2], support: usize) -> Advantage {
    let avoided = |attack: f64, clock: f64| (clock > 0.0).then(|| (1.0 - attack / clock).max(0.0));
    let value = avoided(attack.0, clock.0).unwrap_or(0.0);
    let interval = (support >= MIN_GROUPS && !clock.1.is_empty()).then(|| {
        let resampled: Vec<f64> =
            attack.1.iter().zip(&clock.1).filter_map(|(&a, &c)| avoided(a, c)).collect();
        let (mut resampled, tail) = (Data::new(resampled), tail(support));
        // `min` and `max` pass over the NaN that no resamples give, where the clock is never wrong.
        [resampled.quantile(tail).min(value), resampled.quantile(1.0 - tail).max(value)]
    });
    Advantage { value, interval }
}

/// Plain percentiles are too narrow for few days. This is Hesterberg's expanded tail for 95%.
fn tail(groups: usize) -> f64 {
    let groups = groups as f64;
    let student = StudentsT::new(0.0, 1.0, groups - 1.0).expect("there are several groups");
    Normal::standard().cdf((groups / (groups - 1.0)).sqrt() * student.inverse_cdf(0.025))
}
