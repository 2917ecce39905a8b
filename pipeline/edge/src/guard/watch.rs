//! The guard's watchdog. It detects a silent sensor or cloud by timeouts, a cold room by a threshold with
//! hysteresis, and heating that has no effect. Temperatures are in Celsius.

use serde::{Deserialize, Serialize};

use super::{Alert, Mode, Rules};
use crate::clock::{DAY, HOUR};

/// A cold room must get this much warmer before its alert ends, so that the alert does not flap.
const HYSTERESIS: f64 = 1.0;
/// A room that stays this far below its set-point for so long, and gains no kelvin, is not being heated.
const BEHIND: f64 = 3.0;
const PATIENCE: i64 = 6 * HOUR;

/// The room's own thermometer, and the one in the thermostat.
#[derive(Clone, Copy)]
pub(super) enum Thermometer {
    Room,
    Device,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Watch {
    /// Since when it has been listening: no silence is counted from before.
    pub since: Option<i64>,
    /// When the room's temperature last came, and what it was.
    pub room: Option<(i64, f64)>,
    /// Whether the room is cold, according to each [`Thermometer`].
    is_cold: [bool; 2],
    /// Since when the room has been far below its set-point, and how warm it was then.
    behind: Option<(i64, f64)>,
    /// When the guard found what it had stored unreadable.
    pub state_lost: Option<i64>,
}

impl Watch {
    pub fn measure(&mut self, rules: &Rules, thermometer: Thermometer, celsius: f64, now: i64) {
        let is_cold = &mut self.is_cold[thermometer as usize];
        *is_cold = celsius < rules.cold + if *is_cold { HYSTERESIS } else { 0.0 };
        if let Thermometer::Room = thermometer {
            // It counts when it arrives, so a thermometer with a slow clock is not taken for dead.
            self.room = Some((now, celsius));
        }
    }

    /// Lets time pass. After a clock that ran ahead, no timer waits for its time to come again.
    pub fn advance(&mut self, now: i64) {
        self.since = Some(self.since.unwrap_or(now).min(now));
        [&mut self.room, &mut self.behind].into_iter().flatten().for_each(|(time, _)| *time = now.min(*time));
        self.state_lost.take_if(|time| !(0..DAY).contains(&(now - *time)));
    }

    /// Compares the room with the set-point that the guard heats it to, if it does.
    pub fn compare(&mut self, heated_to: Option<f64>, now: i64) {
        self.behind = match (heated_to, self.room) {
            (Some(_), None) => self.behind,
            (Some(set_point), Some((_, room))) if room < set_point - BEHIND => {
                self.behind.filter(|&(_, before)| room < before + 1.0).or(Some((now, room)))
            }
            _ => None,
        };
    }

    pub fn is_cold(&self) -> bool {
        self.is_cold.contains(&true)
    }

    pub fn is_not_warming(&self, now: i64) -> bool {
        self.behind.is_some_and(|(since, _)| now - since >= PATIENCE)
    }

    /// The alert for a thermometer or a cloud that has been silent for too long. `due` is the time of the last
    /// control.
    pub fn silence(&self, rules: &Rules, due: Option<i64>, now: i64) -> Option<Alert> {
        let since = self.since.unwrap_or(now);
        let quiet_for = |last: Option<i64>| now - last.unwrap_or(since).max(since);
        // In shadow a home needs no thermometer, so only one that has spoken is missed.
        let needs_sensor = rules.mode == Mode::Apply || self.room.is_some();
        if needs_sensor && quiet_for(self.room.map(|(time, _)| time)) >= rules.sensor_timeout {
            return Some(Alert::SensorSilent);
        }
        (quiet_for(due) >= rules.control_timeout).then_some(Alert::ControlsSilent)
    }
}
