//! What is known of the thermostat itself, and how its echoes are told from a hand on its dial.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{Alert, Rules};

/// Devices show "off", and an open window, as a set-point this low, in Celsius.
const OFF: f64 = 7.3;
/// An entity's set-point outside this, in Celsius, is in another unit than the config says.
const PLAUSIBLE: RangeInclusive<f64> = 2.0..=45.0;
/// For this long after it starts to heat, a new set-point is the one that the device kept for heating.
const MODE_CHANGE: i64 = 2000;
/// For this long after a write, a device may still report its old set-point, or round ours its own way.
const SETTLING: i64 = 10_000;
/// The most by which it rounds, in Celsius.
const ROUNDING: f64 = 0.56;
/// A write with no echo is taken for lost after this long.
const ECHO_TIMEOUT: i64 = 10 * 60_000;
/// How many unanswered writes are kept, in case their echoes come late.
const MAX_UNANSWERED: usize = 4;

/// What a thermostat said of itself. A message may leave out either part.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct DeviceStatus {
    /// Its set-point, in its own unit.
    pub set_point: Option<f64>,
    /// Its mode.
    pub mode: Option<DeviceMode>,
}

/// What a thermostat does with its set-point.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeviceMode {
    /// It heats up to it.
    Heating,
    /// Nothing.
    Off,
    /// It cools, dries, blows air or follows a programme of its own.
    Other,
}

/// Set-points are in Celsius.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Dial {
    reported: Option<f64>,
    told_mode: bool,
    switched_off: bool,
    in_other_mode: bool,
    /// When it last left another mode for heating.
    heating_since: Option<i64>,
    last_write: Option<Write>,
    /// Oldest first.
    unanswered: Vec<Write>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Write {
    time: i64,
    set_point: f64,
    replaced: Option<f64>,
}

impl Dial {
    /// Takes a report, and gives the set-point if someone chose it.
    pub fn report(&mut self, rules: &Rules, status: DeviceStatus, now: i64) -> Option<f64> {
        let was_heating = self.is_heating(rules);
        if let Some(mode) = status.mode {
            if mode == DeviceMode::Heating && (self.switched_off || self.in_other_mode) {
                self.heating_since = Some(now);
            }
            self.told_mode = true;
            (self.switched_off, self.in_other_mode) = (mode == DeviceMode::Off, mode == DeviceMode::Other);
        }
        // Some devices show "off" as 0, whatever their unit.
        let set_point =
            status.set_point.map(|degrees| if degrees == 0.0 { OFF } else { rules.unit.to_celsius(degrees) });
        let set_point = set_point.filter(|celsius| (-50.0..=100.0).contains(celsius))?;
        let before = self.reported.replace(set_point);
        if let Some(echoed) = self.unanswered.iter().rposition(|write| rules.same(write.set_point, set_point))
        {
            self.unanswered.drain(..=echoed);
            return None;
        }
        let settling = self.last_write.filter(|write| now - write.time <= SETTLING);
        let is_its_own = settling.is_some_and(|write| {
            write.replaced == Some(set_point) || (write.set_point - set_point).abs() <= ROUNDING
        });
        let moved = before.is_some_and(|before| (before - set_point).abs() > 0.01);
        let came_with_mode =
            self.heating_since.is_some_and(|since| (0..=MODE_CHANGE).contains(&(now - since)));
        let chosen = moved && !is_its_own && !came_with_mode && was_heating && self.is_heating(rules);
        if chosen {
            self.unanswered.clear();
        }
        chosen.then_some(set_point)
    }

    fn is_heating(&self, rules: &Rules) -> bool {
        !self.is_off() && self.doubt(rules).is_none()
    }

    /// Why a heating set-point must not be written to it.
    pub fn doubt(&self, rules: &Rules) -> Option<Alert> {
        match self.reported {
            _ if self.in_other_mode => Some(Alert::NotHeating),
            _ if !rules.is_entity || self.switched_off => None,
            Some(set_point) => (!PLAUSIBLE.contains(&set_point)).then_some(Alert::ImplausibleDevice),
            None => (!self.told_mode).then_some(Alert::ModeUnknown),
        }
    }

    /// Its set-point, once it has taken what was written to it.
    pub fn expected(&self) -> Option<f64> {
        self.unanswered.last().map(|write| write.set_point).or(self.reported)
    }

    pub fn is_off(&self) -> bool {
        self.switched_off || self.reported.is_some_and(|set_point| set_point <= OFF)
    }

    pub fn shows(&self, rules: &Rules, set_point: f64) -> bool {
        self.reported.is_some_and(|reported| rules.same(reported, set_point))
    }

    /// A clock that was set back must not lock the device for as long.
    pub fn rewind(&mut self, now: i64) {
        self.last_write
            .iter_mut()
            .chain(&mut self.unanswered)
            .for_each(|write| write.time = write.time.min(now));
    }

    pub fn written_at(&self) -> Option<i64> {
        self.last_write.map(|write| write.time)
    }

    pub fn is_unresponsive(&self, now: i64) -> bool {
        self.unanswered.first().is_some_and(|write| now - write.time >= ECHO_TIMEOUT)
    }

    /// Notes a write of `set_point` and gives true, unless it is needless, or too soon and not `urgent`.
    pub fn write(&mut self, rules: &Rules, set_point: f64, urgent: bool, now: i64) -> bool {
        let too_soon = self.last_write.is_some_and(|write| {
            let is_repeat = !self.unanswered.is_empty() && rules.same(write.set_point, set_point);
            let dwell = if urgent { 0 } else { rules.dwell };
            now - write.time < if is_repeat { rules.dwell.max(ECHO_TIMEOUT) } else { dwell }
        });
        if too_soon || self.shows(rules, set_point) {
            return false;
        }
        let write = Write { time: now, set_point, replaced: self.reported };
        if self.unanswered.len() == MAX_UNANSWERED {
            // The oldest stays, to tell since when the device has been silent.
            self.unanswered.remove(1);
        }
        self.unanswered.push(write);
        self.last_write = Some(write);
        true
    }
}
