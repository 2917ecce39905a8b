//! The baselines: guessing from the time of day and the day of the week, without any action.
//!
//! A weak baseline would pass off knowledge of habits as a leak. So there are several, from sharp to
//! smooth, and the one that does best on unseen days is used.

use super::{Attacker, TrainingSet, look_up, smooth};
use crate::series::{ActionSeries, DAY_SECONDS};

const SLOT_SECONDS: usize = 300;
const SLOTS: usize = DAY_SECONDS / SLOT_SECONDS;

/// The first suits most people.
pub(crate) fn baselines(actions: &ActionSeries) -> Vec<Box<dyn Attacker + '_>> {
    let clock = |reach, like_days, other_days| Box::new(Clock { actions, reach, like_days, other_days });
    vec![
        clock(4, 1.0, 0.05),
        clock(0, 1.0, 0.05),
        clock(16, 1.0, 0.05),
        clock(8, 1.0, 1.0),
        clock(4, 0.02, 0.005),
        clock(8, 0.2, 0.02),
        Box::new(CommonestState),
    ]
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
    /// How much one weekday counts for another, and Saturday for Sunday.
    like_days: f32,
    /// How much weekdays count for the weekend, and the reverse.
    other_days: f32,
}

impl Attacker for Clock<'_> {
    fn predict(&self, training: &TrainingSet) -> Vec<f32> {
        let ActionSeries { weekday, second, .. } = self.actions;
        let cell = |row: usize| usize::from(weekday[row]) * SLOTS + second[row] as usize / SLOT_SECONDS;
        let (states, prior) = (training.states, training.prior());
        let mut counts = vec![0.0f32; 7 * SLOTS * states];
        training.examples().for_each(|(row, state)| counts[cell(row) * states + state] += 1.0);

        let mut by_time = vec![0.0; counts.len()];
        for (sums, counts) in by_time.chunks_mut(SLOTS * states).zip(counts.chunks(SLOTS * states)) {
            for offset in 0..=2 * self.reach {
                let weight = 1.0 - offset.abs_diff(self.reach) as f32 / (self.reach + 1) as f32;
                let (wrapped, first) = counts.split_at((SLOTS + offset - self.reach) % SLOTS * states);
                let (start, end) = sums.split_at_mut(first.len());
                add(start, first, weight);
                add(end, wrapped, weight);
            }
        }
        let mut table = vec![0.0; counts.len()];
        for (day, sums) in table.chunks_mut(SLOTS * states).enumerate() {
            for (other, counts) in by_time.chunks(SLOTS * states).enumerate() {
                let weight = if (day < 5) == (other < 5) { self.like_days } else { self.other_days };
                add(sums, counts, if other == day { 1.0 } else { weight });
            }
        }
        table.chunks_mut(states).for_each(|shares| smooth(shares, &prior, 0.1));
        look_up(&table, states, (0..self.actions.rows()).map(cell))
    }
}

fn add(sums: &mut [f32], counts: &[f32], weight: f32) {
    sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += weight * count);
}
