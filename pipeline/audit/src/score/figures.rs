//! The figures of one user over some days.

use std::ops::Range;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::candidates::Question;
use super::clustering::Clustering;
use super::comparison::{Comparison, Control};
use super::cross_validation::CrossValidation;
use super::scorer::Scorer;
use super::whole_days::WholeDays;
use super::{Utility, Verdict, placebo, rare};
use crate::attacks::bayes;
use crate::series::{ActionSeries, Day, Series, is_absence};
use crate::stats::ranks::LIKELY;
use crate::stats::{Advantage, Contingency, DayGrid};

/// With fewer scored steps than this there is no verdict.
const MIN_STEPS: u64 = 30;

/// How many days must repeat each other before the clock is believed to tell everything.
const MIN_REPEATING_DAYS: usize = 7;

/// Privacy and utility over some days. A figure that cannot be computed is `None`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    /// The first and the last local day.
    pub dates: Option<[Date; 2]>,
    /// The days with a scored step.
    pub days: u64,
    /// The scored steps.
    pub steps: u64,
    /// Whether the secret leaks, or with none whether any state does.
    pub verdict: Verdict,
    /// The permutation test's p-value for the whole state.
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
    /// The accuracy of guessing from the clock and the day of the week, or of a placebo if that is higher.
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
    /// The rare states as one, if there are several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rare_states: Option<StateFigures>,
    /// Leaks of the whole state that were planted. Parts of the time have none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub controls: Vec<Control>,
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
    /// The permutation test's p-value for this state against the rest.
    #[serde(default)]
    pub p_value: Option<f64>,
    /// Whether it occurs on fewer than eight days, or in under 2% of the steps.
    #[serde(default)]
    pub rare: bool,
    /// If it is rare, the share of its steps whose action is peculiar to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub singled_out: Option<f64>,
    /// Whole days in this state, if there are some.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub whole_days: Option<WholeDays>,
    /// Leaks of this state that were planted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub controls: Vec<Control>,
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

    /// The state whose whole days matter: the secret, or with none the one that means an absence.
    pub(crate) fn absence(&self, secret: Option<&str>) -> Option<&StateFigures> {
        secret.map_or_else(
            || self.states.iter().find(|state| is_absence(&state.state)),
            |secret| self.state(secret),
        )
    }

    /// `actions` is the signal that mutual information is taken of.
    pub(super) fn new(
        series: &Series,
        actions: &ActionSeries,
        range: Range<usize>,
        attacks: Option<(&CrossValidation, &DayGrid)>,
    ) -> Self {
        let days = &series.days[range.clone()];
        let Some((first, last)) = days.first().zip(days.last()) else { return Self::default() };
        let pairs = series.all_scored(days).map(|(row, state)| (state, actions.symbol[row].into()));
        let joint = Contingency::of(series.states.len(), actions.symbols, pairs);
        let (shares, clustering) = (joint.shares(), Clustering::new(series, days));
        let (occurring, elbow) = (shares.iter().filter(|&&share| share > 0.0).count(), clustering.elbow);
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
            let scorer = Scorer::new(series, range.clone());
            let clock_is_perfect =
                scorer.errors(Question::State, &validation.clock.predictions[Question::State]).total == 0.0;
            figures.add_test(grid, range);
            let repeats = clock_is_perfect && days.len() >= MIN_REPEATING_DAYS && figures.steps >= MIN_STEPS;
            figures.add_attacks(&scorer, validation, figures.p_value.is_some() || repeats);
        }
        figures
    }

    fn add_test(&mut self, grid: &DayGrid, days: Range<usize>) {
        self.mi_null_bits = grid.null_bits(days.clone());
        self.mi_corrected_bits = self.mi_bits.zip(self.mi_null_bits).map(|(mi, null)| (mi - null).max(0.0));
        let Some(p_values) = (self.steps >= MIN_STEPS).then(|| grid.test(days)).flatten() else { return };
        self.p_value = Some(p_values[0]);
        for (state, &p_value) in self.states.iter_mut().zip(&p_values[1..]) {
            state.p_value = (state.share > 0.0).then_some(p_value);
        }
    }

    fn add_attacks(&mut self, scorer: &Scorer, validation: &CrossValidation, is_testable: bool) {
        let (series, whole) =
            (scorer.series, Comparison::new(scorer, validation, Question::State, is_testable, self.p_value));
        (self.clock_accuracy, self.best_attack_accuracy) = whole.shares_right().unzip();
        self.advantage = Some(whole.advantage);
        if scorer.days.len() == series.days.len() {
            self.controls = whole.controls();
        }

        let majority = self.majority_accuracy.unwrap_or(1.0);
        let per_step = validation
            .candidates
            .iter()
            .chain(&validation.of_programmes)
            .filter(|candidate| candidate.attack == bayes::ATTACK.name);
        let per_step = per_step.filter_map(|candidate| {
            scorer.errors(Question::State, &candidate.predictions[Question::State]).share_right()
        });
        let vulnerability = per_step.fold(majority, f64::max);
        self.bayes_vulnerability = Some(vulnerability);
        self.min_entropy_leakage_bits = Some(min_entropy_leakage(majority, vulnerability));

        self.rare_states = series.secrets.get(self.states.len()).map(|pool| StateFigures {
            state: "the rare states".to_owned(),
            share: pool.states().map(|state| self.states[state].share).sum(),
            ..StateFigures::default()
        });
        let secrets = self.states.iter_mut().chain(&mut self.rare_states).enumerate();
        for (secret, figures) in secrets.filter(|(_, figures)| figures.share > 0.0) {
            figures.add_attacks(scorer, validation, secret, is_testable);
        }
    }
}

impl StateFigures {
    fn add_attacks(
        &mut self,
        scorer: &Scorer,
        validation: &CrossValidation,
        index: usize,
        is_testable: bool,
    ) {
        let (series, question) = (scorer.series, Question::Secret(index));
        let (secret, is_whole_time) = (series.secrets[index], scorer.days.len() == series.days.len());
        self.rare = secret.is_rare;
        self.singled_out = (self.rare && is_whole_time).then(|| rare::singled_out(series, secret));
        // The attacker who is tested on a state that only one fold holds was never trained on it.
        let is_in = |day: &Day| series.scored(day).any(|(_, truth)| secret.holds(truth));
        if !(0..2).all(|fold| series.days.iter().any(|day| day.fold == fold && is_in(day))) {
            return;
        }
        let areas = Comparison::new(scorer, validation, question, is_testable, self.p_value);
        (self.clock_auc, self.attack_auc) = areas.shares_right().unzip();
        self.auc_advantage = self.clock_auc.map(|_| areas.advantage);
        if is_whole_time {
            self.controls = areas.controls();
            self.whole_days = is_testable.then(|| WholeDays::new(series, validation, index)).flatten();
        }

        let wrong = |ranks: &[u16]| scorer.wrong(|row, truth| (ranks[row] >= LIKELY) != secret.holds(truth));
        let placebos: Vec<_> = validation.placebos.iter().map(|answers| wrong(&answers[question])).collect();
        let (clock, attack) =
            (placebo::baseline(&wrong(areas.clock_answers), &placebos), wrong(areas.attack_answers));
        self.clock_accuracy = clock.share_right();
        self.attack_accuracy =
            attack.share_right().zip(self.clock_accuracy).map(|(attack, clock)| attack.max(clock));
        self.accuracy_advantage = Some(attack.over(&clock).advantage(areas.advantage.days));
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
