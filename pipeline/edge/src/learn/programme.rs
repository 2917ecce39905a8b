//! A programme: one action for each hour of a weekday and of a weekend, planned ahead.

use serde::{Deserialize, Serialize};
use statrs::function::erf::erf;

use crate::clock::HOUR;
use crate::{LocalTime, TimeOfDay};

pub(crate) const HOURS: usize = 24;

/// How far people miss their usual times: one standard deviation, in hours.
const JITTER: f64 = 1.0;

/// A weekend's programme starts on Friday evening and ends on Sunday's, this long before midnight, so that
/// a late night and the lie-in after it are planned together.
const EVENING: i64 = 6 * HOUR;

/// An application's way to plan ahead. It is given no reading, and holds nothing but settings.
///
/// Shares say how likely each state is. A day is the shares of each hour in turn.
pub(crate) trait Planner {
    /// The shares of someone at home who is asleep with this probability.
    fn shares(&self, asleep: f32) -> Vec<f32>;

    /// The best action for each hour of a day that repeats.
    fn plan(&self, day: &[f32], thrift: f64) -> [u8; HOURS];

    /// The best action for shares that never change.
    fn steady(&self, shares: &[f32]) -> u8;

    /// Whether nobody is there in `state`.
    fn is_absent(&self, state: u8) -> bool;

    /// A hash of all the settings that its plans depend on.
    fn fingerprint(&self) -> u64;
}

/// When someone gets up and goes to bed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub(crate) struct Times {
    pub wake: TimeOfDay,
    pub bed: TimeOfDay,
}

impl Times {
    pub fn is_in_bed(self, hour: f64) -> bool {
        self.since_bed(hour) < self.since_bed(self.wake.hour())
    }

    fn since_bed(self, hour: f64) -> f64 {
        (hour - self.bed.hour()).rem_euclid(24.0)
    }

    /// The day of someone who keeps these times, more or less.
    pub fn day(self, planner: &dyn Planner) -> Vec<f32> {
        let passed = |hours: f64| 0.5 * erf(hours / JITTER / std::f64::consts::SQRT_2);
        let night = self.since_bed(self.wake.hour());
        let asleep = |hour: usize| {
            let since_bed = self.since_bed(hour as f64 + 0.5);
            // Last night's sleep, tonight's and the next.
            [24.0, 0.0, -24.0]
                .map(|shift| passed(since_bed + shift) - passed(since_bed + shift - night))
                .iter()
                .sum::<f64>()
        };
        (0..HOURS).flat_map(|hour| planner.shares(asleep(hour) as f32)).collect()
    }
}

/// Which of the two kinds of day is in force: 0 on weekdays, and 1 from Friday evening to Sunday evening.
pub(super) fn kind_of_day(clock: LocalTime) -> usize {
    clock.before(-EVENING).is_weekend().into()
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Programme([[u8; HOURS]; 2]);

impl Programme {
    /// The programme for a weekday and a weekend's day.
    pub fn new(planner: &dyn Planner, days: [Vec<f32>; 2], thrift: f64) -> Self {
        let weekday = planner.plan(&days[0], thrift);
        Self([weekday, if days[0] == days[1] { weekday } else { planner.plan(&days[1], thrift) }])
    }

    pub fn action(&self, clock: LocalTime) -> u8 {
        self.0[kind_of_day(clock)][clock.hour() as usize]
    }

    pub fn fits(&self, actions: usize) -> bool {
        self.0.as_flattened().iter().all(|&action| usize::from(action) < actions)
    }
}
