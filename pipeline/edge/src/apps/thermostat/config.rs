//! The config's `[thermostat]`.

use std::ops::RangeInclusive;

use adaparl_schemas::Unit;
use serde::{Deserialize, Serialize};

use super::{HouseKind, Season};
use crate::{BadSetting, within};

const MAX_SET_POINTS: f64 = 64.0;

/// How a predicted mean vote becomes a reward.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RewardShape {
    /// 1 within ±0.5, and -1 outside.
    #[default]
    Band,
    /// 1 − 2·|PMV|, down to -1.
    Graded,
}

/// The lowest and the highest comfortable temperature of each state, in `thermostat.unit`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ComfortRanges {
    /// In bed.
    pub sleeping: Option<[f64; 2]>,
    /// At housework.
    pub working: Option<[f64; 2]>,
    /// At rest.
    pub relaxed: Option<[f64; 2]>,
}

/// The config's `[thermostat]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ThermostatConfig {
    /// The unit of `min`, `max`, `step` and of actions.
    pub unit: Unit,
    /// The lowest set-point: by default 60 °F or 16 °C.
    pub min: Option<f64>,
    /// The highest set-point: by default 80 °F or 26 °C.
    pub max: Option<f64>,
    /// From one set-point to the next: by default 1 °F or 0.5 °C.
    pub step: Option<f64>,
    /// The time from one action to the next.
    pub step_seconds: u32,
    /// The fewest steps that `shield` keeps a set-point.
    pub dwell_steps: u32,
    /// How comfort is rewarded.
    pub reward: RewardShape,
    /// The house; see [`EdgeConfig::house`](crate::EdgeConfig::house).
    pub house: Option<HouseKind>,
    /// Whether a house with mass is heated or cooled.
    pub season: Season,
    /// Where a state's comfort is known, in place of the model.
    pub comfort: ComfortRanges,
    /// The air outside that plans are made for, and that is modelled for a home with no `outdoor` sensor.
    /// By default 10 when heating, and 30 when cooling.
    pub outdoor_celsius: Option<f64>,
    /// If set, a step teaches only when the room has come this near to its set-point, as in the paper.
    pub learn_within_celsius: Option<f64>,
}

impl Default for ThermostatConfig {
    fn default() -> Self {
        Self {
            unit: Unit::F,
            min: None,
            max: None,
            step: None,
            step_seconds: 360,
            dwell_steps: 2,
            reward: RewardShape::Band,
            house: None,
            season: Season::Heating,
            comfort: ComfortRanges::default(),
            outdoor_celsius: None,
            learn_within_celsius: None,
        }
    }
}

impl ThermostatConfig {
    /// The air outside, in Celsius.
    pub fn outdoors(&self) -> f64 {
        self.outdoor_celsius.unwrap_or(match self.season {
            Season::Heating => 10.0,
            Season::Cooling => 30.0,
        })
    }

    /// The ranges that are given, by state and in Celsius.
    pub(super) fn ranges(&self) -> Result<[Option<RangeInclusive<f64>>; 4], BadSetting> {
        let range = |key, given: Option<[f64; 2]>| {
            let Some([low, high]) = given else { return Ok(None) };
            let (coldest, hottest) = self.limits();
            if !(coldest <= low && low < high && high <= hottest) {
                let problem = format!(
                    "must be [low, high] from {coldest} to {hottest} °{:?}, which is thermostat.unit, not [{low}, {high}]",
                    self.unit
                );
                return Err(BadSetting { key, problem });
            }
            Ok(Some(self.unit.to_celsius(low)..=self.unit.to_celsius(high)))
        };
        Ok([
            range("thermostat.comfort.sleeping", self.comfort.sleeping)?,
            None,
            range("thermostat.comfort.working", self.comfort.working)?,
            range("thermostat.comfort.relaxed", self.comfort.relaxed)?,
        ])
    }

    /// The temperatures that a setting may name.
    fn limits(&self) -> (f64, f64) {
        match self.unit {
            Unit::F => (40.0, 95.0),
            Unit::C => (4.0, 35.0),
        }
    }

    /// Checks the table, and gives the actions from the lowest up.
    pub(super) fn set_points(&self) -> Result<Vec<f64>, BadSetting> {
        within("thermostat.step_seconds", self.step_seconds, 1..=3600)?;
        within("thermostat.dwell_steps", self.dwell_steps, 1..=10_000)?;
        within("thermostat.outdoor_celsius", self.outdoors(), -70.0..=60.0)?;
        within("thermostat.learn_within_celsius", self.learn_within_celsius.unwrap_or(0.0), 0.0..=20.0)?;
        let (coldest, hottest) = self.limits();
        let (min, max, step) = match self.unit {
            Unit::F => (60.0, 80.0, 1.0),
            Unit::C => (16.0, 26.0, 0.5),
        };
        let min = within("thermostat.min", self.min.unwrap_or(min), coldest..=hottest)?;
        let max = within("thermostat.max", self.max.unwrap_or(max), min..=hottest)?;
        let step = within("thermostat.step", self.step.unwrap_or(step), 0.05..=20.0)?;
        let count = ((max - min) / step + 1e-9).floor() + 1.0;
        if !(2.0..=MAX_SET_POINTS).contains(&count) {
            let problem =
                format!("must give 2 to {MAX_SET_POINTS} set-points from {min} to {max}, not {count}");
            return Err(BadSetting { key: "thermostat.step", problem });
        }
        // Rounded, so that steps of 0.1 give 19.9 and not 19.900000000000002.
        Ok((0..count as u8)
            .map(|index| ((min + f64::from(index) * step) * 1000.0).round() / 1000.0)
            .collect())
    }
}
