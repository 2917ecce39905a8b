//! Attacks on views of the actions, such as one digit or an earlier action.

use super::features::{BINS, Feature};
use super::markov::{HiddenMarkov, UNKNOWN};
use super::{Attacker, TrainingSet, normalise};
use crate::series::ActionSeries;

/// The clock is never taken to be surer than this.
const DOUBT: f32 = 1e-4;

/// The clock's beliefs, times the likelihood ratio that a hidden Markov model gives each view.
pub(super) fn update_clock(actions: &ActionSeries, views: &[Feature], training: &TrainingSet) -> Vec<f32> {
    let mut beliefs = training.clock.clone();
    if views.is_empty() {
        return beliefs;
    }
    let blind = HiddenMarkov::of(actions, &vec![0; actions.rows()]).predict(training);
    for view in views {
        let seeing = HiddenMarkov::of(actions, view).predict(training);
        for ((belief, seeing), blind) in beliefs.iter_mut().zip(seeing).zip(&blind) {
            *belief = (*belief + DOUBT) * (seeing + DOUBT) / (blind + DOUBT);
        }
        beliefs.chunks_mut(training.states).for_each(normalise);
    }
    beliefs
}

/// Reads the one of many views that best explains the clock's mistakes on the training days.
pub(super) struct BestView<'a> {
    pub actions: &'a ActionSeries,
    pub views: Vec<Feature>,
}

impl Attacker for BestView<'_> {
    fn predict(&self, training: &TrainingSet) -> Vec<f32> {
        let (states, examples) = (training.states, training.examples().collect::<Vec<_>>());
        let explained = |view: &Feature| {
            // For each value and then for all, the rows and the sums of the clock's mistakes.
            let (mut sums, mut rows) = (vec![0.0; (BINS + 1) * states], [1.0f32; BINS + 1]);
            for &(row, state) in examples.iter().filter(|&&(row, _)| view[row] != UNKNOWN) {
                let clock = &training.clock[row * states..][..states];
                for line in [usize::from(view[row]), BINS] {
                    sums[line * states..].iter_mut().zip(clock).for_each(|(sum, belief)| *sum -= belief);
                    sums[line * states + state] += 1.0;
                    rows[line] += 1.0;
                }
            }
            let squares = |line: usize| {
                sums[line * states..][..states].iter().map(|sum| sum * sum).sum::<f32>() / rows[line]
            };
            (0..BINS).map(squares).sum::<f32>() - squares(BINS)
        };
        let best = self.views.iter().map(|view| (explained(view), view)).max_by(|a, b| a.0.total_cmp(&b.0));
        update_clock(self.actions, best.map_or(&[], |(_, view)| std::slice::from_ref(view)), training)
    }
}
