//! What a home's switches make of an activity: some of it missed, and some made up.

use std::ops::Range;

use adaparl_edge::apps::thermostat::State;
use adaparl_schemas::Role;
use rand::{Rng, RngExt};
use rand_distr::Exp1;

const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;

/// The share of events that a sensor fails to report.
const MISSED: f64 = 0.05;

#[derive(Debug, Clone, Copy)]
pub(super) struct Sensor {
    pub name: &'static str,
    pub role: Role,
}

const BED: Sensor = Sensor { name: "bed", role: Role::Bed };
const SOFA: Sensor = Sensor { name: "sofa", role: Role::Seat };
const DOOR: Sensor = Sensor { name: "front_door", role: Role::Entrance };
const BEDROOM: Sensor = Sensor { name: "bedroom_motion", role: Role::Bedroom };
const LIVING: Sensor = Sensor { name: "living_motion", role: Role::Living };
const KITCHEN: Sensor = Sensor { name: "kitchen_motion", role: Role::Kitchen };
const BATHROOM: Sensor = Sensor { name: "bathroom_motion", role: Role::Bathroom };
const HALL: Sensor = Sensor { name: "hall_motion", role: Role::Other };
const MOTION: [Sensor; 5] = [BEDROOM, LIVING, KITCHEN, BATHROOM, HALL];

#[derive(Debug, Clone, Copy)]
pub(super) struct Switching {
    pub time: i64,
    pub sensor: Sensor,
    pub on: bool,
}

/// The switchings, in no order, of someone in `state` throughout `span`.
pub(super) fn sense(state: State, span: Range<i64>, random: &mut impl Rng) -> Vec<Switching> {
    let mut home = Sensors { switchings: Vec::new(), random };
    match state {
        State::Sleeping => {
            home.rest(BED, span.clone(), 8 * HOUR, &[BATHROOM]);
            home.pulses(&[BEDROOM], span.clone(), 50 * MINUTE);
        }
        State::Away => {
            home.pulse(HALL, span.start - 20 * SECOND);
            home.pulse(DOOR, span.start);
            home.pulse(DOOR, span.end);
            home.pulse(HALL, span.end + 15 * SECOND);
        }
        State::Working => {
            let rooms = [KITCHEN, KITCHEN, KITCHEN, KITCHEN, BATHROOM, BATHROOM, HALL, BEDROOM];
            home.pulses(&rooms, span.clone(), 80 * SECOND);
            // The bins go out, or a parcel comes.
            home.pulses(&[DOOR], span.clone(), 6 * HOUR);
        }
        State::Relaxed => {
            if home.random.random_bool(0.75) {
                home.rest(SOFA, span.clone(), 70 * MINUTE, &[KITCHEN, BATHROOM]);
            }
            home.pulses(&[LIVING], span.clone(), 7 * MINUTE);
        }
    }
    // Sunlight, draughts and insects.
    home.pulses(&MOTION, span, 6 * HOUR);
    home.switchings
}

struct Sensors<'a, R> {
    switchings: Vec<Switching>,
    random: &'a mut R,
}

impl<R: Rng> Sensors<'_, R> {
    fn wait(&mut self, mean: i64) -> i64 {
        (self.random.sample::<f64, _>(Exp1) * mean as f64) as i64
    }

    fn pick(&mut self, sensors: &[Sensor]) -> Sensor {
        sensors[self.random.random_range(0..sensors.len() as u32) as usize]
    }

    fn hold(&mut self, sensor: Sensor, span: Range<i64>) {
        if !self.random.random_bool(MISSED) {
            let switching = |time: i64, on| Switching { time: time / SECOND * SECOND, sensor, on };
            self.switchings.extend([switching(span.start, true), switching(span.end, false)]);
        }
    }

    fn pulse(&mut self, sensor: Sensor, time: i64) {
        self.hold(sensor, time..time + 5 * SECOND);
    }

    /// Any of `sensors` fires, once per `mean` on average.
    fn pulses(&mut self, sensors: &[Sensor], span: Range<i64>, mean: i64) {
        let mut time = span.start + self.wait(mean);
        while time < span.end {
            let sensor = self.pick(sensors);
            self.pulse(sensor, time);
            time += 6 * SECOND + self.wait(mean);
        }
    }

    /// Lies or sits, and gets up once per `mean` on average for three minutes in one of `rooms`.
    fn rest(&mut self, furniture: Sensor, span: Range<i64>, mean: i64, rooms: &[Sensor]) {
        let mut since = span.start;
        while since < span.end {
            let until = span.end.min(since + MINUTE + self.wait(mean));
            self.hold(furniture, since..until);
            since = until + 3 * MINUTE;
            let room = self.pick(rooms);
            self.pulses(&[room], until..since.min(span.end), 40 * SECOND);
        }
    }
}
