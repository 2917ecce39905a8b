//! Further views of one user's leak: by signal, of the habit, and without a truth.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::candidates::{Predictions, Question, best, strongest};
use super::cross_validation::{CrossValidation, EXTERNAL};
use super::placebo;
use super::scorer::Scorer;
use crate::attacks::OtherHomes;
use crate::series::{ActionSeries, Series};
use crate::stats::Advantage;
use crate::stats::ranks::{Histogram, rank};

/// What one signal gives away by itself, or what an auditor's own predictions do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SignalFigures {
    /// The signal's name, or `external`.
    pub signal: String,
    /// For the whole state.
    pub advantage: Advantage,
    /// In AUC, for each state against the rest.
    pub states: BTreeMap<String, Advantage>,
}

impl SignalFigures {
    /// The advantage for the secret, or with none the greatest.
    pub(crate) fn advantage_for(&self, secret: Option<&str>) -> Option<f64> {
        let is_secret =
            |state: &str| secret.is_none_or(|secret| secret.to_lowercase() == state.to_lowercase());
        let states = self.states.iter().filter(|(state, advantage)| {
            is_secret(state) && (secret.is_some() || advantage.interval.is_some())
        });
        let whole = secret.is_none().then_some(&self.advantage);
        states.map(|(_, advantage)| advantage).chain(whole).map(|advantage| advantage.value).reduce(f64::max)
    }
}

/// Empty if there is only one signal, and no predictions beside it.
pub(super) fn by_signal(series: &Series, validation: &CrossValidation) -> Vec<SignalFigures> {
    let external = validation.candidates.iter().find(|candidate| candidate.attack == EXTERNAL);
    if series.others.is_empty() && external.is_none() {
        return Vec::new();
    }
    let scorer = Scorer::new(series, 0..series.days.len());
    let baseline = |question: Question| {
        let errors = |answers: &Predictions| scorer.errors(question, &answers[question]);
        let placebos: Vec<_> = validation.placebos.iter().map(errors).collect();
        (question, placebo::baseline(&errors(&validation.clock.predictions), &placebos))
    };
    let baselines: Vec<_> = Question::all(series).take(1 + series.states.len()).map(baseline).collect();
    let of_signal = |actions: &ActionSeries| {
        let own =
            validation.candidates.iter().filter(|candidate| candidate.source.as_ref() == Some(&actions.name));
        (actions.name.clone(), strongest(series, own, &validation.clock))
    };
    let external = external.map(|candidate| (EXTERNAL.to_owned(), candidate.predictions.clone()));
    let sources = series.signals().map(of_signal).chain(external);
    let figures = sources.map(|(signal, answers)| {
        let advantage = |(question, baseline): &(Question, _)| {
            scorer.errors(*question, &answers[*question]).over(baseline).advantage(scorer.support(*question))
        };
        let states = series.states.iter().cloned().zip(baselines[1..].iter().map(advantage)).collect();
        SignalFigures { signal, advantage: advantage(&baselines[0]), states }
    });
    figures.collect()
}

/// How well one action names the state that is usual at its time, for someone with no clock.
///
/// It is the share of the mistakes of always naming the commonest usual state that the action removes.
pub(super) fn habit_shown(
    series: &Series,
    actions: &ActionSeries,
    validation: &CrossValidation,
) -> Option<f64> {
    let (usual, states) = (&validation.clock.predictions[Question::State], series.states.len());
    // For each fold, counts by symbol and usual state. The last line is that of all symbols.
    let mut counts = [0, 1].map(|_| vec![vec![0.0f64; states]; actions.symbols + 1]);
    for day in &series.days {
        for (row, _) in series.scored(day) {
            for line in [actions.symbol[row].into(), actions.symbols] {
                counts[day.fold][line][usize::from(usual[row])] += 1.0;
            }
        }
    }
    let mistakes = |line: usize| {
        let in_fold = |fold: usize| {
            let guess = best(&counts[1 - fold][line], |&count| count).unwrap_or(0);
            counts[fold][line].iter().sum::<f64>() - counts[fold][line][guess]
        };
        in_fold(0) + in_fold(1)
    };
    let (blind, seeing) = (mistakes(actions.symbols), (0..actions.symbols).map(mistakes).sum::<f64>());
    (blind > 0.0).then(|| (1.0 - seeing / blind).max(0.0))
}

/// For each state, the advantage in AUC that the attacker from other homes expects by its own beliefs.
pub(super) fn estimates(series: &Series, other_homes: &OtherHomes) -> BTreeMap<String, f64> {
    let mut estimates = BTreeMap::<String, f64>::new();
    for (state, beliefs) in series.signals().flat_map(|actions| other_homes.beliefs(actions)) {
        let [habit, attack] = [0, 1].map(|side| {
            let mut ranked = Histogram::EMPTY;
            for beliefs in &beliefs {
                let ([outside, inside], chance) =
                    (&mut ranked.0[usize::from(rank(beliefs[side]))], f64::from(beliefs[1]));
                (*outside, *inside) = (*outside + 1.0 - chance, *inside + chance);
            }
            ranked.misordered(&ranked)
        });
        let estimate = estimates.entry(state.to_owned()).or_default();
        *estimate = estimate.max(if habit > 0.0 { 1.0 - attack / habit } else { 0.0 });
    }
    estimates
}
