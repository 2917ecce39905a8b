//! All that `infer` keeps about one home.

use adaparl_schemas::{Feedback, Role};
use serde::{Deserialize, Serialize};

use super::comfort::Comfort;
use super::heartbeat::Heartbeat;
use super::input::{Input, Signal};
use super::occupancy::{Diagnosis, Model, Occupancy, likeliest};
use super::room::Room;
use super::sensors::{Sensor, Sensors};
use super::weekly::Weekly;
use super::{DeviceMode, State};
use crate::LocalTime;
use crate::apps::{Arrival, Sensed};

/// Past this many sensors in a home, the one that has been quiet longest is forgotten.
const MAX_SENSORS: usize = 256;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Senses {
    pub(super) sensors: Sensors,
    pub(super) occupancy: Occupancy,
    pub(super) room: Room,
    /// The thermostat's mode and its set-point in Celsius, as a guard last saw them.
    pub(super) shown: Option<(DeviceMode, Option<f32>)>,
    /// Only for a home that is, or may be, under `routine`.
    pub(super) weekly: Option<Box<Weekly>>,
    pub(super) heartbeat: Heartbeat,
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
            Signal::Shown(mode, celsius) => celsius.unwrap_or(f32::from(mode as u8)),
        };
        let found = self.sensors.find(&name);
        let before = found.map(|(_, sensor)| sensor);
        if before.is_some_and(|sensor| arrival.repeats(sensor.dated, sensor.value == value)) {
            return Sensed::Repeat;
        }
        let before_value = before.map(|sensor| sensor.value);
        let later =
            before.filter(|sensor| arrival.is_correction && sensor.dated > dated && sensor.role == role);
        let later = later.map(|sensor| (sensor.dated, sensor.value));
        let (dated, value) = later.unwrap_or((dated, value));
        // Home Assistant's `person` is someone, and no tablet that lies at home.
        let is_a_person = role == Role::Presence && name.starts_with("person.");
        let known = found.map(|(index, sensor)| (index, sensor.role));
        let index = self.keep(known, Sensor { name: &name, role, dated, value, heard: now });
        // A switch that says the same again is polled.
        let is_polled = role.is_switch() && before_value == Some(0.0) && value == 0.0;
        if is_polled || matches!(role, Role::Temperature | Role::Humidity | Role::Energy) {
            self.heartbeat.beat(now);
        }

        match signal {
            Signal::Switch(on) => self.filters(now).for_each(|filter| {
                filter.switch(Model::fitted(), index as u8, role, on, now);
                if is_a_person {
                    filter.trust(index as u8);
                }
                // A correction counts as activity, but what the sensor has said since still stands.
                if later.is_some() && f32::from(on) != value {
                    filter.switch(Model::fitted(), index as u8, role, !on, now);
                }
            }),
            _ if later.is_some() && !matches!(role, Role::Vote | Role::Manual) => {}
            Signal::State(state) => self.filters(now).for_each(|filter| filter.report(state, now)),
            Signal::Number(number) => self.room.measure(role, number, now, comfort),
            Signal::Control(basis) => self.room.control(basis),
            Signal::Shown(mode, celsius) => self.shown = Some((mode, celsius)),
        }
        Sensed::New
    }

    /// The filters that a reading at `now` goes to.
    fn filters(&mut self, now: i64) -> impl Iterator<Item = &mut Occupancy> {
        std::iter::once(&mut self.occupancy).chain(self.weekly.as_mut().and_then(|weekly| weekly.filter(now)))
    }

    /// Stores a reading, and gives its sensor's number. `known` is the number and the role that it had before.
    fn keep(&mut self, known: Option<(usize, Role)>, sensor: Sensor<&str>) -> usize {
        let (index, has_changed_meaning) = match known {
            Some((index, role)) => {
                self.sensors.update(index, sensor);
                (index, role != sensor.role)
            }
            None => {
                let is_full = self.sensors.len() >= MAX_SENSORS;
                let quietest = self.sensors.iter().enumerate().min_by_key(|(_, sensor)| sensor.heard);
                let index = match quietest {
                    Some((index, _)) if is_full => index,
                    _ => self.sensors.len(),
                };
                self.sensors.insert(index, sensor);
                (index, is_full)
            }
        };
        if has_changed_meaning {
            self.filters(sensor.heard).for_each(|filter| filter.forget(index as u8));
        }
        index
    }

    pub(super) fn redate(&mut self, moved: &dyn Fn(i64) -> i64) {
        self.sensors.redate(moved);
        self.occupancy.redate(moved);
        self.weekly.iter_mut().for_each(|weekly| weekly.redate(moved));
        self.room.redate(moved);
        self.heartbeat.redate(moved);
    }

    fn has_stopped(&self, now: i64) -> bool {
        // The weather may come from the internet, and the guard speaks whatever the sensors do.
        let indoors =
            self.sensors.iter().filter(|sensor| !matches!(sensor.role, Role::Outdoor | Role::Control));
        indoors.map(|sensor| sensor.heard).max().is_some_and(|heard| self.heartbeat.has_stopped(heard, now))
    }

    /// The state, unless it is unknown.
    pub(super) fn step(
        &mut self,
        now: i64,
        clock: LocalTime,
        comfort: &Comfort,
    ) -> (Option<State>, Feedback) {
        let has_stopped = self.has_stopped(now);
        if has_stopped {
            self.occupancy.lose_track(now);
        }
        let state = likeliest(self.occupancy.estimate(Model::fitted(), now, clock.hour()));
        let is_known = !has_stopped && !self.occupancy.is_unexplained(now);
        (is_known.then_some(state), self.room.step(state, now, comfort))
    }
}

/// What the filter has made of a home, from `infer`'s [export](crate::Task::export) of it.
pub fn diagnose(export: &serde_json::Value) -> Option<Diagnosis> {
    let senses = Senses::deserialize(export.get("senses")?).ok()?;
    let name = |number| {
        senses.sensors.iter().nth(usize::from(number)).map(|sensor| sensor.name.into()).unwrap_or_default()
    };
    let mut diagnosis = senses.occupancy.diagnose(Model::fitted(), name);
    diagnosis.is_unknown |= senses.occupancy.time().is_some_and(|now| senses.has_stopped(now));
    Some(diagnosis)
}
