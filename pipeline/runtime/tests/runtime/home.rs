//! A home that a test scripts by the clock.

use adaparl_edge::{BadRecord, Edge, EdgeConfig, SecretKey};
use adaparl_runtime::{Pipeline, Released};
use adaparl_schemas::{Decision, Event, Reading, SensorEvent, Value};

pub const MINUTE: i64 = 60_000;
pub const STEP: i64 = 6 * MINUTE;

/// A Monday's midnight.
const START: i64 = 1_767_571_200_000;

/// The instant of "HH:MM" or "HH:MM:SS", where hours past 24 run into the next days.
pub fn at(clock: &str) -> i64 {
    let parts = clock.split(':').map(|part| part.parse::<i64>().unwrap());
    START + parts.zip([60 * MINUTE, MINUTE, 1000]).map(|(count, unit)| count * unit).sum::<i64>()
}

pub fn edge(config: &EdgeConfig) -> Edge {
    Edge::new(config, SecretKey::from_seed(1)).unwrap()
}

pub fn reading(sensor: &str, value: Value) -> Event {
    Event::Reading(Reading { sensor: sensor.into(), role: None, value })
}

pub struct Home {
    pub pipeline: Pipeline,
    pub released: Vec<Released>,
    /// How far ticks have been written.
    now: i64,
}

impl Home {
    pub fn new(config: &EdgeConfig) -> Self {
        Self { pipeline: Pipeline::new(&edge(config)), released: Vec::new(), now: START }
    }

    pub fn submit(&mut self, user: &str, time: i64, body: Event) -> Result<(), BadRecord> {
        self.pipeline.submit(&SensorEvent { user: user.into(), time, body }, &mut self.released)
    }

    /// Writes ticks for everyone, as a live worker does.
    pub fn wait_until(&mut self, time: i64) {
        while self.now + MINUTE <= time {
            self.now += MINUTE;
            self.submit("", self.now, Event::Tick {}).unwrap();
        }
    }

    /// Plays entries such as `07:00 bed off`, `07:01 kitchen` (a pulse) or `07:02 watch away`.
    pub fn play(&mut self, script: &str) {
        for entry in script.split(',') {
            let words: Vec<&str> = entry.split_whitespace().collect();
            let time = at(words[0]);
            self.wait_until(time);
            let values = match words.get(2).copied() {
                None => vec![Value::Switch(true), Value::Switch(false)],
                Some(word @ ("on" | "off")) => vec![Value::Switch(word == "on")],
                Some(word) => vec![word.parse().map_or_else(|_| Value::Name(word.into()), Value::Number)],
            };
            for value in values {
                self.submit("flat", time, reading(words[1], value)).unwrap();
            }
        }
    }

    /// The first decision that is due from `clock` on.
    pub fn decision(&mut self, clock: &str) -> Decision {
        self.wait_until(at(clock) + STEP + MINUTE);
        self.released.iter().map(|step| &step.decision).find(|row| row.time >= at(clock)).unwrap().clone()
    }
}
