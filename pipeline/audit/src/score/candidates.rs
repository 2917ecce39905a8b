//! What each attacker answers on the days that it never saw, and the choice of the strongest.
//!
//! The choice for one fold is made by the results on the other, so that trying several attackers
//! does not inflate the score.

use crate::series::Series;
use crate::stats::ranks::{Histogram, rank};

/// For each fold, the beliefs of an attacker who was trained on the other.
pub(super) type Beliefs = [Vec<f32>; 2];

/// What an eavesdropper is asked at each row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Question {
    /// Which state is it? The answer is the likeliest.
    State,
    /// Is it this one of the series' secrets? The answer is the rank of the belief.
    Secret(usize),
}

impl Question {
    pub fn all(series: &Series) -> impl Iterator<Item = Self> + use<> {
        [Self::State].into_iter().chain((0..series.secrets.len()).map(Self::Secret))
    }

    /// The answer of someone who knows the state.
    pub fn right_answer(self, series: &Series, state: usize) -> u16 {
        let Self::Secret(secret) = self else { return state as u16 };
        rank(series.secrets[secret].holds(state).into())
    }

    fn index(self) -> usize {
        if let Self::Secret(secret) = self { secret + 1 } else { 0 }
    }
}

/// For each question, the answer at each row of the scored days.
#[derive(Clone)]
pub(super) struct Predictions(Vec<Vec<u16>>);

impl std::ops::Index<Question> for Predictions {
    type Output = [u16];

    fn index(&self, question: Question) -> &[u16] {
        &self.0[question.index()]
    }
}

#[derive(Clone)]
pub(super) struct Candidate {
    pub attack: &'static str,
    /// What it reads: a signal's name, or none if it reads several or only the times.
    pub source: Option<String>,
    /// Whether it has learnt from the user's own states.
    pub is_trained: bool,
    pub predictions: Predictions,
    /// For each question and fold, the right guesses or the AUC.
    pub merit: Vec<[f64; 2]>,
}

impl Candidate {
    /// `beliefs` gives those in each state, at a row of a fold.
    pub fn new<'a>(
        series: &Series,
        attack: &'static str,
        beliefs: impl Fn(usize, usize) -> &'a [f32],
    ) -> Self {
        let mut answers = vec![vec![0; series.truth.len()]; 1 + series.secrets.len()];
        let (mut right, mut ranked) = ([0.0; 2], vec![[Histogram::EMPTY; 2]; series.secrets.len()]);
        for day in &series.days {
            for (row, truth) in series.scored(day) {
                let beliefs = beliefs(day.fold, row);
                let likeliest = best(beliefs, |&belief| belief.into()).unwrap_or(0);
                answers[0][row] = likeliest as u16;
                right[day.fold] += f64::from(likeliest == truth);
                for ((secret, ranks), ranked) in series.secrets.iter().zip(&mut answers[1..]).zip(&mut ranked)
                {
                    ranks[row] = rank(secret.states().map(|state| beliefs[state]).sum());
                    ranked[day.fold].add(ranks[row], secret.holds(truth));
                }
            }
        }
        let areas = ranked.iter().map(|folds| folds.each_ref().map(|fold| fold.auc().unwrap_or(0.5)));
        Self {
            attack,
            source: None,
            is_trained: true,
            predictions: Predictions(answers),
            merit: [right].into_iter().chain(areas).collect(),
        }
    }

    pub fn of_beliefs(series: &Series, attack: &'static str, beliefs: &Beliefs) -> Self {
        let states = series.states.len();
        Self::new(series, attack, |fold, row| &beliefs[fold][row * states..][..states])
    }

    pub fn merit(&self, question: Question) -> [f64; 2] {
        self.merit[question.index()]
    }
}

/// The first of the candidates with the greatest merit.
pub(super) fn best<T>(candidates: &[T], merit: impl Fn(&T) -> f64) -> Option<usize> {
    let merits = candidates.iter().map(merit).enumerate();
    merits.reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|(index, _)| index)
}

/// For each fold and each question, the answers of the candidate that did best in the other fold.
/// That may be the clock.
pub(super) fn strongest<'a>(
    series: &Series,
    attackers: impl IntoIterator<Item = &'a Candidate>,
    clock: &'a Candidate,
) -> Predictions {
    let candidates: Vec<&Candidate> = attackers.into_iter().chain([clock]).collect();
    let answers = |question: Question| {
        let chosen =
            [1, 0].map(|other| best(&candidates, |candidate| candidate.merit(question)[other]).unwrap_or(0));
        let mut answers = vec![0; series.truth.len()];
        for day in &series.days {
            let theirs = &candidates[chosen[day.fold]].predictions[question];
            answers[day.rows.clone()].copy_from_slice(&theirs[day.rows.clone()]);
        }
        answers
    };
    Predictions(Question::all(series).map(answers).collect())
}
