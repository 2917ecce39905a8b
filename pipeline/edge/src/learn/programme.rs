//! A programme: what to send at each time of a weekday and of a weekend, from settings alone.

use serde::{Deserialize, Serialize};

use crate::clock::{DAY, HOUR, MINUTE};
use crate::{LocalTime, TimeOfDay};

/// A weekend's programme starts on Friday evening and ends on Sunday's, this long before midnight, so that
/// a late night and the lie-in after it are planned together.
const EVENING: i64 = 6 * HOUR;

/// An application's way to plan ahead. It is given no reading, and holds nothing but settings.
/// Its values are in the unit of actions, and need not be actions.
pub(crate) trait Planner {
    /// The changes of a day that repeats, for someone who keeps these times.
    fn plan(&self, times: Times, thrift: f64) -> Vec<(TimeOfDay, f64)>;

    /// What suits someone who is up, and what suits them in bed.
    fn awake_and_asleep(&self) -> [f64; 2];

    /// What suits a state that never changes.
    fn steady(&self, state: u8) -> f64;

    /// A hash of all the settings that its plans depend on.
    fn fingerprint(&self) -> u64;
}

/// When someone gets up and goes to bed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Times {
    pub wake: TimeOfDay,
    pub bed: TimeOfDay,
}

impl Times {
    pub fn is_in_bed(self, hour: f64) -> bool {
        (hour - self.bed.hour()).rem_euclid(24.0) < self.night_hours()
    }

    pub fn night_hours(self) -> f64 {
        (self.wake.hour() - self.bed.hour()).rem_euclid(24.0)
    }
}

/// Which of the two kinds of day is in force: 0 on weekdays, and 1 from Friday evening to Sunday evening.
pub(super) fn kind_of_day(clock: LocalTime) -> usize {
    clock.before(-EVENING).is_weekend().into()
}

/// For each kind of day, the times at which the value changes, in their order. The last one lasts past midnight.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Programme<T>([Box<[(TimeOfDay, T)]>; 2]);

impl Programme<f64> {
    /// The programme for someone's times on weekdays and at weekends.
    pub fn planned(planner: &dyn Planner, times: [Times; 2], thrift: f64) -> Self {
        let weekday = planner.plan(times[0], thrift);
        let weekend = if times[0] == times[1] { weekday.clone() } else { planner.plan(times[1], thrift) };
        Self::new([weekday, weekend])
    }
}

impl<T: Copy + PartialEq> Programme<T> {
    /// Neither day may be empty.
    pub fn new(days: [Vec<(TimeOfDay, T)>; 2]) -> Self {
        Self(days.map(|mut changes| {
            changes.sort_by_key(|&(time, _)| time);
            changes.into()
        }))
    }

    pub fn map<U>(&self, convert: impl Fn(T) -> U) -> Programme<U> {
        Programme(
            self.0.each_ref().map(|day| day.iter().map(|&(time, value)| (time, convert(value))).collect()),
        )
    }

    pub fn at(&self, clock: LocalTime) -> T {
        let (day, now) = (&self.0[kind_of_day(clock)], clock.time_of_day());
        let passed = day.partition_point(|&(time, _)| time <= now);
        day[passed.checked_sub(1).unwrap_or(day.len() - 1)].1
    }

    /// The next change within two days of `now`, where `clock` gives the local time of an instant.
    pub fn next_change(&self, now: i64, clock: impl Fn(i64) -> LocalTime) -> Option<(i64, T)> {
        let (current, mut time) = (self.at(clock(now)), now - now.rem_euclid(MINUTE));
        while time < now + 2 * DAY {
            // The kind of day and a zone's offset change on the half hour, which cuts the leap to the next change.
            let of_day = clock(time).time_of_day();
            let changes =
                self.0[kind_of_day(clock(time))].iter().map(|&(change, _)| of_day.minutes_until(change));
            time +=
                changes.filter(|&minutes| minutes > 0).fold(30 - of_day.minutes() % 30, i64::min) * MINUTE;
            if self.at(clock(time)) != current {
                return Some((time, self.at(clock(time))));
            }
        }
        None
    }
}
