//! The figures of one user over some days.

use std::ops::Range;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::attack::Attack;
use super::breakdown::guessed_from_one_action;
use super::clustering::Clustering;
use super::control::Control;
use super::question::{Answer, Question};
use super::scorer::{Comparison, Roc, Scorer};
use super::whole_days::WholeDays;
use super::{Utility, Verdict, mean, other_days, rare};
use crate::series::{ActionSeries, Series, is_absence};
use crate::stats::{Advantage, Contingency, p_value};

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
    /// The same when each day's states meet another day's actions: what habit and chance alone would score.
    #[serde(default)]
    pub clustering_accuracy_null: Option<f64>,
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
    /// The accuracy of guessing from the clock and the day of the week, and what the eavesdropper is given.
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
    /// Its ROC curve. Parts of the time have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub roc: Option<Roc>,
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
        attack: Option<&Attack>,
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
        let pairings = other_days::pairings(series, days);
        let bits = |pairs: &Vec<(usize, usize)>| {
            let pairs = pairs.iter().map(|&(state, row)| (state, actions.symbol[row].into()));
            Contingency::of(series.states.len(), actions.symbols, pairs).mi_bits()
        };
        figures.clustering_accuracy_null = clustering.null_accuracy(elbow, &pairings);
        figures.mi_null_bits = mean(pairings.iter().map(bits));
        figures.mi_corrected_bits = figures.mi_null_bits.map(|null| (joint.mi_bits() - null).max(0.0));
        if let Some(attack) = attack.filter(|_| occurring > 1) {
            figures.add_attack(&Scorer::new(series, range), attack);
        }
        figures
    }

    fn add_attack(&mut self, scorer: &Scorer, attack: &Attack) {
        let (series, answers) =
            (scorer.series, attack.answers(scorer, |_, question| Vec::from_iter(&question.evidence)));
        if let (Some(whole), _) = whole_state(scorer, attack, &answers) {
            (self.clock_accuracy, self.best_attack_accuracy) = (Some(whole.baseline), Some(whole.attack));
            (self.advantage, self.p_value) = (Some(whole.advantage), whole.advantage.p_value);
        }
        let majority = self.majority_accuracy.unwrap_or(1.0);
        let signals = series.signals().chain(&series.joint).filter(|actions| actions.symbols > 1);
        let guessed =
            signals.map(|actions| guessed_from_one_action(scorer, actions, |_, step| step.state)[0]);
        let vulnerability = guessed.fold(majority, f64::max);
        self.bayes_vulnerability = Some(vulnerability);
        self.min_entropy_leakage_bits = Some(min_entropy_leakage(majority, vulnerability));

        self.rare_states = series.secrets.get(self.states.len()).map(|pool| StateFigures {
            state: "the rare states".to_owned(),
            share: pool.states().map(|state| self.states[state].share).sum(),
            ..StateFigures::default()
        });
        let secrets = self.states.iter_mut().chain(&mut self.rare_states).enumerate();
        for (place, figures) in secrets.filter(|(_, figures)| figures.share > 0.0) {
            figures.add_answer(scorer, &attack.questions[place], &answers[place]);
            figures.controls =
                attack.controls.get(place).filter(|_| scorer.is_whole_time()).cloned().unwrap_or_default();
        }
    }
}

/// The attacker against the baseline in naming the state, from the answers for each; and what the attacker names.
pub(super) fn whole_state(
    scorer: &Scorer,
    attack: &Attack,
    answers: &[Answer],
) -> (Option<Comparison>, Vec<u8>) {
    let blind = scorer
        .guesses(&Vec::from_iter(attack.questions.iter().map(|it| it.baseline_of(scorer.days.clone()))));
    let seeing =
        scorer.guesses(&Vec::from_iter(answers.iter().map(|it| it.log_odds.each_ref().map(Vec::as_slice))));
    let trials = Vec::from_iter(
        answers.iter().filter(|answer| answer.swapped == 0.0).map(|answer| &answer.trials[..]),
    );
    let p_value = answers[0].p_value.map(|own| if answers.len() == 2 { own } else { p_value(&trials) });
    let (errors, can_leak) = (
        [&seeing, &blind].map(|guesses| scorer.mistakes(guesses)),
        attack.questions.iter().any(Question::can_leak),
    );
    let [guesses, _] = seeing;
    (scorer.compare(&errors[0], &errors[1], scorer.support(None), p_value, can_leak), guesses)
}

impl StateFigures {
    fn add_answer(&mut self, scorer: &Scorer, question: &Question, answer: &Answer) {
        let (secret, is_whole_time) = (question.secret, scorer.is_whole_time());
        (self.rare, self.p_value) = (secret.is_rare, answer.p_value);
        self.singled_out = (self.rare && is_whole_time).then(|| rare::singled_out(scorer.series, secret));
        let Some(areas) = scorer.of_secret(question, answer) else { return };
        (self.clock_auc, self.attack_auc, self.auc_advantage) =
            (Some(areas.baseline), Some(areas.attack), Some(areas.advantage));
        if is_whole_time {
            self.roc = Some(scorer.roc(question, answer));
            self.whole_days = answer.p_value.and_then(|p_value| WholeDays::new(question, p_value));
        }
        let wrong = |log_odds: [&[f32]; 2]| {
            scorer.wrong(|pass, place, state| (log_odds[pass][place] >= 0.0) != secret.holds(state))
        };
        let (seeing, blind) = (
            wrong(answer.log_odds.each_ref().map(Vec::as_slice)),
            wrong(question.baseline_of(scorer.days.clone())),
        );
        if let Some(guesses) =
            scorer.compare(&seeing, &blind, areas.advantage.days, answer.p_value, question.can_leak())
        {
            (self.clock_accuracy, self.attack_accuracy) = (Some(guesses.baseline), Some(guesses.attack));
            self.accuracy_advantage = Some(guesses.advantage);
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
