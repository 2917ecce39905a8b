//! A simulated home in closed loop: an occupant, their sensors and the house that we heat.

mod building;
mod config;
mod life;
mod occupant;
mod paper_house;
mod sensors;
mod weather;

use std::ops::Range;
use std::sync::Arc;

use adaparl_edge::apps::thermostat::{Body, Comfort, ComfortCurve, House, State};
use adaparl_edge::{BadSetting, Cadence, DAY, EdgeConfig, LocalTime, Shape, time_zone};
use adaparl_schemas::{Event, Reading, Role, SensorEvent, SmolStr, Unit, Value};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use rand::RngExt;
use smol_str::format_smolstr;

use self::building::Building;
pub use self::config::{HomeConfig, Regularity};
use self::life::{Happening, Life};
use self::weather::Weather;
use crate::streams::stream;
use crate::{Population, SimConfig, World};

const STEPS_PER_OUTDOOR_READING: i64 = 10;

/// What all homes of a simulation share.
struct Setup {
    config: HomeConfig,
    seed: u64,
    first_day: Date,
    start: i64,
    days: u32,
    zone: TimeZone,
    unit: Unit,
    house: Option<House>,
    comfort: Comfort,
    step_length: i64,
    weather: Weather,
}

impl Setup {
    fn local(&self, date: Date, hour: i8) -> i64 {
        let time = self.zone.to_timestamp(date.at(hour, 0, 0, 0));
        time.expect("the config keeps dates far from the ends of time").as_millisecond()
    }
}

pub(crate) struct Homes {
    setup: Arc<Setup>,
    users: usize,
}

impl Homes {
    pub fn new(
        config: &SimConfig,
        edge: &EdgeConfig,
        shape: &Shape,
        seed: u64,
        weather: Option<Vec<f64>>,
    ) -> Result<Self, BadSetting> {
        let users = config.check(3)?;
        config.home.check()?;
        let mut setup = Setup {
            config: config.home.clone(),
            seed,
            first_day: config.start,
            start: 0,
            days: config.days,
            zone: time_zone(&edge.time_zone)?,
            unit: edge.thermostat.unit,
            comfort: Comfort::new(&edge.thermostat)?,
            house: House::new(edge.thermostat.house, edge.thermostat.season),
            step_length: shape.step_length,
            weather: weather
                .filter(|hours| !hours.is_empty())
                .map_or(Weather::DailyCurve { mean: edge.thermostat.outdoors() }, Weather::Hourly),
        };
        setup.start = setup.local(config.start, 0);
        Ok(Self { setup: Arc::new(setup), users })
    }
}

impl Population for Homes {
    fn users(&self) -> usize {
        self.users
    }

    fn user(&self, index: usize) -> SmolStr {
        format_smolstr!("H{}", index + 1)
    }

    fn world(&self, index: usize) -> Box<dyn World> {
        let (setup, user) = (Arc::clone(&self.setup), self.user(index));
        // Nobody is quite the comfort model's typical person.
        let mut random = stream(setup.seed, index, "body");
        let mut vary = |typical: f64| typical * random.random_range(0.93..1.07);
        let curves = State::ALL.map(|state| {
            Body::typical(state)
                .map(|body| ComfortCurve::new(Body { met: vary(body.met), clo: vary(body.clo) }))
        });
        let cadence = Cadence::new(&user, setup.step_length);
        let end = setup.start + i64::from(setup.days) * DAY;
        let outdoors = setup.weather.celsius(LocalTime::new(setup.start, &setup.zone));
        Box::new(Home {
            user,
            cadence,
            steps: cadence.first_step(setup.start)..cadence.first_step(end),
            now: None,
            state: State::Sleeping,
            life: Life::new(&setup, index),
            house: Building::new(setup.house, setup.config.band_celsius, outdoors),
            curves,
            setup,
        })
    }
}

struct Home {
    setup: Arc<Setup>,
    user: SmolStr,
    cadence: Cadence,
    steps: Range<i64>,
    /// How far the house has come; `None` before the first step.
    now: Option<i64>,
    state: State,
    life: Life,
    house: Building,
    curves: [Option<ComfortCurve>; 4],
}

fn reading(sensor: &'static str, role: Role, value: Value) -> Event {
    Event::Reading(Reading { sensor: SmolStr::new_static(sensor), role: Some(role), value })
}

fn measured(sensor: &'static str, role: Role, value: f64, per_unit: f64) -> Event {
    reading(sensor, role, Value::Number((value * per_unit).round() / per_unit))
}

impl Home {
    /// Lets the house run until `time`, and gives the heat moved.
    fn heat_until(&mut self, time: i64, outdoors: f64) -> f64 {
        let litres_a_minute = match self.state {
            State::Away => 0.0,
            State::Sleeping => 6.0,
            State::Relaxed => 8.0,
            State::Working => 12.0,
        };
        let elapsed = time - self.now.replace(time).unwrap_or(time);
        self.house.advance(elapsed as f64 / 1000.0, outdoors, litres_a_minute)
    }

    /// What the occupant feels, which the paper takes to be measured too.
    fn sensation(&self) -> Option<f64> {
        let curve = self.curves[self.state as usize].as_ref()?;
        let felt = self.house.celsius() - self.setup.config.warmth_celsius;
        Some(
            self.setup
                .comfort
                .given_vote(self.state, felt)
                .unwrap_or_else(|| curve.pmv(felt, None))
                .clamp(-10.0, 10.0),
        )
    }
}

impl World for Home {
    fn live_step(&mut self, events: &mut Vec<SensorEvent>) -> bool {
        let Some(step) = self.steps.next() else { return false };
        let (due, user) = (self.cadence.due(step), self.user.clone());
        let mut emit = |time, body| events.push(SensorEvent { user: user.clone(), time, body });
        let first = self.now.is_none();
        let applied = reading("thermostat", Role::Control, Value::Name(SmolStr::new_static("applied")));
        // The next one is dated `due`, and would be dropped as a repeat if this one were too.
        emit(self.now.unwrap_or(self.setup.start.min(due - 1)), applied);

        let outdoors = self.setup.weather.celsius(LocalTime::new(due, &self.setup.zone));
        let mut kwh = 0.0;
        while let Some((time, happening)) = self.life.next_by(due, &self.setup) {
            match happening {
                Happening::Begins(state) => {
                    kwh += self.heat_until(time, outdoors);
                    self.state = state;
                    emit(time, Event::Label { state: Some(SmolStr::new_static(state.name())) });
                }
                Happening::Switches(switching) => {
                    emit(
                        time,
                        reading(switching.sensor.name, switching.sensor.role, Value::Switch(switching.on)),
                    );
                }
            }
        }
        kwh += self.heat_until(due, outdoors);

        emit(
            due,
            measured("room_temperature", Role::Temperature, self.house.celsius().clamp(-20.0, 50.0), 10.0),
        );
        emit(due, measured("heat_meter", Role::Energy, kwh, 1000.0));
        if let Some(pmv) = self.sensation() {
            emit(due, measured("comfort", Role::Comfort, pmv, 1000.0));
        }
        if first || step % STEPS_PER_OUTDOOR_READING == 0 {
            emit(due, measured("outdoor_temperature", Role::Outdoor, outdoors.clamp(-70.0, 60.0), 10.0));
        }
        emit(due, Event::Tick {});
        true
    }

    fn apply(&mut self, action: f64) {
        self.house.set(self.setup.unit.to_celsius(action));
    }
}
