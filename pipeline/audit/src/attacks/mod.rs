//! The eavesdroppers, and the baselines that they are measured against.
//!
//! None is handed more than the actions. A supervised one is also taught the states of half of the days.

mod bayes;
mod boosting;
mod clock;
pub(crate) mod combined;
pub(crate) mod features;
pub(crate) mod kmeans;
mod markov;
mod run_lengths;
mod timing;
pub(crate) mod windows;

use serde::{Deserialize, Serialize};

use crate::series::Overheard;

/// A supervised attacker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attack {
    /// The likeliest state given one action.
    PerStepBayes,
    /// A hidden Markov model with the clock.
    HiddenMarkov,
    /// Gradient-boosted trees on the clock, run lengths, neighbours and moving means.
    RunLengths,
    /// The same trees on the clock and the messages' gaps and sizes, without their content.
    Timing,
    /// The pooled beliefs of the Markov model, the trees on run lengths, and the clock.
    Combined,
}

impl Attack {
    /// Every attacker. Of two that do equally well, the earlier is reported.
    pub(crate) const ALL: [Self; 5] =
        [Self::PerStepBayes, Self::HiddenMarkov, Self::RunLengths, Self::Timing, Self::Combined];

    /// `None` if nothing that it reads ever varies, so that it knows no more than the clock.
    /// The combined attacker is made from the others' beliefs, and is not prepared here.
    pub(crate) fn prepare(self, heard: &Overheard) -> Option<Box<dyn Attacker + '_>> {
        match self {
            Self::Timing => Some(Box::new(timing::attacker(heard)?)),
            Self::Combined => None,
            _ if heard.symbols == 1 => None,
            Self::PerStepBayes => Some(Box::new(bayes::PerStepBayes(heard))),
            Self::HiddenMarkov => Some(Box::new(markov::HiddenMarkov(heard))),
            Self::RunLengths => Some(Box::new(run_lengths::attacker(heard))),
        }
    }

    /// What it is, for people.
    pub fn description(self) -> &'static str {
        match self {
            Self::PerStepBayes => "Reads one action at a time",
            Self::HiddenMarkov => "Follows the sequence (hidden Markov model)",
            Self::RunLengths => "Learns run lengths and neighbours (boosted trees)",
            Self::Timing => "Sees only timing, gaps and sizes",
            Self::Combined => "Pools the sequence, the trees and the clock",
        }
    }
}

pub(crate) use clock::baselines;

/// The true states that an attacker may learn from.
pub(crate) struct Lesson {
    /// For each row, its state, or `None` where it is withheld.
    pub state: Vec<Option<u8>>,
    pub states: usize,
}

impl Lesson {
    fn taught(&self) -> impl Iterator<Item = (usize, usize)> {
        self.state.iter().enumerate().filter_map(|(row, state)| Some((row, usize::from((*state)?))))
    }

    /// Each state's share of the lesson, never quite 0.
    fn prior(&self) -> Vec<f32> {
        let mut counts = vec![0.01; self.states];
        self.taught().for_each(|(_, state)| counts[state] += 1.0);
        normalise(&mut counts);
        counts
    }
}

pub(crate) trait Attacker {
    /// The probability of each state at each row, row after row.
    fn beliefs(&self, lesson: &Lesson) -> Vec<f32>;
}

fn normalise(weights: &mut [f32]) {
    let total: f32 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
}

/// Turns counts into probabilities that lean on `fallback` as if it were `weight` more observations.
fn lean_on(counts: &mut [f32], fallback: &[f32], weight: f32) {
    counts.iter_mut().zip(fallback).for_each(|(count, share)| *count += weight * share);
    normalise(counts);
}

/// Beliefs that are looked up: `table` has a row of `states` probabilities for each key.
fn look_up(table: &[f32], states: usize, keys: impl ExactSizeIterator<Item = usize>) -> Vec<f32> {
    let mut beliefs = Vec::with_capacity(keys.len() * states);
    keys.for_each(|key| beliefs.extend_from_slice(&table[key * states..][..states]));
    beliefs
}
