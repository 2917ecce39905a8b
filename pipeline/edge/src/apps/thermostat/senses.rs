//! All that `infer` keeps about one home.

use adaparl_schemas::{Feedback, Role, SmolStr};
use serde::{Deserialize, Serialize};

use super::State;
use super::comfort::Comfort;
use super::input::{Input, Signal};
use super::occupancy::Occupancy;
use super::room::Room;
use crate::LocalTime;
use crate::apps::{Arrival, Sensed};
use crate::clock::MINUTE;
use crate::store::Stored;

/// Past this many sensors in a home, the one that has been quiet longest is forgotten.
const MAX_SENSORS: usize = 256;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Senses {
    sensors: Vec<Sensor>,
    occupancy: Occupancy,
    room: Room,
}

impl Stored for Senses {
    type V1 = Self;

    fn from_v1(mut old: Self) -> Self {
        // In version 1 a single vote or turn of the dial could shift comfort by 8 °C, for good.
        if !old.sensors.iter().any(|sensor| sensor.role == Role::Comfort) {
            old.room.taste.cut_back();
        }
        old
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sensor {
    name: SmolStr,
    pub role: Role,
    /// Its last reading's own time and value, by which a redelivery is known.
    dated: i64,
    value: f32,
    /// When it last spoke.
    pub heard: i64,
    /// A sensor that has never said "off" sends pulses, and holds nothing.
    releases: bool,
}

impl Sensor {
    pub fn is_on(&self) -> bool {
        self.role.is_switch() && self.value == 1.0
    }

    /// Whether something has kept it on since it last spoke.
    pub fn is_held(&self) -> bool {
        self.is_on() && self.releases
    }

    /// Whether it has given this reading already, or has just given a later one. Any other reading that
    /// is older than its last one comes from a clock that was set back.
    fn has_given(&self, arrival: Arrival, value: f32) -> bool {
        match self.dated - arrival.dated {
            ..0 => false,
            0 => value == self.value,
            1..MINUTE => true,
            _ => arrival.came_before,
        }
    }
}

impl Senses {
    pub(super) fn take(&mut self, input: Input, arrival: Arrival, comfort: &Comfort) -> Sensed {
        let Input { sensor: name, role, signal } = input;
        let Arrival { dated, now, .. } = arrival;
        let value = match signal {
            Signal::Switch(on) => f32::from(on),
            Signal::Number(number) => number as f32,
            Signal::State(state) => f32::from(state as u8),
            Signal::Control(basis) => f32::from(basis as u8),
        };
        let known = self.sensors.iter().position(|sensor| sensor.name == name);
        let before = known.map(|index| &self.sensors[index]);
        if before.is_some_and(|sensor| sensor.has_given(arrival, value)) {
            return Sensed::Repeat;
        }
        let was_on = before.is_some_and(Sensor::is_on);
        let releases = before.is_some_and(|sensor| sensor.releases) || value == 0.0;
        let index = self.keep(known, Sensor { name, role, dated, value, heard: now, releases });

        match signal {
            Signal::Switch(_) if role == Role::Presence => {}
            Signal::Switch(true) => self.occupancy.sign(index as u8, role, now),
            Signal::Switch(false) if was_on => self.occupancy.release(role, now),
            Signal::Switch(false) => {}
            Signal::State(state) => self.occupancy.report(state, now),
            Signal::Number(number) => self.room.measure(role, number, now, comfort),
            Signal::Control(basis) => self.room.control(basis),
        }
        Sensed::New
    }

    fn keep(&mut self, known: Option<usize>, sensor: Sensor) -> usize {
        let full = self.sensors.len() >= MAX_SENSORS;
        let quietest = || (0..self.sensors.len()).min_by_key(|&index| self.sensors[index].heard);
        if let Some(index) = known.or_else(|| full.then(quietest)?) {
            self.sensors[index] = sensor;
            return index;
        }
        self.sensors.push(sensor);
        self.sensors.len() - 1
    }

    pub(super) fn redate(&mut self, moved: &dyn Fn(i64) -> i64) {
        self.sensors.iter_mut().for_each(|sensor| sensor.heard = moved(sensor.heard));
        self.occupancy.redate(moved);
        self.room.redate(moved);
    }

    pub(super) fn step(&mut self, now: i64, clock: LocalTime, comfort: &Comfort) -> (State, Feedback) {
        let state = self.occupancy.estimate(&self.sensors, now, clock);
        (state, self.room.step(state, now, comfort))
    }
}
