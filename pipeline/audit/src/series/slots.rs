//! Rows on even slots of time, so that a fixed number of slots back is a fixed time ago.

use super::{ActionSeries, DAY_SECONDS};

/// A sparse or very long log gets longer slots, so that there are about this many at most.
const MOST_SLOTS: std::ops::RangeInclusive<usize> = 1 << 14..=1 << 18;

pub(crate) struct Slots {
    /// Each row's slot.
    pub of_row: Vec<usize>,
    /// Each slot's first row, if it has one.
    pub row: Vec<Option<u32>>,
    /// How many make a day: at least one.
    pub a_day: usize,
}

impl Slots {
    /// Slots of whole steps, of at least `shortest` milliseconds. There must be a row.
    pub fn new(actions: &ActionSeries, shortest: i64) -> Self {
        let (time, step) = (&actions.time, actions.cadence.covering);
        let most = (4 * time.len()).clamp(*MOST_SLOTS.start(), *MOST_SLOTS.end()) as i64;
        let length = shortest.max((time[time.len() - 1] - time[0]) / most);
        let steps_a_slot = ((length + step / 2) / step).max(1);
        let mut steps = 0;
        let slot = |row: usize| {
            // Counting steps keeps a regular series from drifting when its median wait is a little off.
            steps = match row.checked_sub(1).filter(|_| actions.cadence.regular) {
                Some(before) => steps + (time[row] - time[before] + step / 2) / step,
                None => (time[row] - time[0]) / step,
            };
            (steps / steps_a_slot) as usize
        };
        let of_row: Vec<usize> = (0..time.len()).map(slot).collect();
        let mut row = vec![None; of_row[of_row.len() - 1] + 1];
        of_row.iter().enumerate().rev().for_each(|(index, &slot)| row[slot] = Some(index as u32));
        let a_day = (DAY_SECONDS as f64 * 1000.0 / (step * steps_a_slot) as f64).round().max(1.0) as usize;
        Self { of_row, row, a_day }
    }

    pub fn count(&self) -> usize {
        self.row.len()
    }

    /// The row that lies `lag` slots after a slot.
    pub fn row_after(&self, slot: usize, lag: isize) -> Option<usize> {
        Some((*self.row.get(slot.checked_add_signed(lag)?)?)? as usize)
    }
}
