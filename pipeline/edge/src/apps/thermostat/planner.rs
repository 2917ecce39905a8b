//! Plans a day of set-points by dynamic programming over the temperature of the house's mass.
//!
//! The mass is the house's only slow memory: the air follows from it and from the last set-point. So one
//! table says what any hour brings, and a plan heats, or cools, ahead wherever that pays.

use std::convert::Infallible;
use std::ops::RangeInclusive;

use serde::Serialize;

use super::State;
use super::house::{HEAT_LOSS, House, JOULES_PER_KWH, Season};
use crate::cache::{Cache, fingerprint};
use crate::learn::{HOURS, Planner};

const STATES: usize = State::ALL.len();

/// Worth is in hours of comfort. Keeping the house a kelvin farther from the air outside for an hour costs
/// this, times the cube of `thrift`: at 0.5, a kWh is worth nine minutes in the medium house.
const PRICE_OF_A_KELVIN_HOUR: f64 = 0.216;
/// What it costs even with no thrift, so that the cheapest of equally comfortable plans wins.
const LEAST_PRICE: f64 = 0.001;
const PRICE_OF_A_CHANGE: f32 = 0.05;

/// A thermometer is off by some tenths, so comfort fades over this span around the edge of a range.
const FADE_KELVIN: f64 = 1.0;
/// The share of comfort that is judged at the set-point: a real house may cool faster than its model.
const AT_THE_SET_POINT: f32 = 0.1;
/// The share of their waking time at home in which people are on their feet.
const WORKING: f32 = 0.3;

const MAX_LEVELS: usize = 16;
const MASSES: usize = 10;
const SAMPLES: u8 = 6;

/// All that a plan depends on, besides the day and `thrift`. Temperatures are in Celsius.
#[derive(Serialize)]
pub(super) struct HeatPlanner {
    /// `None` is at its set-point at once.
    pub house: Option<House>,
    pub season: Season,
    pub outdoors: f64,
    /// By action.
    pub set_points: Vec<f64>,
    /// By state.
    pub ranges: [Option<RangeInclusive<f64>>; STATES],
}

/// What an hour at one set-point brings.
#[derive(Clone, Copy)]
struct Hour {
    /// By state.
    comfort: [f32; STATES],
    kelvin_hours: f32,
    /// Where the mass ends, counted in the table's rows.
    mass: f32,
}

struct Table {
    /// The actions that are worth trying.
    levels: Vec<u8>,
    /// By mass, the last level and the next.
    hours: Vec<Hour>,
}

/// The worth of the time to come, by mass and the last level.
type Values = [[f32; MAX_LEVELS]; MASSES];

/// Interpolates between the two rows around `mass`.
fn at(mass: f32, of_row: impl Fn(usize) -> f32) -> f32 {
    let row = (mass as usize).min(MASSES - 2);
    let below = of_row(row);
    below + (of_row(row + 1) - below) * (mass - row as f32)
}

fn dot(shares: &[f32], comfort: [f32; STATES]) -> f32 {
    shares.iter().zip(comfort).map(|(share, comfort)| share * comfort).sum()
}

impl HeatPlanner {
    fn comfort(&self, celsius: f64) -> [f32; STATES] {
        let inside = |range: &RangeInclusive<f64>| (celsius - range.start()).min(range.end() - celsius);
        let comfort = |range| (0.5 + inside(range) / FADE_KELVIN).clamp(0.0, 1.0) as f32;
        self.ranges.each_ref().map(|range| range.as_ref().map_or(0.0, comfort))
    }

    /// The deepest set-back, and the set-points near the ranges' cheap ends: all that a plan can want.
    fn levels(&self) -> Vec<u8> {
        let effort = |celsius: f64| self.season.sign() * celsius;
        let edges =
            || self.ranges.iter().flatten().map(|range| effort(*range.start()).min(effort(*range.end())));
        let (least, most) = (edges().fold(f64::MAX, f64::min), edges().fold(f64::MIN, f64::max));
        let mut actions: Vec<(f64, u8)> =
            self.set_points.iter().map(|&celsius| effort(celsius)).zip(0..).collect();
        actions.sort_by(|a, b| a.0.total_cmp(&b.0));
        let end = actions.partition_point(|&(effort, _)| effort < most + FADE_KELVIN).min(actions.len() - 1);
        let start = actions.partition_point(|&(effort, _)| effort < least).min(end).max(1);
        let useful = &actions[start..=end];
        let thinned = useful.iter().rev().step_by(useful.len().div_ceil(MAX_LEVELS - 1).max(1)).rev();
        actions[..1].iter().chain(thinned).map(|&(_, action)| action).collect()
    }

    fn table(&self) -> Table {
        let levels = self.levels();
        let set_points: Vec<f64> =
            levels.iter().map(|&action| self.set_points[usize::from(action)]).collect();
        // The mass lies between the room and the air outside.
        let ends = [set_points[0], set_points[levels.len() - 1]];
        let (coldest, warmest) = (ends[0].min(ends[1]) - 2.0, ends[0].max(ends[1]) + 2.0);
        let spacing = (warmest - coldest) / (MASSES - 1) as f64;
        let mut hours = Vec::new();
        for mass in (0..MASSES).map(|row| coldest + row as f64 * spacing) {
            for &last in &set_points {
                let Some(house) = self.house else {
                    let kelvin_hours = |next: f64| (next - self.outdoors).abs() as f32;
                    hours.extend(set_points.iter().map(|&next| Hour {
                        comfort: self.comfort(next),
                        kelvin_hours: kelvin_hours(next),
                        mass: 0.0,
                    }));
                    continue;
                };
                let mut start = house.held_at(mass, self.outdoors);
                for _ in 0..2 * SAMPLES {
                    house.advance(&mut start, last, self.outdoors, 3600.0 / f64::from(SAMPLES));
                    start.mass = mass;
                }
                hours.extend(set_points.iter().map(|&next| {
                    let (mut now, mut kwh) = (start, 0.0);
                    let mut comfort = self.comfort(next).map(|comfort| AT_THE_SET_POINT * comfort);
                    for _ in 0..SAMPLES {
                        let before = now.room();
                        kwh += house.advance(&mut now, next, self.outdoors, 3600.0 / f64::from(SAMPLES));
                        for (sum, sample) in comfort.iter_mut().zip(self.comfort((before + now.room()) / 2.0))
                        {
                            *sum += (1.0 - AT_THE_SET_POINT) * sample / f32::from(SAMPLES);
                        }
                    }
                    let mass = ((now.mass - coldest) / spacing).clamp(0.0, (MASSES - 1) as f64) as f32;
                    Hour { comfort, kelvin_hours: (kwh * JOULES_PER_KWH / 3600.0 / HEAT_LOSS) as f32, mass }
                }));
            }
        }
        Table { levels, hours }
    }
}

impl Table {
    /// What each level would bring next.
    fn hours(&self, row: usize, last: usize) -> &[Hour] {
        &self.hours[(row * self.levels.len() + last) * self.levels.len()..][..self.levels.len()]
    }

    fn plan(&self, day: &[f32], price: f32) -> [u8; HOURS] {
        let worth = |hour: &Hour, time: usize, last: usize, next: usize, later: &Values| {
            let change = if next == last { 0.0 } else { PRICE_OF_A_CHANGE };
            dot(&day[time % HOURS * STATES..], hour.comfort) - price * hour.kelvin_hours - change
                + at(hour.mass, |row| later[row][next])
        };
        // Backwards through two days, so that every hour of the first looks at least a day ahead.
        let mut values = vec![Values::default(); 2 * HOURS + 1];
        for time in (1..2 * HOURS).rev() {
            let later = values[time + 1];
            for (row, values) in values[time].iter_mut().enumerate() {
                for (last, value) in values[..self.levels.len()].iter_mut().enumerate() {
                    let options = self.hours(row, last).iter().enumerate();
                    *value = options
                        .map(|(next, hour)| worth(hour, time, last, next, &later))
                        .fold(f32::MIN, f32::max);
                }
            }
        }
        // Forwards, until the house has forgotten how it started.
        let (mut plan, mut mass, mut last) = ([0; HOURS], MASSES as f32 / 2.0, 0);
        for time in (0..HOURS).cycle().take(3 * HOURS) {
            let worth = |next| {
                at(mass, |row| worth(&self.hours(row, last)[next], time, last, next, &values[time + 1]))
            };
            let next = best(0..self.levels.len(), worth);
            (mass, last) = (at(mass, |row| self.hours(row, last)[next].mass), next);
            plan[time] = self.levels[next];
        }
        plan
    }
}

/// The first of the options that are worth most.
fn best(options: impl Iterator<Item = usize>, worth: impl Fn(usize) -> f32) -> usize {
    options.map(|option| (worth(option), option)).min_by(|a, b| b.0.total_cmp(&a.0)).map_or(0, |best| best.1)
}

impl Planner for HeatPlanner {
    fn shares(&self, asleep: f32) -> Vec<f32> {
        let share = |state| match state {
            State::Sleeping => asleep,
            State::Away => 0.0,
            State::Working => (1.0 - asleep) * WORKING,
            State::Relaxed => (1.0 - asleep) * (1.0 - WORKING),
        };
        State::ALL.map(share).into()
    }

    fn plan(&self, day: &[f32], thrift: f64) -> [u8; HOURS] {
        // A table takes ten times as long as a plan, and too much memory to keep one for each user.
        static TABLES: Cache<u64, Table> = Cache::new(256);
        let Ok(table) = TABLES.get_or_make(self.fingerprint(), || Ok::<_, Infallible>(self.table()));
        table.plan(day, (LEAST_PRICE + PRICE_OF_A_KELVIN_HOUR * thrift * thrift * thrift) as f32)
    }

    fn steady(&self, shares: &[f32]) -> u8 {
        let worth = |action: usize| {
            let celsius = self.set_points[action];
            dot(shares, self.comfort(celsius)) - (LEAST_PRICE * self.season.sign() * celsius) as f32
        };
        best(0..self.set_points.len(), worth) as u8
    }

    fn is_absent(&self, state: u8) -> bool {
        State::at(state) == State::Away
    }

    fn fingerprint(&self) -> u64 {
        fingerprint(self)
    }
}
