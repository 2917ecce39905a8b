//! An eavesdropper who has learnt from other homes how actions move the odds of each state.
//!
//! Each home's regression is fitted against that home's own clock, and the weights are averaged.
//! So no home's habits pass for a leak in another.

use std::collections::BTreeMap;

use super::logistic::{self, Regression};
use super::summaries::{COUNT, Summary};
use super::{Attack, Attacker, Observed, TrainingSet, baselines};
use crate::series::{ActionSeries, Series};

pub(super) const ATTACK: Attack = Attack {
    name: "other_homes",
    description: "Has learnt from other homes",
    remedy: None,
    is_trained: false,
    reads_values: true,
    prepare: |seen| seen.varies().then(|| Box::new(Transfer(seen)) as _),
};

/// Hours of weekdays, then of weekends.
const HOURS: usize = 48;

struct Transfer<'a>(&'a Observed<'a>);

impl Attacker for Transfer<'_> {
    fn predict(&self, training: &TrainingSet) -> Vec<f32> {
        if training.transferred.is_empty() {
            return training.clock.clone();
        }
        logistic::predict(self.0.summaries(), &training.transferred, &training.clock)
    }
}

/// What one home teaches.
pub(crate) struct Home {
    user: String,
    inferred: bool,
    /// By state, its share of each hour.
    habits: BTreeMap<String, [f32; HOURS]>,
    /// By signal and state.
    weights: BTreeMap<(String, String), Summary>,
}

/// The homes that the attacker has learnt from.
#[derive(Default)]
pub(crate) struct OtherHomes(pub Vec<Home>);

impl Home {
    /// `None` if the series has nothing to teach.
    pub fn learn(user: &str, series: &Series) -> Option<Self> {
        if series.days.len() < 7 || series.states.len() < 2 {
            return None;
        }
        let mut training = TrainingSet::new(series.truth.clone(), &series.states);
        training.clock = baselines(&series.actions)[0].predict(&training);
        let mut weights = BTreeMap::new();
        for signal in series.signals() {
            let seen = Observed::new(signal);
            for (state, name) in series.states.iter().enumerate().filter(|_| seen.varies()) {
                let fitted = Regression(seen.summaries()).fit(&training, state);
                weights.insert((signal.name.clone(), name.clone()), fitted);
            }
        }
        let habit = |(state, name): (usize, &String)| {
            let mut counts = [(0.0, 0.0); HOURS];
            for (row, truth) in training.examples() {
                let (inside, all) = &mut counts[hour(&series.actions, row)];
                (*inside, *all) = (*inside + f32::from(truth == state), *all + 1.0f32);
            }
            (name.clone(), counts.map(|(inside, all)| inside / all.max(1.0)))
        };
        let habits = series.states.iter().enumerate().map(habit).collect();
        Some(Self { user: user.to_owned(), inferred: series.inferred, habits, weights })
    }
}

impl OtherHomes {
    /// Each state's weights for a user's signal, from homes other than the user's. Empty if there are none.
    pub fn weights(&self, user: &str, signal: &str, states: &[String]) -> Vec<Summary> {
        let of_state = |state: &String| {
            let key = (signal.to_owned(), state.clone());
            mean(self.0.iter().filter(|home| home.user != user).filter_map(|home| home.weights.get(&key)))
        };
        let weights: Vec<Option<Summary>> = states.iter().map(of_state).collect();
        if weights.iter().all(Option::is_none) {
            return Vec::new();
        }
        weights.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// For a user with no truth: each state that homes with a truth have, and at each row the belief in it
    /// by those homes' habits alone, and with the actions.
    pub fn beliefs(&self, actions: &ActionSeries) -> BTreeMap<&str, Vec<[f32; 2]>> {
        let (homes, seen) = (|| self.0.iter().filter(|home| !home.inferred), Observed::new(actions));
        let mut beliefs = BTreeMap::new();
        for state in homes().flat_map(|home| home.habits.keys()) {
            let key = (actions.name.clone(), state.clone());
            if !beliefs.contains_key(state.as_str())
                && let Some(habit) = mean(homes().filter_map(|home| home.habits.get(state)))
                && let Some(weights) = mean(homes().filter_map(|home| home.weights.get(&key)))
            {
                let of_row = |(row, summary)| {
                    let usual = habit[hour(actions, row)];
                    [&[0.0; COUNT], &weights].map(|weights| logistic::moved(usual, weights, summary))
                };
                beliefs.insert(state.as_str(), seen.summaries().iter().enumerate().map(of_row).collect());
            }
        }
        beliefs
    }
}

fn hour(actions: &ActionSeries, row: usize) -> usize {
    usize::from(actions.weekend[row]) * 24 + actions.second[row] as usize / 3600
}

fn mean<'a, const N: usize>(arrays: impl Iterator<Item = &'a [f32; N]>) -> Option<[f32; N]> {
    let (sums, count) = arrays.fold(([0.0; N], 0.0), |(sums, count): ([f32; N], f32), array| {
        (std::array::from_fn(|index| sums[index] + array[index]), count + 1.0)
    });
    (count > 0.0).then(|| sums.map(|sum| sum / count))
}
