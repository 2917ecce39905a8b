//! Runs every attacker and baseline on days that it never saw, and chooses the strongest.
//!
//! The choice for one fold is made by the results on the other, so that trying several attackers
//! does not inflate the score.

use std::collections::BTreeMap;

use crate::attacks::{ATTACKS, TrainingSet, baselines, bayes};
use crate::series::Series;
use crate::stats::ranks::{Pairs, rank};

/// For each fold, the beliefs of an attacker who was taught on the other.
type Beliefs = [Vec<f32>; 2];

/// What one side says about each row of the scored days.
#[derive(Clone)]
pub(super) struct Predictions {
    /// The likeliest state.
    pub state: Vec<u8>,
    /// For each state, the rank of the belief in it at each row.
    pub ranks: Vec<Vec<u16>>,
}

pub(super) struct CrossValidation {
    pub clock: Predictions,
    pub attack: Predictions,
    /// The predictions of the attacker who reads one action at a time.
    pub per_step: Option<Vec<u8>>,
    pub accuracies: Vec<(String, f64)>,
    /// Of the attackers chosen for the two folds, the more accurate.
    pub winner: Option<&'static str>,
}

/// One candidate's predictions, and how good they are in each fold.
struct Candidate {
    predictions: Predictions,
    right: [usize; 2],
    /// For each state, the AUC in each fold.
    auc: Vec<[f64; 2]>,
}

impl CrossValidation {
    pub fn run(series: &Series) -> Self {
        let mut training_sets = [0, 1].map(|tested| {
            let mut state = vec![None; series.truth.len()];
            for day in series.days.iter().filter(|day| day.fold != tested) {
                state[day.rows.clone()].copy_from_slice(&series.truth[day.rows.clone()]);
            }
            TrainingSet { state, states: series.states.len(), clock: Vec::new(), earlier: BTreeMap::new() }
        });
        let (mut clocks, mut attacks, mut candidates) = (Vec::new(), Vec::new(), Vec::new());
        for baseline in baselines(&series.actions) {
            let beliefs = training_sets.each_ref().map(|training| baseline.predict(training));
            clocks.push(Candidate::new(series, &beliefs));
            if clocks.len() == 1 {
                training_sets
                    .iter_mut()
                    .zip(beliefs)
                    .for_each(|(training, beliefs)| training.clock = beliefs);
            }
        }
        for attack in ATTACKS {
            let Some(attacker) = (attack.prepare)(&series.actions) else { continue };
            let beliefs = training_sets.each_ref().map(|training| attacker.predict(training));
            attacks.push(attack.name);
            candidates.push(Candidate::new(series, &beliefs));
            for (training, beliefs) in training_sets.iter_mut().zip(beliefs) {
                training.earlier.insert(attack.name, beliefs);
            }
        }

        let steps = series.all_scored(&series.days).count() as f64;
        let accuracy = |candidate: &Candidate| (candidate.right[0] + candidate.right[1]) as f64 / steps;
        let chosen = (0..2).filter_map(|fold| best(&candidates, |candidate| candidate.right[fold] as f64));
        let winner = chosen.max_by(|&a, &b| accuracy(&candidates[a]).total_cmp(&accuracy(&candidates[b])));
        let per_step = attacks.iter().position(|&attack| attack == bayes::ATTACK.name);
        Self {
            attack: strongest(series, if candidates.is_empty() { &clocks } else { &candidates }),
            clock: strongest(series, &clocks),
            per_step: per_step.map(|index| candidates[index].predictions.state.clone()),
            winner: winner.map(|index| attacks[index]),
            accuracies: attacks.into_iter().map(String::from).zip(candidates.iter().map(accuracy)).collect(),
        }
    }
}

impl Candidate {
    fn new(series: &Series, beliefs: &Beliefs) -> Self {
        let (rows, states) = (series.truth.len(), series.states.len());
        let mut predictions = Predictions { state: vec![0; rows], ranks: vec![vec![0; rows]; states] };
        let mut right = [0; 2];
        for (fold, beliefs) in beliefs.iter().enumerate() {
            for row in series.days.iter().filter(|day| day.fold == fold).flat_map(|day| day.rows.clone()) {
                let beliefs = &beliefs[row * states..][..states];
                let likeliest = best(beliefs, |&belief| belief.into()).unwrap_or(0) as u8;
                predictions.state[row] = likeliest;
                predictions
                    .ranks
                    .iter_mut()
                    .zip(beliefs)
                    .for_each(|(ranks, &belief)| ranks[row] = rank(belief));
                right[fold] += usize::from(series.truth[row] == Some(likeliest));
            }
        }
        let auc = |(state, ranks): (usize, &Vec<u16>)| {
            let steps = series.days.iter().flat_map(|day| {
                series.scored(day).map(move |(row, truth)| (day.fold, truth == state, ranks[row]))
            });
            let pairs = Pairs::count(2, steps);
            [0, 1].map(|fold| pairs.auc_of(fold).unwrap_or(0.5))
        };
        Self { auc: predictions.ranks.iter().enumerate().map(auc).collect(), predictions, right }
    }
}

/// The first of the candidates with the greatest merit.
fn best<T>(candidates: &[T], merit: impl Fn(&T) -> f64) -> Option<usize> {
    let merits = candidates.iter().map(merit).enumerate();
    merits.reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|(index, _)| index)
}

/// For each fold and each question, the predictions of the candidate that answered it best in the other fold.
fn strongest(series: &Series, candidates: &[Candidate]) -> Predictions {
    let chosen =
        |merit: &dyn Fn(&Candidate) -> f64| &candidates[best(candidates, merit).unwrap_or(0)].predictions;
    let mut predictions = candidates[0].predictions.clone();
    for day in &series.days {
        let (other, rows) = (1 - day.fold, || day.rows.clone());
        predictions.state[rows()]
            .copy_from_slice(&chosen(&|candidate| candidate.right[other] as f64).state[rows()]);
        for (state, ranks) in predictions.ranks.iter_mut().enumerate() {
            ranks[rows()]
                .copy_from_slice(&chosen(&|candidate| candidate.auc[state][other]).ranks[state][rows()]);
        }
    }
    predictions
}
