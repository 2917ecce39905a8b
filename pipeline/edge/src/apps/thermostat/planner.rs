//! The programme of a thermostat: the Awake temperature by day and the Asleep one by night, with optimum start.
//!
//! Optimum start is what building controls call switching on just early enough. The time comes from a simulation
//! of the night in the [`House`].

use std::convert::Infallible;

use adaparl_schemas::Unit;
use serde::Serialize;

use super::house::{House, Season};
use super::{State, ThermostatConfig};
use crate::TimeOfDay;
use crate::cache::{Cache, fingerprint};
use crate::learn::{Planner, Times};

/// The thrift at which the programme is what was typed.
const AS_TYPED: f64 = 0.5;

/// What a thrift of 1 takes from the day and from the night, in kelvins.
const THRIFTY_KELVINS: [f64; 2] = [1.0, 2.0];
/// How long before bed it starts the night, and the share of the heating ahead that it leaves out.
const THRIFTY_BED_HOURS: f64 = 1.0;
const THRIFTY_START: f64 = 0.5;

/// What a thrift of 0 adds to the night, in kelvins. It also starts the night later, and ends it sooner.
const LAVISH_KELVINS: f64 = 1.0;
const LAVISH_HOURS: f64 = 1.5;

/// The hours before dawn are about this much colder than the day's mean.
const DAWN_KELVINS: f64 = 6.0;
/// A holiday's heating ahead is planned for at most this outdoors, in Celsius: nobody is there to turn it up.
const HOLIDAY_OUTDOORS: f64 = 0.0;

/// Where nobody could sleep at the day's temperature, the night starts this long before bed.
const EARLY_NIGHT_HOURS: f64 = 0.5;
/// A shorter stage of the night is not worth its changes, and would not outlast a guard's dwell.
const SHORTEST_STAGE_HOURS: f64 = 0.5;

/// All that a programme depends on, besides the times and `thrift`. Set-points are in `unit`.
#[derive(Clone, Serialize)]
pub(crate) struct HeatPlanner {
    /// `None` is at its set-point at once.
    pub(super) house: Option<House>,
    pub season: Season,
    /// In Celsius.
    pub(super) outdoors: f64,
    unit: Unit,
    /// An action may follow a change of the programme by this much.
    step_hours: f64,
    awake: f64,
    asleep: f64,
    working: f64,
    /// The most that a sleeper is heated, or cooled, ahead to. `None` where Asleep is a typed temperature.
    sleepers_limit: Option<f64>,
}

impl HeatPlanner {
    pub(super) fn new(config: &ThermostatConfig) -> Self {
        let [awake, asleep, working] =
            [State::Relaxed, State::Sleeping, State::Working].map(|state| config.set_point_for(state));
        Self {
            house: House::new(config.house, config.season),
            season: config.season,
            outdoors: config.outdoors(),
            unit: config.unit,
            step_hours: f64::from(config.step_seconds) / 3600.0,
            awake,
            asleep,
            working,
            sleepers_limit: config.sleepers_limit(),
        }
    }

    /// A set-point that is moved by so many kelvins towards more energy.
    fn dearer(&self, set_point: f64, kelvins: f64) -> f64 {
        set_point + self.season.sign() * kelvins * self.unit.degrees_per_kelvin()
    }

    /// By how many kelvins `one` is on the side of `other` that takes more energy.
    fn excess(&self, one: f64, other: f64) -> f64 {
        self.season.sign() * (one - other) / self.unit.degrees_per_kelvin()
    }

    /// The hours of heating, or of cooling, that bring a house from a holiday at `celsius` to the Awake temperature.
    pub fn hours_after_holiday(&self, celsius: f64) -> f64 {
        let outdoors = match self.season {
            Season::Heating => (self.outdoors - DAWN_KELVINS).min(HOLIDAY_OUTDOORS),
            Season::Cooling => self.outdoors,
        };
        let awake = self.unit.to_celsius(self.awake);
        self.house
            .map_or(0.0, |house| house.hours_to_reach(house.held_at(celsius, outdoors), awake, outdoors))
    }

    /// How long before waking the day must start, after a night of so many hours.
    fn hours_ahead(&self, [day, night]: [f64; 2], night_hours: f64) -> f64 {
        let outdoors = self.outdoors - if self.season == Season::Heating { DAWN_KELVINS } else { 0.0 };
        let set_points = [day, night].map(|set_point| self.unit.to_celsius(set_point));
        // The simulation is most of a plan's cost, and a fleet's own times give few lengths of night.
        static STARTS: Cache<u64, f64> = Cache::new(1 << 16);
        let simulate = || {
            Ok::<_, Infallible>(
                self.house.map_or(0.0, |house| house.optimum_start(set_points, night_hours, outdoors)),
            )
        };
        let Ok(start) =
            STARTS.get_or_make(fingerprint(&(self.house, set_points, night_hours, outdoors)), simulate);
        self.step_hours + *start
    }
}

impl Planner for HeatPlanner {
    fn plan(&self, times: Times, thrift: f64) -> Vec<(TimeOfDay, f64)> {
        // Each runs from 0 to 1 on its own side of the default.
        let thrifty = ((thrift - AS_TYPED) / (1.0 - AS_TYPED)).max(0.0);
        let lavish = ((AS_TYPED - thrift) / AS_TYPED).max(0.0);
        let (night_hours, set_back) = (times.night_hours(), self.excess(self.awake, self.asleep));
        let at_most_half_the_day = |hours: f64| hours.min((24.0 - night_hours) / 2.0);

        let day = self.dearer(self.awake, -thrifty * THRIFTY_KELVINS[0]);
        if set_back <= 0.0 {
            let night = self.dearer(self.asleep, -thrifty * THRIFTY_KELVINS[0]);
            return vec![
                (times.bed.after(-at_most_half_the_day(EARLY_NIGHT_HOURS)), night),
                (times.wake, day),
            ];
        }
        let night =
            self.dearer(self.asleep, lavish * LAVISH_KELVINS.min(set_back) - thrifty * THRIFTY_KELVINS[1]);
        let limit = self.sleepers_limit.filter(|&limit| self.excess(self.awake, limit) > 0.0);

        // Each stage of the night with its start, in hours before waking.
        let early = thrifty * THRIFTY_BED_HOURS + limit.map_or(-lavish * LAVISH_HOURS, |_| EARLY_NIGHT_HOURS);
        let ahead =
            |from: f64| self.hours_ahead([self.awake, from], night_hours) * (1.0 - thrifty * THRIFTY_START);
        let mut stages = vec![(night_hours + at_most_half_the_day(early), night)];
        let (bed, morning) = (stages[0].0, ahead(self.asleep) + lavish * LAVISH_HOURS);
        match limit.filter(|&limit| self.excess(limit, night) > 0.0) {
            // A day that is too warm to sleep in is reached in two stages, of which the second is short.
            Some(limit) => stages.extend([(morning.min(bed), limit), (ahead(limit).min(morning), day)]),
            None => stages.push((morning, day)),
        }
        let next_starts = stages.iter().skip(1).map(|&(start, _)| start).chain([f64::MIN]);
        let lasting = stages
            .iter()
            .zip(next_starts)
            .filter(|&(&(start, _), next)| start - next >= SHORTEST_STAGE_HOURS);
        lasting.map(|(&(start, set_point), _)| (times.wake.after(-start), set_point)).collect()
    }

    fn awake_and_asleep(&self) -> [f64; 2] {
        [self.awake, self.asleep]
    }

    fn steady(&self, state: u8) -> f64 {
        match State::at(state) {
            State::Sleeping => self.asleep,
            State::Working => self.working,
            State::Relaxed => self.awake,
            State::Away => self.unit.from_celsius(self.outdoors),
        }
    }

    fn fingerprint(&self) -> u64 {
        fingerprint(self)
    }
}
