//! Confidence intervals for an advantage, by the delete-a-group jackknife (Quenouille, 1956; Tukey, 1958). Whole
//! days are left out in turn, and the statistic is the ratio of the attacker's errors to the clock's.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{LEVEL, TEST_LEVEL};

/// Longer series are left out in groups of days, which bounds the work and suits slow drifts.
const MAX_GROUPS: usize = 48;

/// With fewer days than this on which there is anything to gain, no interval is given.
pub(crate) const MIN_GROUPS: usize = 4;

/// The share of the clock's mistakes that an attacker avoids: (attack − clock) / (1 − clock).
///
/// It is never below 0, since an eavesdropper is free to ignore the actions.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Advantage {
    /// The estimate.
    pub value: f64,
    /// The ends of its 95% interval, if the data allow one.
    pub interval: Option<[f64; 2]>,
    /// The days, or groups of days, that it rests on. It is 0 in scores of format 1.
    #[serde(default)]
    pub days: usize,
    /// The test's p-value. Scores of 0.2.0 and earlier have none here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub p_value: Option<f64>,
}

impl Advantage {
    /// Whether the test has found a leak.
    pub(crate) fn is_found(&self) -> bool {
        self.p_value.is_some_and(|p| p <= TEST_LEVEL)
    }

    /// The lower confidence bound at the one-sided `level`, in place of the usual 2.5%.
    pub(crate) fn low_at(&self, level: f64) -> Option<f64> {
        let [low, _] = self.interval?;
        if self.p_value > Some(level * TEST_LEVEL / LEVEL) {
            return Some(0.0);
        } else if low == 0.0 || low >= self.value {
            return Some(low);
        }
        let days = self.days.max(MIN_GROUPS);
        Some((self.value - (self.value - low) * student(days, level) / student(days, LEVEL)).max(0.0))
    }
}

/// The units that are left out: days, or runs of days.
#[derive(Clone, Copy)]
pub(crate) struct Groups {
    stride: usize,
    pub count: usize,
}

impl Groups {
    pub fn new(days: usize) -> Self {
        let stride = days.div_ceil(MAX_GROUPS).max(1);
        Self { stride, count: days.div_ceil(stride) }
    }

    pub fn of(&self, day: usize) -> usize {
        day / self.stride
    }
}

/// Wrong guesses, or misordered pairs.
#[derive(Clone)]
pub(crate) struct Errors {
    pub total: f64,
    /// The guesses or pairs that there were.
    pub trials: f64,
    /// How many of the errors each group has a part in.
    pub by_group: Vec<f64>,
}

/// One side's errors over another's.
#[derive(Clone, Copy)]
pub(crate) struct Ratio {
    value: f64,
    /// The standard error of its log.
    error: f64,
}

impl Errors {
    /// The accuracy, or the area under the ROC curve.
    pub fn share_right(&self) -> Option<f64> {
        (self.trials > 0.0).then(|| 1.0 - self.total / self.trials)
    }

    pub fn over(&self, baseline: &Self) -> Ratio {
        // Where the baseline is never wrong, nothing is gained.
        let ratio = |ours: f64, theirs: f64| if theirs > 1e-9 { ours.max(0.0) / theirs } else { 1.0 };
        let value = ratio(self.total, baseline.total);
        let without = |(ours, theirs): (&f64, &f64)| ratio(self.total - ours, baseline.total - theirs);
        let others: Vec<f64> = self.by_group.iter().zip(&baseline.by_group).map(without).collect();
        let count = others.len() as f64;
        let mean = others.iter().sum::<f64>() / count;
        let variance = others.iter().map(|other| (other - mean).powi(2)).sum::<f64>() * (count - 1.0) / count;
        let error = if value > 0.0 { variance.sqrt() / value } else { 0.0 };
        Ratio { value, error: error * inflation(&others) }
    }
}

/// How much a standard error grows since neighbouring values are alike, as in a first-order autoregression.
fn inflation(values: &[f64]) -> f64 {
    let persistence = persistence(values).min(0.5);
    ((1.0 + persistence) / (1.0 - persistence)).sqrt()
}

/// The autocorrelation at lag 1, or 0 if that is negative.
pub(super) fn persistence(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let products = |lag: usize| {
        values.iter().zip(values.iter().skip(lag)).map(|(a, b)| (a - mean) * (b - mean)).sum::<f64>()
    };
    (products(1) / products(0).max(f64::MIN_POSITIVE)).max(0.0)
}

impl Ratio {
    /// Scales the log of the ratio by `factor` if the ratio is a gain. Its variance is scaled by `factor` in any
    /// case.
    pub fn magnified(self, factor: f64) -> Self {
        Self { value: self.value.min(self.value.powf(factor)), error: self.error * factor.sqrt() }
    }

    /// Converts the ratio to an advantage with its interval. `days` is how many groups bear on the question.
    pub fn advantage(self, days: usize) -> Advantage {
        let avoided = |ratio: f64| (1.0 - ratio).clamp(0.0, 1.0);
        let interval = (days >= MIN_GROUPS).then(|| {
            // The low end is on the plain scale: on that of the log, one bad day would deny a total leak.
            let reach = student(days, LEVEL) * self.error;
            [avoided(self.value * (1.0 + reach)), avoided(self.value * (-reach).exp())]
        });
        Advantage { value: avoided(self.value), interval, days, p_value: None }
    }
}

/// The quantile of Student's t that a mean of `count` values passes with the chance `level`.
pub(crate) fn student(count: usize, level: f64) -> f64 {
    StudentsT::new(0.0, 1.0, count as f64 - 1.0).expect("there are several values").inverse_cdf(1.0 - level)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn against_a_steady_baseline_the_error_is_that_of_a_mean() {
        let errors = |by_group: Vec<f64>| Errors { total: by_group.iter().sum(), trials: 1000.0, by_group };
        let ratio = errors(vec![2.0, 8.0, 4.0, 6.0]).over(&errors(vec![10.0; 4]));
        assert_eq!(ratio.value, 0.5);
        assert!((ratio.error * ratio.value - (0.2f64 / 3.0 / 4.0).sqrt()).abs() < 1e-12);
        let advantage = Ratio { value: 0.5, error: 0.1 }.advantage(20);
        assert!((advantage.low_at(LEVEL).unwrap() - advantage.interval.unwrap()[0]).abs() < 1e-9);
        assert!((advantage.low_at(0.0005).unwrap() - (1.0 - 0.5 * 1.3883)).abs() < 1e-3);
    }
}
