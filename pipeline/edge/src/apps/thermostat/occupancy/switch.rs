//! One switch: how it stands, and how far this home has learnt to trust it.

use adaparl_schemas::Role;
use serde::{Deserialize, Serialize};

use super::model::{Model, Place};
use crate::clock::{DAY, HOUR, MINUTE, SECOND};

/// A motion sensor stays on for up to this long after the motion.
const COOL_DOWN: i64 = 150 * SECOND;
/// The shortest absence that teaches anything. A tracker follows its owner through the door within it.
pub(super) const OUTING: i64 = 20 * MINUTE;
/// Nobody keeps a switch on for longer.
pub(super) const STUCK: i64 = 14 * HOUR;
/// A tracker that has stayed at home for longer is taken to lie there.
const LONGEST_STAY: i64 = 4 * DAY;
/// False signs are counted over about this many hours of an empty home.
const MEMORY_HOURS: f32 = 48.0;
/// With more false signs than this in an hour, something moves in the empty home.
pub(super) const NOTABLE_FALSE_RATE: f32 = 0.25;
/// However often a sensor fires in an empty home, a person's burst of signs must still stand out.
const MAX_FALSE_RATE: f32 = 10.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Switch {
    /// The sensor's number in its home.
    pub sensor: u8,
    pub role: Role,
    pub on: bool,
    /// When it last changed.
    pub since: i64,
    /// Whether it is known to go off. Otherwise it may send pulses, or be a tracker that never leaves.
    pub releases: bool,
    /// How far what it has said since its last change is still believed, from 0 to 1.
    pub credit: f32,
    /// A seat that someone sleeps on is a bed until it is left.
    pub slept_on: bool,
    /// Whether it was on when someone last left.
    outlasted_door: bool,
    /// How often someone had then stayed behind, from 0 to 1.
    shared: f32,
    /// Whether it stayed on through the home's last absence.
    pub was_stuck: bool,
    /// Its signs while the home was empty, and the hours that it was.
    false_signs: f32,
    empty_hours: f32,
    /// Its signs that were taken for a person's, though nobody had come through the door.
    doubted_signs: f32,
}

pub(super) fn hours(span: i64) -> f32 {
    span as f32 / HOUR as f32
}

impl Switch {
    pub fn new(sensor: u8, role: Role, on: bool, since: i64) -> Self {
        Self {
            sensor,
            role,
            on,
            since,
            releases: !on && role != Role::Presence,
            credit: 1.0,
            slept_on: false,
            outlasted_door: false,
            shared: 0.0,
            was_stuck: false,
            false_signs: 0.0,
            empty_hours: 0.0,
            doubted_signs: 0.0,
        }
    }

    /// `None` for a tracker.
    pub fn place(&self) -> Option<Place> {
        if self.slept_on && self.on { Some(Place::Bed) } else { Place::of(self.role) }
    }

    pub fn is_tracker(&self) -> bool {
        self.role == Role::Presence
    }

    /// Whether saying "on" again is a new sign. From furniture that is polled it is not.
    pub fn pulses(&self) -> bool {
        self.place().is_some_and(|place| !place.is_furniture() || !self.releases)
    }

    pub fn flip(&mut self, now: i64) {
        let was_long_off = !self.on && now - self.since >= OUTING;
        self.slept_on &= !was_long_off;
        // A tablet that drops off the network for a minute has not been out, and wins back no trust.
        self.releases |= was_long_off || !self.is_tracker();
        (self.on, self.since, self.credit) = (!self.on, now, if self.releases { 1.0 } else { self.credit });
    }

    /// The entrance has fired, and not for a return.
    pub fn note_leaving(&mut self) {
        self.outlasted_door = self.on && self.place().is_some_and(|place| place != Place::Entrance);
    }

    /// The first sign after the `door` and a silence is at `place`. Someone had stayed on this switch if they
    /// have got up, and nobody had if they come back through the door.
    pub fn learn_absence(&mut self, place: Place, door: i64) {
        let (has_moved, is_return) = (self.since - door > OUTING, place == Place::Entrance);
        if is_return {
            self.was_stuck = self.outlasted_door && !has_moved;
        }
        if std::mem::take(&mut self.outlasted_door) && (has_moved || is_return) {
            self.shared += (f32::from(!is_return) - self.shared) / 4.0;
        }
    }

    /// Another sensor gave a sign at `place`, which may contradict this one.
    pub fn hear(&mut self, model: &Model, place: Place, now: i64) {
        match (self.place(), place) {
            // No pet opens the door, so somebody has no tracker.
            (None, Place::Entrance) if !self.on && now - self.since > OUTING => self.credit /= 4.0,
            (None | Some(Place::Entrance), _) | (Some(Place::Bed), Place::Bedroom) => {}
            (_, Place::Entrance) => self.credit *= self.shared,
            (Some(own), _) if own.phase() != place.phase() => {
                let odds = model.held_after_sign[usize::from(!own.is_furniture())];
                self.credit *= odds / (1.0 + odds);
            }
            _ => {}
        }
    }

    /// How far it is believed that someone keeps it on, at its `place`.
    pub fn held(&self, model: &Model, place: Place, now: i64) -> f32 {
        let age = now - self.since;
        let is_level = if place.is_furniture() { self.releases } else { age >= COOL_DOWN };
        if !self.on || !is_level || age >= STUCK || place == Place::Entrance {
            return 0.0;
        }
        let lives = hours(age) / model.held_hours[place as usize];
        self.credit / (1.0 + (lives * lives) * (lives * lives))
    }

    /// Whether it is a tracker that is at home, and is known to go out with its owner.
    pub fn proves_home(&self, now: i64) -> bool {
        self.is_tracker() && self.on && self.releases && now - self.since < LONGEST_STAY
    }

    /// Its signs in an hour with nobody there: the mean of a gamma posterior.
    pub fn false_rate(&self, model: &Model) -> f32 {
        if self.role == Role::Entrance {
            return model.false_entrance;
        }
        ((model.false_signs + self.false_signs) / (model.false_hours + self.empty_hours)).min(MAX_FALSE_RATE)
    }

    /// It gave a sign, in a home that was empty with this probability.
    pub fn count_sign(&mut self, empty: f32, is_doubted: bool) {
        self.false_signs += empty;
        self.doubted_signs += if is_doubted { 1.0 - empty } else { 0.0 };
    }

    /// The doubted signs came in so many hours of an empty home or, with `None`, were a person's.
    pub fn settle_doubt(&mut self, empty_hours: Option<f32>) {
        let signs = std::mem::take(&mut self.doubted_signs);
        if let Some(hours) = empty_hours {
            self.false_signs += signs;
            self.count_hours(hours);
        }
    }

    /// The home was empty for so many hours.
    pub fn count_hours(&mut self, hours: f32) {
        let kept = 1.0 / (1.0 + hours / MEMORY_HOURS);
        (self.false_signs, self.empty_hours) = (self.false_signs * kept, (self.empty_hours + hours) * kept);
    }
}
