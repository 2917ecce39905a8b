//! What is known of the thermostat itself, and how its echoes are told from a hand on its dial.

use serde::{Deserialize, Serialize};

use super::{Report, Rules};

/// Devices show "off", and an open window, as a set-point this low, in Celsius.
const OFF: f64 = 7.3;
/// For this long after a write, a device may still report its old set-point, or round ours its own way.
const SETTLING: i64 = 10_000;
/// The most by which it rounds, in Celsius.
const ROUNDING: f64 = 0.56;
/// A write with no echo is taken for lost after this long.
const PATIENCE: i64 = 10 * 60_000;
/// How many unanswered writes are kept, in case their echoes come late.
const MAX_UNANSWERED: usize = 4;

/// Set-points are in Celsius.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Dial {
    reported: Option<f64>,
    switched_off: bool,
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
    pub fn report(&mut self, rules: &Rules, report: Report, now: i64) -> Option<f64> {
        let was_off = self.is_off();
        self.switched_off = report.off.unwrap_or(self.switched_off);
        let set_point = report.set_point?;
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
        let chosen = moved && !is_its_own && !was_off && !self.is_off();
        if chosen {
            self.unanswered.clear();
        }
        chosen.then_some(set_point)
    }

    pub fn is_off(&self) -> bool {
        self.switched_off || self.reported.is_some_and(|set_point| set_point <= OFF)
    }

    pub fn shows(&self, rules: &Rules, set_point: f64) -> bool {
        self.reported.is_some_and(|reported| rules.same(reported, set_point))
    }

    pub fn written_at(&self) -> Option<i64> {
        self.last_write.map(|write| write.time)
    }

    pub fn is_unresponsive(&self, now: i64) -> bool {
        self.unanswered.first().is_some_and(|write| now - write.time >= PATIENCE)
    }

    /// Notes a write of `set_point` and gives true, unless it is needless or too soon.
    pub fn write(&mut self, rules: &Rules, set_point: f64, now: i64) -> bool {
        // A clock that was set back must not lock the device for as long.
        self.last_write.iter_mut().for_each(|write| write.time = write.time.min(now));
        let too_soon = self.last_write.is_some_and(|write| {
            let is_repeat = !self.unanswered.is_empty() && rules.same(write.set_point, set_point);
            now - write.time < if is_repeat { rules.dwell.max(PATIENCE) } else { rules.dwell }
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
