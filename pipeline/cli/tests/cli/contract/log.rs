//! A sensor log that a test writes by the clock.

use std::ops::Range;

use adaparl_schemas::{Event, Reading, SensorEvent, Value};

pub const MINUTE: i64 = 60_000;
pub const STEP: i64 = 6 * MINUTE;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// That hour of a Monday.
pub fn at(hour: f64) -> i64 {
    1_767_571_200_000 + (hour * HOUR as f64) as i64
}

pub fn reading(user: &str, time: i64, sensor: &str, value: Value) -> SensorEvent {
    SensorEvent {
        user: user.into(),
        time,
        body: Event::Reading(Reading { sensor: sensor.into(), role: None, value }),
    }
}

/// With no user, it is for everyone.
pub fn tick(user: &str, time: i64) -> SensorEvent {
    SensorEvent { user: user.into(), time, body: Event::Tick {} }
}

/// Events, each with the time at which it arrives.
#[derive(Default)]
pub struct Log(Vec<(i64, SensorEvent)>);

impl Log {
    pub fn push(&mut self, arrives: i64, event: SensorEvent) {
        self.0.push((arrives, event));
    }

    /// A tick for everyone in each minute, as a live clock writes them.
    pub fn ticks(&mut self, span: Range<i64>) {
        span.step_by(MINUTE as usize).for_each(|time| self.push(time, tick("", time)));
    }

    /// A sensor that fires every seven minutes, and dates that by its own `clock`.
    pub fn motion(&mut self, user: &str, sensor: &str, span: Range<i64>, clock: impl Fn(i64) -> i64) {
        for time in span.step_by(7 * MINUTE as usize) {
            self.push(time, reading(user, clock(time), sensor, Value::Switch(true)));
        }
    }

    /// The events that arrive within `span`.
    pub fn during(&mut self, span: Range<i64>) -> Vec<SensorEvent> {
        self.0.sort_by_key(|(arrives, _)| *arrives);
        self.0.iter().filter(|(arrives, _)| span.contains(arrives)).map(|(_, event)| event.clone()).collect()
    }
}
