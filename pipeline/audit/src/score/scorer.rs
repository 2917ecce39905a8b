//! Marks a validation's predictions on some days.

use ndarray::Array1;

use super::StateFigures;
use super::cross_validation::{CrossValidation, Predictions};
use crate::series::{Day, Series};
use crate::stats::ranks::{LIKELY, Pairs};
use crate::stats::{Advantage, Bootstrap};

pub(super) struct Scorer<'a> {
    pub series: &'a Series,
    pub days: &'a [Day],
    pub validation: &'a CrossValidation,
    pub bootstrap: Bootstrap,
    pub steps: f64,
}

impl Scorer<'_> {
    /// Each scored step's group, row and true state.
    fn steps(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        let days = self.bootstrap.grouped(self.days);
        days.flat_map(|(group, day)| self.series.scored(day).map(move |(row, truth)| (group, row, truth)))
    }

    pub fn errors(&self, is_wrong: impl Fn(usize, usize) -> bool) -> Array1<f64> {
        let mut errors = vec![0u32; self.bootstrap.groups()];
        self.steps().for_each(|(group, row, truth)| errors[group] += u32::from(is_wrong(row, truth)));
        errors.into_iter().map(f64::from).collect()
    }

    /// How many groups of days hold a state that `counts`.
    pub fn support(&self, counts: impl Fn(usize) -> bool) -> usize {
        self.errors(|_, truth| counts(truth)).iter().filter(|&&steps| steps > 0.0).count()
    }

    /// The clock's accuracy, the attacker's, and the advantage.
    pub fn predictions(
        &self,
        is_wrong: impl Fn(&Predictions, usize, usize) -> bool,
        support: usize,
    ) -> (f64, f64, Advantage) {
        let [clock, attack] = [&self.validation.clock, &self.validation.attack]
            .map(|predictions| self.errors(|row, truth| is_wrong(predictions, row, truth)));
        let accuracy = |errors: f64| 1.0 - errors / self.steps;
        let advantage = self.bootstrap.of_errors(&attack, &clock, support);
        (accuracy(clock.sum()), accuracy(attack.sum().min(clock.sum())), advantage)
    }

    pub fn one_against_the_rest(&self, state: usize, figures: &mut StateFigures) {
        // A state that only one fold holds was never taught to the attacker who is tested on it.
        let is_in = |day: &Day| self.series.scored(day).any(|(_, truth)| truth == state);
        if !(0..2).all(|fold| self.series.days.iter().any(|day| day.fold == fold && is_in(day))) {
            return;
        }
        let support = self.support(|truth| truth == state).min(self.support(|truth| truth != state));
        let is_wrong = |predictions: &Predictions, row: usize, truth| {
            (predictions.ranks[state][row] >= LIKELY) != (truth == state)
        };
        let (clock, attack, advantage) = self.predictions(is_wrong, support);
        (figures.clock_accuracy, figures.attack_accuracy) = (Some(clock), Some(attack));
        figures.accuracy_advantage = Some(advantage);

        let [clock, attack] = [&self.validation.clock, &self.validation.attack].map(|predictions| {
            let steps = self
                .steps()
                .map(|(group, row, truth)| (group, truth == state, predictions.ranks[state][row]));
            Pairs::count(self.bootstrap.groups(), steps)
        });
        if let Some((clock_auc, attack_auc)) = clock.auc().zip(attack.auc()) {
            (figures.clock_auc, figures.attack_auc) = (Some(clock_auc), Some(attack_auc.max(clock_auc)));
            figures.auc_advantage =
                Some(self.bootstrap.of_pairs(&attack.misordered, &clock.misordered, support));
        }
    }
}
