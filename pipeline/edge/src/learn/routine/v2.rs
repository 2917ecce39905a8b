//! What `routine` kept up to release 0.2.0: counts of a habit, and the hourly programme that it had made of them.

use serde::{Deserialize, Serialize};

use crate::learn::{Planner, Times};
use crate::{Shape, TimeOfDay};

const HOURS: usize = 24;
/// Such a programme heated ahead by about this long.
const AHEAD_HOURS: f64 = 1.0;

/// Its next step under `routine` replaces it. The counts are exact, so nothing is taken from them.
#[derive(Serialize, Deserialize)]
pub(crate) struct HabitV2 {
    day: i64,
    today: Box<[u16]>,
    period_start: i64,
    current: Box<[u16]>,
    waiting: Box<[u16]>,
    learnt: Box<[u16]>,
    /// With the fingerprint of its settings, for weekdays and for weekends.
    plan: Option<(u64, [[u8; HOURS]; 2])>,
}

impl HabitV2 {
    /// The times of the programme in force, which the actions have shown already: its longest night.
    pub fn times(&self, shape: &Shape, planner: &dyn Planner) -> Option<Times> {
        let ((_, [weekday, _]), [awake, asleep]) = (self.plan?, planner.awake_and_asleep());
        let values = weekday.map(|action| shape.actions.get(usize::from(action)).copied().unwrap_or(awake));
        let [low, high] = [f64::min, f64::max].map(|end| values.into_iter().fold(values[0], end));
        let is_night = |hour: usize| (values[hour % HOURS] - (low + high) / 2.0) * (asleep - awake) > 0.0;
        let nights =
            (0..HOURS).map(|bed| ((bed..bed + HOURS).take_while(|&hour| is_night(hour)).count(), bed));
        let (length, bed) = nights.max().filter(|(length, _)| (1..HOURS - 1).contains(length))?;
        let bed = TimeOfDay::at(bed as u16);
        Some(Times { bed, wake: bed.after(length as f64 + AHEAD_HOURS) })
    }
}
