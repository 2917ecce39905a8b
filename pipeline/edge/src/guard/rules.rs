//! The checked limits and timeouts that a guard enforces for one thermostat, and the clamping of set-points to
//! them.

use adaparl_schemas::Unit;
use serde::{Deserialize, Serialize};

use super::{GuardConfig, Mode};
use crate::apps::thermostat::Season;
use crate::clock::{DAY, MINUTE};
use crate::{BadSetting, within};

/// However short the step, a control may take this long to arrive.
const LEAST_LIFE: i64 = 10_000;
const WEEK_MINUTES: f64 = 7.0 * 24.0 * 60.0;
/// The most that `window_minutes` may be.
pub(super) const LONGEST_AIRING: i64 = DAY;

/// The units on the two sides of a guard.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Units {
    /// The unit of actions and controls.
    pub actions: Unit,
    /// The unit of the thermostat, and of the [`GuardConfig`].
    pub device: Unit,
}

/// What a thermostat is set to.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SetPoints {
    /// Its one set-point, or the low end of its range.
    pub main: f64,
    /// The high end of its range.
    pub high: Option<f64>,
}

impl SetPoints {
    pub(super) fn map(self, convert: impl Fn(f64) -> f64) -> Self {
        Self { main: convert(self.main), high: self.high.map(convert) }
    }
}

/// One season's set-points, in the device's unit.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Limits {
    min: f64,
    max: f64,
    fallback: f64,
}

/// A [`GuardConfig`], checked. Spans are in milliseconds and, but for the limits and `step`, temperatures in Celsius.
#[derive(Debug, Clone, PartialEq)]
pub struct Rules {
    pub(super) mode: Mode,
    pub(super) action_unit: Unit,
    /// The device's unit.
    pub(super) unit: Unit,
    heating: Limits,
    cooling: Limits,
    /// Whether a device that cools is written to. `None` leaves that to the home's season.
    cools: Option<bool>,
    gap: f64,
    step: f64,
    /// An entity has one set-point for heating and cooling, in a unit that only the config tells.
    pub(super) is_entity: bool,
    pub(super) cold: f64,
    pub(super) dwell: i64,
    pub(super) hold: Option<i64>,
    pub(super) airing: i64,
    pub(super) sensor_timeout: i64,
    pub(super) control_timeout: i64,
    pub(super) setback: Option<f64>,
    pub(super) setback_after: i64,
    pub(super) boost: Option<f64>,
    step_length: i64,
}

impl Rules {
    /// Checks the table. A refusal names its key within the table.
    pub fn new(config: &GuardConfig, units: Units, step_length: i64) -> Result<Self, BadSetting> {
        let span =
            |key, minutes, range| within(key, minutes, range).map(|minutes: f64| (minutes * 60_000.0) as i64);
        let (unit, kelvin) = (units.device, units.device.degrees_per_kelvin());
        // The coldest lies above the set-points by which devices mean "off".
        let ((coldest, hottest), step, gap, heating, cooling) = match unit {
            Unit::C => ((8.0, 35.0), 0.5, 2.0, [12.0, 27.0, 19.0], [22.0, 30.0, 26.0]),
            Unit::F => ((46.0, 95.0), 1.0, 4.0, [54.0, 80.0, 66.0], [72.0, 86.0, 78.0]),
        };
        let step = within("step", config.step.unwrap_or(step), 0.1..=5.0)?;
        let limits = |given: [Option<f64>; 3], usual: [f64; 3]| {
            let min = within("min", given[0].unwrap_or(usual[0]), coldest..=hottest - step)?;
            let max = within("max", given[1].unwrap_or(usual[1]), min + step..=hottest)?;
            let fallback = within("fallback", given[2].unwrap_or(usual[2].clamp(min, max)), min..=max)?;
            Ok::<_, BadSetting>(Limits { min, max, fallback })
        };
        let heating = limits([config.min, config.max, config.fallback], heating)?;
        let cooling = limits([config.cooling.min, config.cooling.max, config.cooling.fallback], cooling)
            .map_err(|bad| bad.under("cooling"))?;
        let setback = config.setback.map(|degrees| within("setback", degrees, 0.0..=hottest - coldest));
        let boost = config.boost.map(|degrees| within("boost", degrees, heating.min..=heating.max));
        let cold = config.cold.unwrap_or(unit.from_celsius(10.0).min(heating.min - 2.0 * kelvin));
        Ok(Self {
            mode: config.mode,
            action_unit: units.actions,
            unit,
            heating,
            cooling,
            cools: config.cooling.enabled.or((config.season == Some(Season::Cooling)).then_some(true)),
            gap: within("cooling.gap", config.cooling.gap.unwrap_or(gap), 0.75 * gap..=6.0 * gap)? / kelvin,
            step,
            is_entity: config.entity.is_some() || !config.entities.is_empty(),
            cold: unit.to_celsius(within("cold", cold, unit.from_celsius(0.0)..=heating.max)?),
            dwell: span("dwell_minutes", config.dwell_minutes, 0.0..=WEEK_MINUTES)?,
            hold: Some(span("hold_minutes", config.hold_minutes, 0.0..=WEEK_MINUTES)?)
                .filter(|&hold| hold > 0),
            airing: span("window_minutes", config.window_minutes, 0.01..=(LONGEST_AIRING / MINUTE) as f64)?,
            sensor_timeout: span(
                "sensor_timeout_minutes",
                config.sensor_timeout_minutes,
                0.01..=WEEK_MINUTES,
            )?,
            control_timeout: span(
                "control_timeout_minutes",
                config.control_timeout_minutes,
                0.01..=WEEK_MINUTES,
            )?
            .max(3 * step_length),
            setback: setback.transpose()?.map(|degrees| degrees / kelvin),
            setback_after: span("setback_after_minutes", config.setback_after_minutes, 0.0..=WEEK_MINUTES)?,
            boost: boost.transpose()?.map(|degrees| unit.to_celsius(degrees)),
            step_length,
        })
    }

    /// Whether the device is written to.
    pub fn applies(&self) -> bool {
        self.mode == Mode::Apply
    }

    /// Whether a device that cools is written to, in a home whose actions are planned for `season`.
    pub fn cools(&self, season: Season) -> bool {
        self.cools.unwrap_or(season == Season::Cooling)
    }

    /// Whether what the device shows follows the person's state.
    pub fn follows_the_person(&self) -> bool {
        self.setback.is_some() || self.boost.is_some()
    }

    /// The device's unit.
    pub fn unit(&self) -> Unit {
        self.unit
    }

    /// How long the room's thermometer may be silent.
    pub fn sensor_timeout(&self) -> i64 {
        self.sensor_timeout
    }

    fn limits(&self, season: Season) -> Limits {
        if season == Season::Heating { self.heating } else { self.cooling }
    }

    /// The set-point while the thermometer or the cloud is silent, in Celsius.
    pub fn fallback(&self, season: Season) -> f64 {
        self.nearest(season, self.unit.to_celsius(self.limits(season).fallback))
    }

    /// The limit that takes least energy.
    pub(super) fn cheapest(&self, season: Season) -> f64 {
        self.nearest(season, -season.sign() * 1000.0)
    }

    /// The nearest set-point that the device can take within the season's limits. Both are in Celsius.
    pub fn nearest(&self, season: Season, celsius: f64) -> f64 {
        let (Limits { min, max, .. }, steps) = (self.limits(season), |degrees: f64| degrees / self.step);
        let (lowest, highest) = ((steps(min) - 1e-6).ceil(), (steps(max) + 1e-6).floor());
        self.unit
            .to_celsius(steps(self.unit.from_celsius(celsius)).round().clamp(lowest, highest) * self.step)
    }

    /// Applies [`nearest`](Self::nearest) to both ends of a range and keeps them the gap apart, since thermostats
    /// refuse a narrow range.
    pub(super) fn fit(&self, season: Season, wanted: SetPoints) -> SetPoints {
        let main = self.nearest(season, wanted.main);
        let Some(high) = wanted.high else { return SetPoints { main, high: None } };
        let high = self.nearest(Season::Cooling, high.max(main + self.gap));
        SetPoints { main: self.nearest(season, main.min(high - self.gap)), high: Some(high) }
    }

    /// A temperature in the device's unit.
    pub fn in_its_unit(&self, celsius: f64) -> f64 {
        // So that steps of 0.1 give 19.9, and not 19.900000000000002.
        (self.unit.from_celsius(celsius) * 1000.0).round() / 1000.0
    }

    /// The device's resolution, in kelvins.
    pub(super) fn resolution(&self) -> f64 {
        self.step / self.unit.degrees_per_kelvin()
    }

    /// Whether two temperatures are one set-point to the device.
    pub(super) fn same(&self, one: f64, other: f64) -> bool {
        (one - other).abs() <= self.resolution() / 2.0 + 1e-6
    }

    /// How long a control stands after its step was due: until the next is well overdue.
    pub(super) fn control_life(&self) -> i64 {
        (self.step_length * 3 / 2).max(LEAST_LIFE)
    }
}
