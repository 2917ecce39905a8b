//! Ridge logistic regression of each state against the rest, with the clock's log odds as the offset.
//!
//! It has few weights and starts from the clock, so it learns from few days and loses little on noise.

use super::summaries::{COUNT, Summary};
use super::{Attacker, TrainingSet, normalise};

/// At most so many evenly spaced rows are fitted.
const SAMPLE: usize = 1000;

/// The penalty, for each row. Neighbouring rows are alike, so it is far above that for independent ones.
const PENALTY: f32 = 0.003;
const SWEEPS: usize = 6;

/// The clock is never taken to be surer than this.
const DOUBT: f32 = 0.002;

/// On each row's summaries.
pub(super) struct Regression<'a>(pub &'a [Summary]);

impl Regression<'_> {
    /// One state's weights, by coordinate descent.
    pub fn fit(&self, training: &TrainingSet, state: usize) -> Summary {
        let stride = training.examples().count().div_ceil(SAMPLE).max(1);
        let example = |(row, truth): (usize, usize)| {
            (&self.0[row], f32::from(truth == state), odds(training.clock[row * training.states + state]))
        };
        let mut examples: Vec<_> = training.examples().step_by(stride).map(example).collect();
        let (mut weights, penalty) = ([0.0; COUNT], PENALTY * examples.len().max(1) as f32);
        for column in (0..SWEEPS).flat_map(|_| 0..COUNT) {
            let (mut slope, mut curvature) = (-penalty * weights[column], penalty);
            for &(summary, truth, odds) in &examples {
                let (value, belief) = (summary[column], chance(odds));
                slope += value * (truth - belief);
                curvature += value * value * belief * (1.0 - belief);
            }
            let step = (slope / curvature).clamp(-1.0, 1.0);
            weights[column] += step;
            examples.iter_mut().for_each(|(summary, _, odds)| *odds *= (step * summary[column]).exp());
        }
        weights
    }
}

impl Attacker for Regression<'_> {
    fn predict(&self, training: &TrainingSet) -> Vec<f32> {
        let weights: Vec<Summary> = (0..training.states).map(|state| self.fit(training, state)).collect();
        predict(self.0, &weights, &training.clock)
    }
}

/// The clock's beliefs, moved by each state's weights.
pub(super) fn predict(summaries: &[Summary], weights: &[Summary], clock: &[f32]) -> Vec<f32> {
    let mut beliefs = clock.to_vec();
    for (beliefs, summary) in beliefs.chunks_mut(weights.len()).zip(summaries) {
        beliefs
            .iter_mut()
            .zip(weights)
            .for_each(|(belief, weights)| *belief = moved(*belief, weights, summary));
        normalise(beliefs);
    }
    beliefs
}

/// One belief, moved by its state's weights.
pub(super) fn moved(belief: f32, weights: &Summary, summary: &Summary) -> f32 {
    let evidence: f32 = weights.iter().zip(summary).map(|(weight, value)| weight * value).sum();
    chance(odds(belief) * evidence.clamp(-30.0, 30.0).exp())
}

fn odds(chance: f32) -> f32 {
    (chance + DOUBT) / (1.0 - chance + DOUBT)
}

fn chance(odds: f32) -> f32 {
    odds.min(1e30) / (1.0 + odds.min(1e30))
}
