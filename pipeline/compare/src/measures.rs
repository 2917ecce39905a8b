//! What is kept of one run of one user.

use std::collections::BTreeMap;

use adaparl_audit::UserScore;
use adaparl_schemas::{Decision, Measure, Summary};
use jiff::civil::Date;
use serde::Serialize;

/// Points in a curve over time.
const CURVE_POINTS: usize = 170;

/// The width of a bar of the PMV histogram, which runs from -3 to 3.
pub(crate) const PMV_BIN: f64 = 0.25;
const PMV_BINS: usize = 24;

/// Privacy and utility. A figure that cannot be computed, or that the application lacks, is `None`.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Measures {
    pub clustering_accuracy: Option<f64>,
    pub clustering_accuracy_null: Option<f64>,
    pub clustering_accuracy_known_k: Option<f64>,
    pub clusters: Option<f64>,
    pub mi_bits: Option<f64>,
    pub clock_accuracy: Option<f64>,
    pub best_attack_accuracy: Option<f64>,
    /// The strongest attacker's advantage over the clock, for the whole state.
    pub advantage: Option<f64>,
    /// The same in AUC, for the secret state against the rest.
    pub secret_advantage: Option<f64>,
    /// The ends of those two's 95% intervals. A mean has the mean of each end.
    pub advantage_interval: Option<[f64; 2]>,
    pub secret_advantage_interval: Option<[f64; 2]>,
    /// The first and the last day.
    pub dates: Option<[Date; 2]>,
    /// The high end of what a gate would test.
    pub advantage_high: Option<f64>,
    pub changes_per_day: Option<f64>,
    /// The applications' own figures, by name.
    #[serde(flatten)]
    pub summaries: BTreeMap<String, Option<f64>>,
}

pub(crate) type Field = fn(&Measures) -> Option<f64>;

impl Measures {
    pub fn new(score: &UserScore, secret: Option<&str>) -> Self {
        let (figures, utility) = (&score.figures, &score.figures.utility);
        Self {
            clustering_accuracy: figures.clustering_accuracy,
            clustering_accuracy_null: figures.clustering_accuracy_null,
            clustering_accuracy_known_k: figures.clustering_accuracy_known_k,
            clusters: figures.clusters.map(|clusters| clusters as f64),
            mi_bits: figures.mi_bits,
            clock_accuracy: figures.clock_accuracy,
            best_attack_accuracy: figures.best_attack_accuracy,
            advantage: figures.advantage.map(|advantage| advantage.value),
            secret_advantage: secret
                .and_then(|state| figures.advantage_for(Some(state)))
                .map(|advantage| advantage.value),
            advantage_interval: figures.advantage.and_then(|advantage| advantage.interval),
            secret_advantage_interval: secret.and_then(|state| figures.advantage_for(Some(state))?.interval),
            dates: figures.dates,
            advantage_high: Some(score.advantage_high(secret)),
            changes_per_day: utility.changes_per_day,
            summaries: utility.summaries.clone(),
        }
    }

    /// Each figure's mean, over those that have it.
    pub fn mean<'a>(all: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let mean = |field: &dyn Fn(&Self) -> Option<f64>| {
            let values = || all.clone().filter_map(field);
            Some(values().sum::<f64>() / values().count() as f64).filter(|mean| mean.is_finite())
        };
        let ends = |field: fn(&Self) -> Option<[f64; 2]>| {
            Some([mean(&|m| Some(field(m)?[0]))?, mean(&|m| Some(field(m)?[1]))?])
        };
        let dates = || all.clone().filter_map(|m| m.dates).flatten();
        Self {
            advantage_interval: ends(|m| m.advantage_interval),
            secret_advantage_interval: ends(|m| m.secret_advantage_interval),
            dates: dates().min().zip(dates().max()).map(Into::into),
            clustering_accuracy: mean(&|m| m.clustering_accuracy),
            clustering_accuracy_null: mean(&|m| m.clustering_accuracy_null),
            clustering_accuracy_known_k: mean(&|m| m.clustering_accuracy_known_k),
            clusters: mean(&|m| m.clusters),
            mi_bits: mean(&|m| m.mi_bits),
            clock_accuracy: mean(&|m| m.clock_accuracy),
            best_attack_accuracy: mean(&|m| m.best_attack_accuracy),
            advantage: mean(&|m| m.advantage),
            secret_advantage: mean(&|m| m.secret_advantage),
            advantage_high: mean(&|m| m.advantage_high),
            changes_per_day: mean(&|m| m.changes_per_day),
            summaries: Summary::ALL
                .map(|summary| (summary.name.to_owned(), mean(&|m| m.get(&summary))))
                .into(),
        }
    }

    pub fn get(&self, summary: &Summary) -> Option<f64> {
        *self.summaries.get(summary.name)?
    }

    /// The application's main figure of utility.
    pub fn main_summary(&self) -> Option<Summary> {
        Summary::ALL.into_iter().find(|summary| summary.best.and(self.get(summary)).is_some())
    }

    /// That figure, from 0 to 1.
    pub fn utility(&self) -> Option<f64> {
        self.main_summary().and_then(|summary| Some(self.get(&summary)? / summary.best?))
    }
}

/// The share of the time at home in each bin of the predicted mean vote.
pub(crate) type Histogram = [f64; PMV_BINS];

/// The histogram of the same votes that time in comfort counts: those under every thermometer's error if there are
/// any, and else the decisions' own.
pub(crate) fn histogram(decisions: &[Decision], with_errors: &[Vec<f64>]) -> Option<Histogram> {
    let mut votes = with_errors.concat();
    if votes.is_empty() {
        let at_home = decisions.iter().filter(|row| row.label.as_deref() != Some("away"));
        votes.extend(at_home.filter_map(|row| row.measures[Measure::Pmv]));
    }
    let mut shares = [0.0; PMV_BINS];
    for &vote in &votes {
        // A vote of exactly 0.5 is comfortable, so it belongs to the bin below.
        let vote = if vote == 0.5 { 0.49 } else { vote };
        shares[(((vote + 3.0) / PMV_BIN) as usize).min(PMV_BINS - 1)] += 1.0 / votes.len() as f64;
    }
    (!votes.is_empty()).then_some(shares)
}

pub(crate) fn mean_histogram(all: &[Histogram]) -> Option<Histogram> {
    let mean = |bin: usize| all.iter().map(|shares| shares[bin]).sum::<f64>() / all.len() as f64;
    (!all.is_empty()).then(|| std::array::from_fn(mean))
}

/// One user's run, as the pictures need it.
#[derive(Debug, Clone)]
pub(crate) struct Curves {
    /// The learner's own mutual information and λ, by day.
    pub mi_bits: Vec<(f64, f64)>,
    pub lambda_bits: Vec<(f64, f64)>,
}

impl Curves {
    pub fn new(decisions: &[Decision]) -> Self {
        let start = decisions.first().map_or(0, |first| first.time);
        let curve = |field: fn(&Decision) -> Option<f64>| {
            let rows = decisions.iter().step_by(decisions.len() / CURVE_POINTS + 1);
            rows.filter_map(|row| Some(((row.time - start) as f64 / adaparl_edge::DAY as f64, field(row)?)))
                .collect()
        };
        Self { mi_bits: curve(|row| row.mi_bits), lambda_bits: curve(|row| row.lambda_bits) }
    }
}
