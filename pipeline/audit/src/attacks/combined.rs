//! An attacker who pools the beliefs of others, whose mistakes partly cancel.
//!
//! The clock's share keeps it cautious. Without that, a learner's overfitting would mask a small
//! leak about a person with very regular habits.

use super::{Attack, Attacker, TrainingSet, markov, normalise, run_lengths};

/// No one's certainty may outvote all the others.
const DOUBT: f32 = 1e-4;

pub(super) const ATTACK: Attack = Attack {
    name: "combined",
    description: "Pools the sequence, the trees and the clock",
    prepare: |actions| (actions.symbols > 1).then(|| Box::new(GeometricMean) as _),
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
