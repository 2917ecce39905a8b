//! The figures of one user over some days.

use std::ops::Range;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::Utility;
use super::clustering::Clustering;
use super::cross_validation::{CrossValidation, Predictions};
use super::scorer::Scorer;
use crate::series::Series;
use crate::stats::{Advantage, Bootstrap, Contingency, DayGrid, LEVEL, Outcome};

/// With fewer scored steps than this there is no verdict.
const MIN_STEPS: u64 = 30;

/// How many days must repeat each other before the clock is believed to tell everything.
const MIN_REPEATING_DAYS: usize = 7;

/// The result of the test.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Too few days, steps or states for the test to find even a total leak.
    #[default]
    InsufficientData,
    /// The test found nothing, which is no proof that there is nothing.
    NoLeakFound,
    /// The actions tell more about the state than the clock does.
    Leaks,
}

impl Verdict {
    /// The name in `scores.parquet` and `report.json`.
    pub fn name(self) -> &'static str {
        match self {
            Self::InsufficientData => "insufficient_data",
            Self::NoLeakFound => "no_leak_found",
            Self::Leaks => "leaks",
        }
    }
}

/// Privacy and utility over some days. A figure that cannot be computed is `None`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    /// The first and the last local day.
    pub dates: Option<[Date; 2]>,
    /// The days with a scored step.
    pub days: u64,
    /// The scored steps.
    pub steps: u64,
    /// The result of the test.
    pub verdict: Verdict,
    /// The test's p-value.
    pub p_value: Option<f64>,
    /// The privacy score: the accuracy of k-means at the elbow. Lower is more private.
    pub clustering_accuracy: Option<f64>,
    /// The elbow.
    pub clusters: Option<u64>,
    /// The accuracy of k-means with as many clusters as there are states.
    pub clustering_accuracy_known_k: Option<f64>,
    /// The entropy of the state: all that there is to learn.
    pub state_bits: Option<f64>,
    /// The plug-in mutual information of state and action.
    pub mi_bits: Option<f64>,
    /// The same when each day's states meet another day's actions: what chance and habit explain.
    pub mi_null_bits: Option<f64>,
    /// The first less the second.
    pub mi_corrected_bits: Option<f64>,
    /// The share of the commonest state.
    pub majority_accuracy: Option<f64>,
    /// The accuracy of guessing from the time of day, and weekday or weekend.
    pub clock_accuracy: Option<f64>,
    /// The accuracy of the strongest attacker.
    pub best_attack_accuracy: Option<f64>,
    /// The strongest attacker's advantage over the clock.
    pub advantage: Option<Advantage>,
    /// The chance of guessing the state from one action, estimated on unseen days.
    pub bayes_vulnerability: Option<f64>,
    /// log₂ of that over the share of the commonest state.
    pub min_entropy_leakage_bits: Option<f64>,
    /// Each state against the rest.
    pub states: Vec<StateFigures>,
    /// What the person got in return.
    pub utility: Utility,
}

/// How well one state is told from all others.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StateFigures {
    /// The state's name.
    pub state: String,
    /// Its share of the steps.
    pub share: f64,
    /// How often the clock alone is right about whether the person is in it.
    pub clock_accuracy: Option<f64>,
    /// The same for the strongest attacker.
    pub attack_accuracy: Option<f64>,
    /// The advantage in those accuracies.
    pub accuracy_advantage: Option<Advantage>,
    /// The area under the ROC curve from the clock alone.
    pub clock_auc: Option<f64>,
    /// The same for the strongest attacker.
    pub attack_auc: Option<f64>,
    /// The advantage in those areas, which a gate on this state uses.
    pub auc_advantage: Option<Advantage>,
}

impl Figures {
    /// One state's figures, whatever the letter case of its name.
    pub fn state(&self, name: &str) -> Option<&StateFigures> {
        let exact = self.states.iter().find(|state| state.state == name);
        exact.or_else(|| self.states.iter().find(|state| state.state.to_lowercase() == name.to_lowercase()))
    }

    /// The advantage for the whole state, or in AUC for one state against the rest.
    pub fn advantage_for(&self, secret: Option<&str>) -> Option<Advantage> {
        secret.map_or(self.advantage, |secret| self.state(secret)?.auc_advantage)
    }

    pub(super) fn new(
        series: &Series,
        range: Range<usize>,
        attacks: Option<(&CrossValidation, &DayGrid)>,
    ) -> Self {
        let days = &series.days[range.clone()];
        let Some((first, last)) = days.first().zip(days.last()) else { return Self::default() };
        let pairs = series.all_scored(days).map(|(row, state)| (state, series.actions.symbol[row].into()));
        let joint = Contingency::of(series.states.len(), series.actions.symbols, pairs);
        let (shares, clustering) = (joint.shares(), Clustering::new(series, days));
        let (occurring, elbow) =
            (shares.iter().filter(|&&share| share > 0.0).count(), clustering.kmeans.elbow());
        let state =
            |(name, &share): (&String, _)| StateFigures { state: name.clone(), share, ..Default::default() };
        let mut figures = Self {
            dates: Some([first.date, last.date]),
            days: days.len() as u64,
            steps: series.all_scored(days).count() as u64,
            clustering_accuracy: Some(clustering.against_truth(elbow).matched_accuracy()),
            clusters: Some(elbow as u64),
            clustering_accuracy_known_k: Some(clustering.against_truth(occurring).matched_accuracy()),
            state_bits: Some(joint.state_bits()),
            mi_bits: Some(joint.mi_bits()),
            majority_accuracy: shares.iter().copied().reduce(f64::max),
            states: series.states.iter().zip(&shares).map(state).collect(),
            utility: Utility::new(series, days),
            ..Self::default()
        };
        if let Some((validation, grid)) = attacks.filter(|_| occurring > 1) {
            let clock_is_perfect =
                series.all_scored(days).all(|(row, state)| usize::from(validation.clock.state[row]) == state);
            figures.add_test(grid, range, clock_is_perfect);
            let bootstrap = Bootstrap::new(days.len(), figures.verdict != Verdict::InsufficientData);
            figures.add_attacks(&Scorer { series, days, validation, bootstrap, steps: figures.steps as f64 });
        }
        figures
    }

    fn add_test(&mut self, grid: &DayGrid, days: Range<usize>, clock_is_perfect: bool) {
        self.mi_null_bits = grid.null_bits(days.clone());
        self.mi_corrected_bits = self.mi_bits.zip(self.mi_null_bits).map(|(mi, null)| (mi - null).max(0.0));
        if self.steps < MIN_STEPS {
            return;
        }
        (self.verdict, self.p_value) = match grid.test(days.clone()) {
            Outcome::PValue(p) if p <= LEVEL + 1e-9 => (Verdict::Leaks, Some(p)),
            Outcome::PValue(p) => (Verdict::NoLeakFound, Some(p)),
            _ if clock_is_perfect && days.len() >= MIN_REPEATING_DAYS => (Verdict::NoLeakFound, None),
            Outcome::TooFewArrangements => (Verdict::InsufficientData, None),
        };
    }

    fn add_attacks(&mut self, scorer: &Scorer) {
        let is_wrong =
            |predictions: &Predictions, row: usize, truth| usize::from(predictions.state[row]) != truth;
        let (clock, attack, advantage) = scorer.predictions(is_wrong, scorer.support(|_| true));
        (self.clock_accuracy, self.best_attack_accuracy, self.advantage) =
            (Some(clock), Some(attack), Some(advantage));

        let majority = self.majority_accuracy.unwrap_or(1.0);
        let per_step = scorer.validation.per_step.as_ref().map_or(0.0, |predictions| {
            1.0 - scorer.errors(|row, truth| usize::from(predictions[row]) != truth).sum() / scorer.steps
        });
        self.bayes_vulnerability = Some(per_step.max(majority));
        self.min_entropy_leakage_bits = Some(min_entropy_leakage(majority, per_step.max(majority)));

        for (state, figures) in self.states.iter_mut().enumerate().filter(|(_, figures)| figures.share > 0.0)
        {
            scorer.one_against_the_rest(state, figures);
        }
    }
}

fn min_entropy_leakage(vulnerability_before: f64, vulnerability_after: f64) -> f64 {
    (vulnerability_after / vulnerability_before).log2()
}

#[cfg(test)]
mod tests {
    #[test]
    fn min_entropy_leakage_matches_the_example_of_f_bleau() {
        assert!((super::min_entropy_leakage(1.0 - 0.913, 1.0 - 0.473) - 2.5987).abs() < 1e-4);
    }
}
