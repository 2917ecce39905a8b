//! Celsius or Fahrenheit, settled by all that one sensor of one home reports in a file.

use std::ops::RangeInclusive;

use adaparl_schemas::Role;

use crate::time::{Mark, Span};
use crate::value::within_range;
use crate::{InputConfig, TemperatureUnit};

/// Each unit, and the numbers that a room shows only in that unit.
const UNITS: [(TemperatureUnit, RangeInclusive<f64>); 2] =
    [(TemperatureUnit::Celsius, -20.0..=40.0), (TemperatureUnit::Fahrenheit, 50.0..=122.0)];

/// How many times more readings must speak for one unit than for the other.
const MAJORITY: u64 = 4;

/// The readings as they would be in one unit.
pub(super) struct Outcome {
    pub unit: TemperatureUnit,
    pub usable: Span,
    /// How many are out of range, and the line of the first.
    pub out_of_range: Option<(u64, u64)>,
    votes: u64,
}

pub(super) struct Thermometer {
    pub channel: u32,
    pub first_line: u64,
    role: Role,
    outcomes: [Outcome; 2],
}

impl Thermometer {
    pub fn new(channel: u32, role: Role, first_line: u64, input: &InputConfig) -> Self {
        let outcomes =
            UNITS.map(|(unit, _)| Outcome { unit, usable: Span::new(input), out_of_range: None, votes: 0 });
        Self { channel, first_line, role, outcomes }
    }

    pub fn add(&mut self, degrees: f64, mark: Mark) {
        for (outcome, (unit, telling)) in self.outcomes.iter_mut().zip(UNITS) {
            outcome.votes += u64::from(telling.contains(&degrees));
            match within_range(self.role, unit.to_celsius(degrees)) {
                Ok(_) => outcome.usable.add(mark),
                Err(_) => outcome.out_of_range.get_or_insert((0, mark.line)).0 += 1,
            }
        }
    }

    pub fn is_outdoors(&self) -> bool {
        self.role == Role::Outdoor
    }

    /// `None` when the readings fit both units. `indoors` is the unit of the same home's rooms.
    pub fn settle(&self, indoors: Option<TemperatureUnit>) -> Option<&Outcome> {
        if let Some(unit) = indoors.filter(|_| self.is_outdoors()) {
            return self.outcomes.iter().find(|outcome| outcome.unit == unit);
        }
        let [celsius, fahrenheit] = &self.outcomes;
        let wins = |one: &Outcome, other: &Outcome| one.votes > 0 && one.votes >= MAJORITY * other.votes;
        if wins(fahrenheit, celsius) {
            return Some(fahrenheit);
        }
        let neither_fits = celsius.usable.rows() + fahrenheit.usable.rows() == 0;
        // Outdoors, 30 may be a summer in Celsius or a winter in Fahrenheit.
        (wins(celsius, fahrenheit) && !self.is_outdoors() || neither_fits).then_some(celsius)
    }
}
