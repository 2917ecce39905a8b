//! Rejects outliers among timestamps: a reading that would move a user's time by a leap is held back until another
//! reading confirms it.
//!
//! Imported readings come with no ticks, so their own times move the steps. One mistyped date would then release
//! months of actions, and leave no step for the true readings after it. A leap is true if the readings that follow
//! lie beyond it too, as after a holiday. If the next one is back in the present, the date was wrong.

use adaparl_schemas::SmolStr;
use serde::{Deserialize, Serialize};

use crate::clock::{DAY, HOUR};

/// A move of more than this is a leap. A shorter one may be a night's or a working day's silence.
const LEAP: i64 = DAY;
/// How far a device's clock may run ahead of the broker's.
const CLOCK_ERROR: i64 = HOUR;
/// A home may have one sensor only. This many of its readings in a row confirm each other.
const MOST_HELD: usize = 16;

/// The held readings, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Leaps(Box<[Held]>);

#[derive(Serialize, Deserialize)]
pub(super) struct Held {
    pub time: i64,
    /// Empty for a label.
    pub sensor: SmolStr,
    /// The encoded event.
    pub record: Vec<u8>,
}

/// Whether moving from `present` to `time` passes from the real past into the future, as of `arrived`.
pub(super) fn enters_the_future(present: i64, time: i64, arrived: i64) -> bool {
    let horizon = arrived.saturating_add(CLOCK_ERROR);
    present <= horizon && horizon < time
}

/// Whether a move from `present` to `time` is a leap, which another reading must confirm.
pub(super) fn is_leap(present: i64, time: i64, arrived: i64) -> bool {
    (time - present).abs() > LEAP || enters_the_future(present, time, arrived)
}

impl Leaps {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take_all(&mut self) -> Vec<Held> {
        std::mem::take(&mut self.0).into()
    }

    /// Holds a reading, and gives up those that it contradicts: they leap the other way, or further.
    pub fn hold(&mut self, reading: Held, present: i64) -> Vec<Held> {
        let reach = reading.time - present;
        let (mut held, misdated): (Vec<_>, _) = self.take_all().into_iter().partition(|earlier| {
            (earlier.time - present).signum() == reach.signum() && earlier.time - reading.time <= LEAP
        });
        held.push(reading);
        self.0 = held.into();
        misdated
    }

    /// Whether a second reading confirms the first leap. Values that came in one message share a clock, so they
    /// count as one.
    pub fn is_confirmed(&self) -> bool {
        let [first, later @ ..] = &*self.0 else { return false };
        self.0.len() >= MOST_HELD
            || later.iter().any(|other| other.sensor != first.sensor && other.time != first.time)
    }
}
