//! Runs every attacker and baseline on days that it never saw, and chooses the strongest.
//!
//! The choice for one fold is made by the results on the other, so that trying several attackers
//! does not inflate the score.

use std::collections::BTreeMap;

use crate::attacks::{Attack, Attacker, Lesson, baselines, combined};
use crate::series::Series;
use crate::stats::ranks::{Pairs, rank};

/// For each fold, the beliefs of an attacker who was taught on the other.
type Beliefs = [Vec<f32>; 2];

/// What one side says about each row of the scored days.
#[derive(Clone)]
pub(super) struct Guesses {
    /// The likeliest state.
    pub state: Vec<u8>,
    /// For each state, the rank of the belief in it at each row.
    pub ranks: Vec<Vec<u16>>,
}

pub(super) struct Contest {
    pub clock: Guesses,
    pub attack: Guesses,
    /// The guesses of the attacker who reads one action at a time.
    pub per_step: Option<Vec<u8>>,
    pub accuracies: Vec<(Attack, f64)>,
    /// Of the attackers chosen for the two folds, the more accurate.
    pub winner: Option<Attack>,
}

/// One candidate's guesses, and how good they are in each fold.
struct Entry {
    guesses: Guesses,
    right: [usize; 2],
    /// For each state, the AUC in each fold.
    auc: Vec<[f64; 2]>,
}

impl Contest {
    pub fn hold(series: &Series) -> Self {
        let lessons = [0, 1].map(|tested| {
            let mut state = vec![None; series.truth.len()];
            for day in series.days.iter().filter(|day| day.fold != tested) {
                state[day.rows.clone()].copy_from_slice(&series.truth[day.rows.clone()]);
            }
            Lesson { state, states: series.states.len() }
        });
        let believe =
            |attacker: Box<dyn Attacker + '_>| lessons.each_ref().map(|lesson| attacker.beliefs(lesson));
        let clock_beliefs: Vec<Beliefs> = baselines(&series.heard).into_iter().map(believe).collect();
        let mut beliefs: BTreeMap<Attack, Beliefs> = Attack::ALL
            .into_iter()
            .filter_map(|attack| Some((attack, believe(attack.prepare(&series.heard)?))))
            .collect();
        if let Some((markov, trees)) =
            beliefs.get(&Attack::HiddenMarkov).zip(beliefs.get(&Attack::RunLengths))
        {
            let (clock, states) = (&clock_beliefs[0], series.states.len());
            let pooled =
                [0, 1].map(|fold| combined::beliefs(&markov[fold], &trees[fold], &clock[fold], states));
            beliefs.insert(Attack::Combined, pooled);
        }
        let clocks: Vec<Entry> = clock_beliefs.iter().map(|beliefs| Entry::new(series, beliefs)).collect();
        let (attacks, entries): (Vec<Attack>, Vec<Entry>) =
            beliefs.into_iter().map(|(attack, beliefs)| (attack, Entry::new(series, &beliefs))).unzip();

        let steps = series.all_scored(&series.days).count() as f64;
        let accuracy = |entry: &Entry| (entry.right[0] + entry.right[1]) as f64 / steps;
        let chosen = (0..2).filter_map(|fold| best(&entries, |entry| entry.right[fold] as f64));
        let winner = chosen.max_by(|&a, &b| accuracy(&entries[a]).total_cmp(&accuracy(&entries[b])));
        let per_step = attacks.iter().position(|&attack| attack == Attack::PerStepBayes);
        Self {
            attack: strongest(series, if entries.is_empty() { &clocks } else { &entries }),
            clock: strongest(series, &clocks),
            per_step: per_step.map(|index| entries[index].guesses.state.clone()),
            winner: winner.map(|index| attacks[index]),
            accuracies: attacks.into_iter().zip(entries.iter().map(accuracy)).collect(),
        }
    }
}

impl Entry {
    fn new(series: &Series, beliefs: &Beliefs) -> Self {
        let (rows, states) = (series.truth.len(), series.states.len());
        let mut guesses = Guesses { state: vec![0; rows], ranks: vec![vec![0; rows]; states] };
        let mut right = [0; 2];
        for (fold, beliefs) in beliefs.iter().enumerate() {
            for row in series.days.iter().filter(|day| day.fold == fold).flat_map(|day| day.rows.clone()) {
                let beliefs = &beliefs[row * states..][..states];
                let likeliest = best(beliefs, |&belief| belief.into()).unwrap_or(0) as u8;
                guesses.state[row] = likeliest;
                guesses.ranks.iter_mut().zip(beliefs).for_each(|(ranks, &belief)| ranks[row] = rank(belief));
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
        Self { auc: guesses.ranks.iter().enumerate().map(auc).collect(), guesses, right }
    }
}

/// The first of the candidates with the greatest merit.
fn best<T>(candidates: &[T], merit: impl Fn(&T) -> f64) -> Option<usize> {
    let merits = candidates.iter().map(merit).enumerate();
    merits.reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|(index, _)| index)
}

/// For each fold and each question, the guesses of the entry that answered it best in the other fold.
fn strongest(series: &Series, entries: &[Entry]) -> Guesses {
    let chosen = |merit: &dyn Fn(&Entry) -> f64| &entries[best(entries, merit).unwrap_or(0)].guesses;
    let mut guesses = entries[0].guesses.clone();
    for day in &series.days {
        let (other, rows) = (1 - day.fold, || day.rows.clone());
        guesses.state[rows()].copy_from_slice(&chosen(&|entry| entry.right[other] as f64).state[rows()]);
        for (state, ranks) in guesses.ranks.iter_mut().enumerate() {
            ranks[rows()].copy_from_slice(&chosen(&|entry| entry.auc[state][other]).ranks[state][rows()]);
        }
    }
    guesses
}
