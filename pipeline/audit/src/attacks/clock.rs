//! The baselines: guessing from the time of day, and weekday or weekend, without any action.
//!
//! A weak baseline would pass off knowledge of habits as a leak. So there are several, from sharp to
//! smooth, and the best is chosen as the best attacker is.

use super::{Attacker, TrainingSet, look_up, smooth};
use crate::series::{ActionSeries, DAY_SECONDS};

const SLOT_SECONDS: usize = 300;
const SLOTS: usize = DAY_SECONDS / SLOT_SECONDS;

/// The first suits most people.
pub(crate) fn baselines(actions: &ActionSeries) -> Vec<Box<dyn Attacker + '_>> {
    let clock = |reach, other_days| Box::new(Clock { actions, reach, other_days });
    vec![clock(4, 0.05), clock(0, 0.05), clock(16, 0.05), clock(8, 1.0), Box::new(CommonestState)]
}

struct CommonestState;

impl Attacker for CommonestState {
    fn predict(&self, training: &TrainingSet) -> Vec<f32> {
        training.prior().repeat(training.state.len())
    }
}

struct Clock<'a> {
    actions: &'a ActionSeries,
    /// How many slots on each side count too, the less the farther they are.
    reach: usize,
    /// How much weekdays count for the weekend, and the reverse.
    other_days: f32,
}

impl Attacker for Clock<'_> {
    fn predict(&self, training: &TrainingSet) -> Vec<f32> {
        let ActionSeries { weekend, second, .. } = self.actions;
        let cell = |row: usize| usize::from(weekend[row]) * SLOTS + second[row] as usize / SLOT_SECONDS;
        let (states, prior) = (training.states, training.prior());
        let mut counts = vec![0.0f32; 2 * SLOTS * states];
        training.examples().for_each(|(row, state)| counts[cell(row) * states + state] += 1.0);

        let mut table = vec![0.0; counts.len()];
        for (cell, shares) in table.chunks_mut(states).enumerate() {
            let (kind, slot) = (cell / SLOTS, cell % SLOTS);
            for offset in 0..=2 * self.reach {
                let near = (slot + SLOTS + offset - self.reach) % SLOTS;
                let weight = 1.0 - offset.abs_diff(self.reach) as f32 / (self.reach + 1) as f32;
                let of = |kind: usize| &counts[(kind * SLOTS + near) * states..][..states];
                for ((share, same), other) in shares.iter_mut().zip(of(kind)).zip(of(1 - kind)) {
                    *share += weight * (same + self.other_days * other);
                }
            }
            smooth(shares, &prior, 0.1);
        }
        look_up(&table, states, (0..self.actions.rows()).map(cell))
    }
}
