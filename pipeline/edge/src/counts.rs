//! A task's totals, for metrics. None of them is about any one user.

use std::ops::AddAssign;

/// The upper ends of the bands, in bits.
const BOUNDS: [f64; 10] = [0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1.0, 1.5, 2.0, f64::INFINITY];

/// What a task has met since it was made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    /// Users in memory.
    pub users: u64,
    /// Those of them who have had a decision.
    pub users_by_mi: MiBands,
    /// Readings dated before a step that was already decided. They count in the step in which they arrive.
    pub late_readings: u64,
    /// Records that had been seen before, and changed nothing.
    pub repeats: u64,
    /// Steps that no tick asked for, as after an outage.
    pub skipped_steps: u64,
    /// Times that a user's steps went back, after a tick from the future.
    pub rewinds: u64,
    /// Records that were dropped, since they were dated before their user's erasure.
    pub erased_readings: u64,
}

/// Users, counted by the mutual information at their last decision.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct MiBands([u64; BOUNDS.len()]);

impl MiBands {
    /// Follows one user's information. `None` is a user who is not counted.
    pub(crate) fn shift(&mut self, from: Option<f64>, to: Option<f64>) {
        let band = |bits: f64| BOUNDS.partition_point(|&bound| bound < bits);
        to.into_iter().for_each(|bits| self.0[band(bits)] += 1);
        from.into_iter().for_each(|bits| self.0[band(bits)] -= 1);
    }

    /// Each bound in bits, with the number of users at or below it. The last bound is infinite.
    pub fn cumulative(&self) -> impl Iterator<Item = (f64, u64)> {
        BOUNDS.into_iter().enumerate().map(|(band, bound)| (bound, self.0[..=band].iter().sum()))
    }
}

impl AddAssign for MiBands {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(users, more)| *users += more);
    }
}
