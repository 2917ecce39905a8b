//! An attacker who pools the beliefs of others, whose mistakes partly cancel.
//!
//! The clock's share keeps it cautious. Without that, a learner's overfitting would mask a small
//! leak about a person with very regular habits.

use super::normalise;

/// No one's certainty may outvote all the others.
const DOUBT: f32 = 1e-4;

/// The weighted geometric mean of three beliefs, row after row.
pub(crate) fn beliefs(markov: &[f32], trees: &[f32], clock: &[f32], states: usize) -> Vec<f32> {
    let pooled = |((markov, trees), clock): ((&f32, &f32), &f32)| {
        ((markov + DOUBT) * (clock + DOUBT)).powf(0.4) * (trees + DOUBT).sqrt()
    };
    let mut beliefs: Vec<f32> = markov.iter().zip(trees).zip(clock).map(pooled).collect();
    beliefs.chunks_mut(states).for_each(normalise);
    beliefs
}
