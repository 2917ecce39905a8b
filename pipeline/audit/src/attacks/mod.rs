//! The eavesdroppers, and the baselines that they are measured against.
//!
//! None is handed more than the actions. A supervised one also learns from the states of half of the days.

pub(crate) mod bayes;
mod boosting;
mod clock;
mod combined;
pub(crate) mod features;
pub(crate) mod kmeans;
mod markov;
mod run_lengths;
pub(crate) mod timing;
pub(crate) mod windows;

use std::collections::BTreeMap;

pub(crate) use self::clock::baselines;
use crate::series::ActionSeries;

/// Every supervised attacker. Each may build on those before it, and of two that tie the earlier is reported.
pub(crate) const ATTACKS: [Attack; 5] =
    [bayes::ATTACK, markov::ATTACK, run_lengths::ATTACK, timing::ATTACK, combined::ATTACK];

/// A kind of supervised attacker.
pub(crate) struct Attack {
    /// Its name in scores and reports.
    pub name: &'static str,
    /// What it does, for people.
    pub description: &'static str,
    /// `None` if nothing that it reads ever varies, so that it knows no more than the clock.
    pub prepare: fn(&ActionSeries) -> Option<Box<dyn Attacker + '_>>,
}

/// The true states that an attacker may learn from.
pub(crate) struct TrainingSet {
    /// For each row, its state, or `None` where it is withheld.
    pub state: Vec<Option<u8>>,
    pub states: usize,
    /// What the clock predicts from these states.
    pub clock: Vec<f32>,
    /// What the attackers so far predict from them, by name.
    pub earlier: BTreeMap<&'static str, Vec<f32>>,
}

impl TrainingSet {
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
