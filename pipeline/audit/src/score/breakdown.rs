//! Further views of one user's leak: by attacker, by signal, of the habit, and without a truth.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::attack::{Attack, Knowledge};
use super::figures::whole_state;
use super::question::{Answer, Evidence};
use super::scorer::Scorer;
use crate::attacks::{Attacker, Bank};
use crate::series::{ActionSeries, FOLDS, Series, Split, Step};
use crate::stats::ranks::Histogram;
use crate::stats::{Advantage, chance};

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

impl Attack<'_> {
    fn answers_of(&self, scorer: &Scorer, attacker: Attacker) -> Option<Vec<Answer>> {
        let is_its = |evidence: &&Evidence| evidence.attacker == attacker;
        let has_evidence =
            self.questions.iter().any(|question| question.evidence.iter().any(|it| is_its(&it)));
        has_evidence
            .then(|| self.answers(scorer, |_, question| question.evidence.iter().filter(is_its).collect()))
    }

    /// The accuracy of each attacker who has something to read.
    pub fn accuracies(&self, scorer: &Scorer) -> Vec<(String, f64)> {
        let accuracy = |(attacker, name, _): (Attacker, &str, _)| {
            Some((name.to_owned(), whole_state(scorer, self, &self.answers_of(scorer, attacker)?).0?.attack))
        };
        Attacker::ALL.into_iter().filter_map(accuracy).collect()
    }

    /// Empty if there is only one signal, and no predictions beside it.
    pub fn signals(&self, scorer: &Scorer) -> Vec<SignalFigures> {
        let (series, external) = (scorer.series, self.answers_of(scorer, Attacker::External));
        let mut answers = Vec::from_iter(
            self.by_signal.iter().map(|own| self.answers(scorer, |place, _| vec![&own[place]])),
        );
        if answers.is_empty() && external.is_some() {
            answers.push(self.answers(scorer, |_, question| {
                question.evidence.iter().filter(|it| it.attacker != Attacker::External).collect()
            }));
        }
        let named = series.signals().map(|signal| signal.name.as_str()).zip(answers);
        let figures = |(signal, answers): (&str, Vec<Answer>)| {
            let of_states = series.states.iter().zip(self.questions.iter().zip(&answers));
            let states = of_states.filter_map(|(state, (question, answer))| {
                Some((state.clone(), scorer.of_secret(question, answer)?.advantage))
            });
            Some(SignalFigures {
                signal: signal.to_owned(),
                advantage: whole_state(scorer, self, &answers).0?.advantage,
                states: states.collect(),
            })
        };
        named
            .chain(external.map(|answers| (Attacker::External.name(), answers)))
            .filter_map(figures)
            .collect()
    }
}

/// How often the commonest `target` beside each symbol in other weeks is the right one, and how often the commonest of all is.
pub(super) fn guessed_from_one_action(
    scorer: &Scorer,
    actions: &ActionSeries,
    target: impl Fn(usize, &Step) -> u8,
) -> [f64; 2] {
    // For each symbol and then for all, counts by fold and target.
    let mut counts = vec![[(); FOLDS].map(|()| vec![0u32; scorer.series.states.len()]); actions.symbols + 1];
    for (place, step) in scorer.series.steps.iter().enumerate() {
        for line in [actions.symbol[step.row()].into(), actions.symbols] {
            counts[line][usize::from(step.fold)][usize::from(target(place, step))] += 1;
        }
    }
    let guess = |line: &[Vec<u32>; FOLDS], fold: u8| {
        let taught =
            |target: &usize| Split::of(fold, 0).training(fold).map(|fold| line[fold][*target]).sum::<u32>();
        (0..line[0].len()).rev().max_by_key(taught).unwrap_or(0) as u8
    };
    let guesses = Vec::from_iter(
        counts.iter().map(|line| -> [u8; FOLDS] { std::array::from_fn(|fold| guess(line, fold as u8)) }),
    );
    let steps = || scorer.series.steps_of(scorer.days.clone()).zip(scorer.steps);
    let right = |line: &dyn Fn(&Step) -> usize| {
        steps()
            .filter(|&(place, step)| guesses[line(step)][usize::from(step.fold)] == target(place, step))
            .count()
    };
    [right(&|step| actions.symbol[step.row()].into()), right(&|_| actions.symbols)]
        .map(|right| right as f64 / scorer.steps.len() as f64)
}

/// How well one action names the state that is usual at its time, for someone with no clock.
///
/// It is the share of the mistakes of always naming the commonest usual state that the action removes.
pub(super) fn habit_shown(scorer: &Scorer, attack: &Attack) -> Option<f64> {
    let [usual, _] = scorer
        .guesses(&Vec::from_iter(attack.questions.iter().map(|it| it.baseline_of(scorer.days.clone()))));
    let shown = |actions| {
        let [seeing, blind] = guessed_from_one_action(scorer, actions, |place, _| usual[place]);
        (blind < 1.0).then(|| ((seeing - blind) / (1.0 - blind)).max(0.0))
    };
    scorer.series.signals().chain(&scorer.series.joint).filter_map(shown).reduce(f64::max)
}

/// For each state, the advantage in AUC that the attacker from other homes expects by its own beliefs.
pub(super) fn estimates(series: &Series, knowledge: Knowledge) -> BTreeMap<String, f64> {
    let (bank, rows) = (
        std::cell::LazyCell::new(|| Bank::of_actions(series, &[])),
        Vec::from_iter(0..series.actions.rows() as u32),
    );
    let estimate = |(state, habit): (&str, Vec<f32>)| {
        let evidence = knowledge.peers.evidence(knowledge.user, &bank, state, &rows)?;
        let (mut blind, mut seeing) = (Histogram::new(), Histogram::new());
        for (habit, evidence) in habit.into_iter().zip(evidence) {
            blind.add(habit, chance(habit + evidence).into());
            seeing.add(habit + evidence, chance(habit + evidence).into());
        }
        let is_programme = bank.is_empty() || blind.misordered() == 0.0;
        Some((
            state.to_owned(),
            if is_programme { 0.0 } else { (1.0 - seeing.misordered() / blind.misordered()).max(0.0) },
        ))
    };
    knowledge.peers.habits(series).filter_map(estimate).collect()
}
