//! The eavesdroppers, and the baselines that they are measured against.
//!
//! None is handed more than the actions. A supervised one also learns from the states of half of the days.

pub(crate) mod bayes;
mod boosting;
mod clock;
pub(crate) mod combined;
mod copies;
mod correlation;
pub(crate) mod delayed;
mod digits;
pub(crate) mod features;
pub(crate) mod kmeans;
mod logistic;
mod markov;
mod odd_days;
mod other_homes;
mod replay;
mod run_lengths;
mod summaries;
mod timing;
pub(crate) mod vectors;
mod views;
pub(crate) mod windows;

use std::cell::OnceCell;
use std::collections::BTreeMap;

pub(crate) use self::clock::baselines;
pub(crate) use self::delayed::LagSearch;
pub(crate) use self::other_homes::{Home, OtherHomes};
use self::summaries::Summary;
use crate::series::{ActionSeries, Slots, is_absence};

/// Every supervised attacker. Each may build on those before it, and of two that tie the earlier is reported.
pub(crate) static ATTACKS: &[Attack] = &[
    timing::ATTACK,
    bayes::ATTACK,
    markov::ATTACK,
    run_lengths::ATTACK,
    combined::ATTACK,
    delayed::ATTACK,
    copies::ATTACK,
    digits::ATTACK,
    summaries::ATTACK,
    replay::ATTACK,
    odd_days::ATTACK,
    other_homes::ATTACK,
];

/// A kind of supervised attacker.
pub(crate) struct Attack {
    /// Its name in scores and reports.
    pub name: &'static str,
    /// What it does, for people.
    pub description: &'static str,
    /// What to change if it is the strongest, beyond the general advice.
    pub remedy: Option<&'static str>,
    /// Whether it learns from the user's own states. One that does not cannot be flattered by the calendar.
    pub is_trained: bool,
    /// Whether it is run on each signal. If not, it is run once.
    pub reads_values: bool,
    /// `None` if nothing that it reads ever varies, so that it knows no more than the clock.
    pub prepare: for<'a> fn(&'a Observed<'a>) -> Option<Box<dyn Attacker + 'a>>,
}

/// One signal, and what several attackers derive from it.
pub(crate) struct Observed<'a> {
    pub actions: &'a ActionSeries,
    slots: Slots,
    summaries: OnceCell<Vec<Summary>>,
}

impl<'a> Observed<'a> {
    pub fn new(actions: &'a ActionSeries) -> Self {
        Self { actions, slots: Slots::new(actions, 0), summaries: OnceCell::new() }
    }

    fn varies(&self) -> bool {
        self.actions.symbols > 1
    }

    fn summaries(&self) -> &[Summary] {
        self.summaries.get_or_init(|| summaries::of(self.actions))
    }
}

/// The true states that an attacker may learn from.
#[derive(Clone, Default)]
pub(crate) struct TrainingSet {
    /// For each row, its state, or `None` where it is withheld.
    pub state: Vec<Option<u8>>,
    pub states: usize,
    /// The state that means that nobody is in, if there is one.
    pub absence: Option<usize>,
    /// What the clock predicts from these states.
    pub clock: Vec<f32>,
    /// What the attackers so far predict from them, by name.
    pub earlier: BTreeMap<&'static str, Vec<f32>>,
    /// The lags at which the signal shows these states, in slots.
    pub lags: Vec<isize>,
    /// Each state's weights, as other homes have taught them. Empty if there are no such homes.
    pub transferred: Vec<Summary>,
}

impl TrainingSet {
    pub fn new(state: Vec<Option<u8>>, names: &[String]) -> Self {
        Self {
            state,
            states: names.len(),
            absence: names.iter().position(|name| is_absence(name)),
            ..Self::default()
        }
    }

    fn examples(&self) -> impl Iterator<Item = (usize, usize)> {
        self.state.iter().enumerate().filter_map(|(row, state)| Some((row, usize::from((*state)?))))
    }

    /// Each state's share of the training, never quite 0.
    fn prior(&self) -> Vec<f32> {
        let mut counts = vec![0.01; self.states];
        self.examples().for_each(|(_, state)| counts[state] += 1.0);
        normalise(&mut counts);
        counts
    }
}

pub(crate) trait Attacker {
    /// The probability of each state at each row, row after row.
    fn predict(&self, training: &TrainingSet) -> Vec<f32>;
}

fn normalise(weights: &mut [f32]) {
    let total: f32 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
}

/// Turns counts into probabilities that lean on `fallback` as if it were `weight` more observations.
fn smooth(counts: &mut [f32], fallback: &[f32], weight: f32) {
    counts.iter_mut().zip(fallback).for_each(|(count, share)| *count += weight * share);
    normalise(counts);
}

/// Beliefs that are looked up: `table` has a row of `states` probabilities for each key.
fn look_up(table: &[f32], states: usize, keys: impl ExactSizeIterator<Item = usize>) -> Vec<f32> {
    let mut beliefs = Vec::with_capacity(keys.len() * states);
    keys.for_each(|key| beliefs.extend_from_slice(&table[key * states..][..states]));
    beliefs
}
