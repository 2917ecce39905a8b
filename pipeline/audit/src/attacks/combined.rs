//! An attacker who pools the beliefs of others, whose mistakes partly cancel.
//!
//! The clock's share keeps it cautious. Without that, a learner's overfitting would mask a small
//! leak about a person with very regular habits.

use super::{Attack, Attacker, TrainingSet, markov, normalise, run_lengths};

/// No one's certainty may outvote all the others.
const DOUBT: f32 = 1e-4;

pub(crate) const ATTACK: Attack = Attack {
    name: "combined",
    description: "Pools the sequence, the trees and the clock",
    remedy: None,
    is_trained: true,
    reads_values: true,
    prepare: |seen| seen.varies().then(|| Box::new(GeometricMean) as _),
};

struct GeometricMean;

impl Attacker for GeometricMean {
    fn predict(&self, training: &TrainingSet) -> Vec<f32> {
        let [markov, trees] =
            [markov::ATTACK, run_lengths::ATTACK].map(|attack| &training.earlier[attack.name]);
        let pooled = |((markov, trees), clock): ((&f32, &f32), &f32)| {
            ((markov + DOUBT) * (clock + DOUBT)).powf(0.4) * (trees + DOUBT).sqrt()
        };
        let mut beliefs: Vec<f32> = markov.iter().zip(trees).zip(&training.clock).map(pooled).collect();
        beliefs.chunks_mut(training.states).for_each(normalise);
        beliefs
    }
}

/// The clock's beliefs, moved by what each signal's beliefs add to them.
pub(crate) fn of_signals(signals: &[Vec<f32>], clock: &[f32], states: usize) -> Vec<f32> {
    let mut pooled = clock.to_vec();
    for beliefs in signals {
        let factors = beliefs.iter().zip(clock).map(|(belief, clock)| (belief + DOUBT) / (clock + DOUBT));
        pooled.iter_mut().zip(factors).for_each(|(pooled, factor)| *pooled *= factor);
        pooled.chunks_mut(states).for_each(normalise);
    }
    pooled
}
