//! What a simulated occupant does: a weekly timetable, kept more or less closely.

use adaparl_edge::apps::thermostat::State::{self, Away, Relaxed, Sleeping, Working};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::Regularity;

/// Each entry starts at its hour and lasts until the next. The last is bedtime.
type Timetable = &'static [(f64, State)];

const OFFICE_DAY: Timetable = &[
    (6.75, Working),
    (7.5, Relaxed),
    (8.0, Working),
    (8.25, Away),
    (12.5, Away),
    (17.0, Working),
    (18.25, Relaxed),
    (19.5, Working),
    (20.0, Relaxed),
    (22.5, Working),
    (22.75, Sleeping),
];

const PART_TIME_DAY: Timetable = &[
    (7.5, Working),
    (8.5, Relaxed),
    (10.0, Working),
    (11.5, Relaxed),
    (13.0, Away),
    (17.5, Working),
    (19.0, Relaxed),
    (21.0, Relaxed),
    (22.75, Working),
    (23.0, Sleeping),
];

const FREE_DAY: Timetable = &[
    (8.25, Working),
    (9.0, Relaxed),
    (10.25, Working),
    (12.25, Relaxed),
    (14.0, Away),
    (16.5, Relaxed),
    (18.0, Working),
    (19.25, Relaxed),
    (22.75, Working),
    (23.0, Sleeping),
];

/// Nothing lasts less than this, in hours.
const SHORTEST: f64 = 0.1;

/// An activity begins, `hour` hours after the midnight that starts its day.
#[derive(Debug, Clone, Copy)]
pub(super) struct Change {
    pub hour: f64,
    pub state: State,
}

pub(super) struct Occupant {
    /// The standard deviation of every time in the timetable, in hours.
    jitter: f64,
    /// How often an entry gives way to another activity, and a day to another kind.
    whim: f64,
    /// Early birds and night owls, in hours.
    shift: f64,
    weekday: Timetable,
}

impl Occupant {
    pub fn new(regularity: Regularity, random: &mut impl Rng) -> Self {
        let (jitter, whim) = match regularity {
            Regularity::Regular => (0.1, 0.03),
            Regularity::Medium => (0.4, 0.2),
            Regularity::Irregular => (0.9, 0.5),
        };
        Self { jitter, whim, shift: random.random_range(-0.75..0.75), weekday: OFFICE_DAY }
    }

    /// The same person after a change of behaviour.
    pub fn changed(regularity: Regularity, random: &mut impl Rng) -> Self {
        Self { weekday: PART_TIME_DAY, ..Self::new(regularity, random) }
    }

    /// One day from getting up to going to bed, which is before 03:00 the next morning.
    pub fn day(&self, weekend: bool, random: &mut impl Rng) -> Vec<Change> {
        let timetable = match (random.random_bool(self.whim / 2.0), weekend) {
            (true, _) => [OFFICE_DAY, PART_TIME_DAY, FREE_DAY][random.random_range(0..3u8) as usize],
            (false, true) => FREE_DAY,
            (false, false) => self.weekday,
        };
        let mut earliest: f64 = 4.0;
        let entries = timetable.iter().enumerate().map(|(index, &(hour, planned))| {
            let latest = 27.0 - SHORTEST * (timetable.len() - index) as f64;
            let hour = hour + self.shift + self.jitter * random.sample::<f64, _>(StandardNormal);
            let hour = hour.max(earliest).min(latest);
            earliest = hour + SHORTEST;
            // Getting up and going to bed are not open to whims.
            let free = index > 0 && planned != Sleeping && random.random_bool(self.whim);
            let other = [Away, Working, Relaxed, Relaxed][random.random_range(0..4u8) as usize];
            Change { hour, state: if free { other } else { planned } }
        });
        let mut day: Vec<Change> = entries.collect();
        day.dedup_by_key(|change| change.state);
        day
    }
}
