//! A hidden Markov model whose transitions follow the clock, decoded forwards and backwards.
//!
//! An action's probability depends on the action before it as well as on the state. Otherwise a
//! set-point that is merely held would count as fresh evidence at every step.

use super::{Attack, Attacker, TrainingSet, normalise, smooth};
use crate::series::ActionSeries;

const HOURS: usize = 24;

/// A row at which a view has nothing to show. It is no evidence, since it would only date the row.
pub(super) const UNKNOWN: u8 = u8::MAX;

pub(super) const ATTACK: Attack = Attack {
    name: "hidden_markov",
    description: "Follows the sequence (hidden Markov model)",
    remedy: None,
    is_trained: true,
    reads_values: true,
    prepare: |seen| {
        seen.varies().then(|| Box::new(HiddenMarkov::of(seen.actions, &seen.actions.symbol)) as _)
    },
};

pub(super) struct HiddenMarkov<'a> {
    actions: &'a ActionSeries,
    /// What it reads at each row: the action, or some view of the actions.
    symbol: &'a [u8],
    symbols: usize,
}

/// Tables of probabilities, indexed in the order given.
struct Model {
    /// Weekend, hour, state: where a stretch of rows starts.
    start: Vec<f32>,
    /// Weekend, hour, state, next state.
    transition: Vec<f32>,
    /// Last action (or none, after a break), state, action.
    emission: Vec<f32>,
}

impl<'a> HiddenMarkov<'a> {
    pub fn of(actions: &'a ActionSeries, symbol: &'a [u8]) -> Self {
        Self {
            actions,
            symbol,
            symbols: symbol
                .iter()
                .filter(|&&symbol| symbol != UNKNOWN)
                .max()
                .map_or(1, |&last| usize::from(last) + 1),
        }
    }

    fn hour(&self, row: usize) -> usize {
        usize::from(self.actions.weekend[row]) * HOURS + self.actions.second[row] as usize / 3600
    }

    fn follows_on(&self, row: usize) -> bool {
        row > 0 && !self.actions.cadence.is_break(self.actions.time[row] - self.actions.time[row - 1])
    }

    fn emission_index(&self, row: usize, state: usize, states: usize) -> usize {
        let Self { symbol, symbols, .. } = self;
        let last = if self.follows_on(row) { usize::from(symbol[row - 1]).min(*symbols) } else { *symbols };
        (last * states + state) * symbols + usize::from(symbol[row])
    }

    fn learn(&self, training: &TrainingSet) -> Model {
        let (states, symbols, prior) = (training.states, self.symbols, training.prior());
        let mut start = vec![0.0; 2 * HOURS * states];
        let mut transition = vec![0.0; 2 * HOURS * states * states];
        let mut emission = vec![0.0; (symbols + 1) * states * symbols];
        for (row, state) in training.examples() {
            start[self.hour(row) * states + state] += 1.0;
            if self.symbol[row] != UNKNOWN {
                emission[self.emission_index(row, state, states)] += 1.0;
            }
            if let Some(before) = self.follows_on(row).then(|| training.state[row - 1]).flatten() {
                transition[(self.hour(row) * states + usize::from(before)) * states + state] += 1.0;
            }
        }
        start.chunks_mut(states).for_each(|counts| smooth(counts, &prior, 4.0));

        let mut all_day = pooled(&transition, states * states);
        all_day.chunks_mut(states).for_each(|counts| smooth(counts, &prior, 0.5));
        let mut by_hour = pooled(&transition, HOURS * states * states);
        smooth_rows(&mut by_hour, &all_day, states, 8.0);
        smooth_rows(&mut transition, &by_hour, states, 16.0);

        let mut by_state = pooled(&emission, states * symbols);
        smooth_rows(&mut by_state, &vec![1.0 / symbols as f32; symbols], symbols, 1.0);
        smooth_rows(&mut emission, &by_state, symbols, 30.0);
        Model { start, transition, emission }
    }
}

/// Sums a table over its leading indices, leaving `length` counts.
fn pooled(counts: &[f32], length: usize) -> Vec<f32> {
    (0..length).map(|cell| counts[cell..].iter().step_by(length).sum()).collect()
}

/// Lets each row of `width` counts lean on the matching row of a coarser table.
fn smooth_rows(counts: &mut [f32], coarser: &[f32], width: usize, weight: f32) {
    for (counts, fallback) in counts.chunks_mut(width).zip(coarser.chunks(width).cycle()) {
        smooth(counts, fallback, weight);
    }
}

impl Attacker for HiddenMarkov<'_> {
    fn predict(&self, training: &TrainingSet) -> Vec<f32> {
        let (model, states, rows) = (self.learn(training), training.states, self.actions.rows());
        let transition = |row| model.transition[self.hour(row) * states * states..].chunks(states);
        let weigh_by_action = |row: usize, weights: &mut [f32]| {
            if self.symbol[row] == UNKNOWN {
                return normalise(weights);
            }
            let likelihoods =
                model.emission[self.emission_index(row, 0, states)..].iter().step_by(self.symbols);
            weights.iter_mut().zip(likelihoods).for_each(|(weight, likelihood)| *weight *= likelihood);
            normalise(weights);
        };

        let mut beliefs = vec![0.0; rows * states];
        for row in 0..rows {
            let (past, now) = beliefs[..(row + 1) * states].split_at_mut(row * states);
            if self.follows_on(row) {
                for (was, moves) in past[(row - 1) * states..].iter().zip(transition(row)) {
                    now.iter_mut().zip(moves).for_each(|(belief, chance)| *belief += was * chance);
                }
            } else {
                now.copy_from_slice(&model.start[self.hour(row) * states..][..states]);
            }
            weigh_by_action(row, now);
        }

        let (mut future, mut earlier) = (vec![1.0; states], vec![1.0; states]);
        for (row, now) in beliefs.chunks_mut(states).enumerate().rev() {
            now.iter_mut().zip(&future).for_each(|(belief, weight)| *belief *= weight);
            normalise(now);
            if self.follows_on(row) {
                weigh_by_action(row, &mut future);
                for (weight, moves) in earlier.iter_mut().zip(transition(row)) {
                    *weight = moves.iter().zip(&future).map(|(chance, weight)| chance * weight).sum();
                }
                std::mem::swap(&mut future, &mut earlier);
            } else {
                future.fill(1.0);
            }
        }
        beliefs
    }
}
