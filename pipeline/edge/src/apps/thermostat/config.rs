//! The config's `[thermostat]`.

use std::ops::RangeInclusive;

use adaparl_schemas::Unit;
use serde::{Deserialize, Serialize};

use super::comfort::modelled_range;
use super::{HolidayConfig, HouseKind, Season, State};
use crate::{BadSetting, within};

const MAX_SET_POINTS: f64 = 64.0;

/// The temperatures of someone who has asked for none, awake and asleep, in Celsius.
const HEATED: [f64; 2] = [21.0, 18.0];
const COOLED: [f64; 2] = [25.0, 26.0];

/// A set-point lies this far inside a comfortable range, on the side that costs less. In kelvins.
const INSIDE: f64 = 0.5;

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

/// The temperatures that someone asks for in one season, in `thermostat.unit`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Temperatures {
    /// While they are up.
    pub awake: Option<f64>,
    /// While they are in bed.
    pub asleep: Option<f64>,
}

/// What is comfortable in one state, in place of a range around the season's [`Temperatures`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "must be [low, high], or \"pmv\" for the comfort model")]
pub enum StateComfort {
    /// The lowest and the highest temperature, in `thermostat.unit`.
    Range([f64; 2]),
    /// What a model says.
    Model(ComfortModel),
}

/// A model of comfort.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ComfortModel {
    /// Fanger's predicted mean vote (ISO 7730).
    #[serde(alias = "PMV")]
    Pmv,
}

/// The config's `[thermostat.comfort]`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ComfortConfig {
    /// In bed.
    pub sleeping: Option<StateComfort>,
    /// At housework.
    pub working: Option<StateComfort>,
    /// At rest.
    pub relaxed: Option<StateComfort>,
}

impl ComfortConfig {
    /// The comfort model in every state, as in the paper.
    pub const PMV: Self = {
        let model = Some(StateComfort::Model(ComfortModel::Pmv));
        Self { sleeping: model, working: model, relaxed: model }
    };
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
    /// How far beyond a person's Awake and Asleep temperatures any policy may go.
    pub margin_celsius: f64,
    /// The time from one action to the next.
    pub step_seconds: u32,
    /// The fewest steps that `shield` keeps a set-point.
    pub dwell_steps: u32,
    /// How comfort is rewarded.
    pub reward: RewardShape,
    /// The house that is simulated, modelled and planned for.
    pub house: HouseKind,
    /// Whether a house with mass is heated or cooled.
    pub season: Season,
    /// By default 21 °C awake and 18 °C asleep.
    pub heating: Temperatures,
    /// By default 25 °C awake and 26 °C asleep.
    pub cooling: Temperatures,
    /// What goes before them.
    pub comfort: ComfortConfig,
    /// A person's holiday.
    pub holiday: HolidayConfig,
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
            margin_celsius: 2.0,
            step_seconds: 360,
            dwell_steps: 2,
            reward: RewardShape::Band,
            house: HouseKind::Medium,
            season: Season::Heating,
            heating: Temperatures::default(),
            cooling: Temperatures::default(),
            comfort: ComfortConfig::default(),
            holiday: HolidayConfig::default(),
            outdoor_celsius: None,
            learn_within_celsius: None,
        }
    }
}

fn rounded(degrees: f64) -> f64 {
    (degrees * 100.0).round() / 100.0
}

impl ThermostatConfig {
    /// A `margin_celsius` that leaves every set-point in.
    pub const NO_MARGIN: f64 = 40.0;

    /// The air outside, in Celsius.
    pub fn outdoors(&self) -> f64 {
        self.outdoor_celsius.unwrap_or(match self.season {
            Season::Heating => 10.0,
            Season::Cooling => 30.0,
        })
    }

    /// What a home is heated to during a holiday, in `unit`.
    pub fn holiday_floor(&self) -> f64 {
        self.holiday.floor.unwrap_or(self.unit.from_celsius(12.0).round())
    }

    /// The same, with the defaults written out that depend on the unit.
    pub(crate) fn with_defaults(&self) -> Self {
        let (min, max, step) = self.grid();
        let [heating, cooling] = [Season::Heating, Season::Cooling].map(|season| {
            let [awake, asleep] = self.temperatures(season).map(Some);
            Temperatures { awake, asleep }
        });
        Self { min: Some(min), max: Some(max), step: Some(step), heating, cooling, ..self.clone() }
    }

    /// The lowest and the highest set-point, and the step between two.
    fn grid(&self) -> (f64, f64, f64) {
        let (min, max, step) = match self.unit {
            Unit::F => (60.0, 80.0, 1.0),
            Unit::C => (16.0, 26.0, 0.5),
        };
        (self.min.unwrap_or(min), self.max.unwrap_or(max), self.step.unwrap_or(step))
    }

    /// Awake and asleep, in `unit`.
    fn temperatures(&self, season: Season) -> [f64; 2] {
        let (own, usual) =
            if season == Season::Heating { (self.heating, HEATED) } else { (self.cooling, COOLED) };
        let [awake, asleep] = usual.map(|celsius| self.unit.from_celsius(celsius).round());
        [own.awake.unwrap_or(awake), own.asleep.unwrap_or(asleep)]
    }

    /// What is comfortable in a state, in `unit`. `None` while away, and where that is left to the model.
    fn range(&self, state: State) -> Option<[f64; 2]> {
        let [awake, asleep] = self.temperatures(self.season);
        // How far the range reaches on the side that costs less and on the other, in kelvins. Together they are the
        // width of the comfort model's range in that state.
        let (own, asked, cheap, dear) = match state {
            State::Sleeping => (self.comfort.sleeping, asleep, INSIDE, 4.2),
            State::Working => (self.comfort.working, awake, 2.5, 2.1),
            State::Relaxed => (self.comfort.relaxed, awake, INSIDE, 2.7),
            State::Away => return None,
        };
        match own {
            Some(StateComfort::Range(range)) => Some(range),
            Some(StateComfort::Model(_)) => None,
            None => {
                let reach = if self.season == Season::Heating { [-cheap, dear] } else { [-dear, cheap] };
                Some(reach.map(|kelvins| rounded(asked + kelvins * self.unit.degrees_per_kelvin())))
            }
        }
    }

    /// Whether a state's range was typed out, and so is moved by nothing that is learnt.
    pub(super) fn has_own_range(&self, state: State) -> bool {
        let ComfortConfig { sleeping, working, relaxed } = self.comfort;
        matches!([sleeping, None, working, relaxed][state as usize], Some(StateComfort::Range(_)))
    }

    /// The temperature that a state's range stands for, in `unit`. `None` where that is left to the model.
    pub(crate) fn asked_for(&self, state: State) -> Option<f64> {
        self.range(state).map(|range| self.cheap_end(range))
    }

    /// The set-point that suits a state at home, in `unit`.
    pub(super) fn set_point_for(&self, state: State) -> f64 {
        let modelled = |state| {
            modelled_range(state).map_or([0.0; 2], |range| range.map(|end| self.unit.from_celsius(end)))
        };
        self.asked_for(state).unwrap_or_else(|| {
            let [low, high] = modelled(state);
            // Whoever is up is on their feet for some of the time.
            let high = if state == State::Relaxed { high.min(modelled(State::Working)[1]) } else { high };
            self.cheap_end([low, high])
        })
    }

    /// The set-point at the dear end of a range for sleep that was given or modelled, in `unit`.
    pub(super) fn sleepers_limit(&self) -> Option<f64> {
        let range = match self.comfort.sleeping? {
            StateComfort::Range(range) => range,
            StateComfort::Model(_) => modelled_range(State::Sleeping)?.map(|end| self.unit.from_celsius(end)),
        };
        // A proportional thermostat overshoots its set-point in mild weather, so this end needs twice the distance.
        let inside = (2.0 * INSIDE * self.unit.degrees_per_kelvin()).min((range[1] - range[0]) / 2.0);
        let (min, _, step) = self.grid();
        let steps = match self.season {
            Season::Heating => ((range[1] - inside - min) / step + 0.1).floor(),
            Season::Cooling => ((range[0] + inside - min) / step - 0.1).ceil(),
        };
        Some(min + steps * step)
    }

    fn cheap_end(&self, [low, high]: [f64; 2]) -> f64 {
        let inside = (INSIDE * self.unit.degrees_per_kelvin()).min((high - low) / 2.0);
        rounded(if self.season == Season::Heating { low + inside } else { high - inside })
    }

    /// The same home in the season that it is not in. Typed ranges and the air outside belong to the present one.
    pub(crate) fn in_other_season(&self) -> Self {
        let kept = |own: Option<StateComfort>| own.filter(|own| matches!(own, StateComfort::Model(_)));
        let ComfortConfig { sleeping, working, relaxed } = self.comfort;
        Self {
            season: if self.season == Season::Heating { Season::Cooling } else { Season::Heating },
            comfort: ComfortConfig {
                sleeping: kept(sleeping),
                working: kept(working),
                relaxed: kept(relaxed),
            },
            outdoor_celsius: None,
            ..self.clone()
        }
    }

    /// Checks the temperatures, and gives each state's [range](Self::range) in Celsius.
    pub(super) fn ranges(&self) -> Result<[Option<RangeInclusive<f64>>; 4], BadSetting> {
        let ((coldest, hottest), unit) = (self.limits(), self.unit);
        let limits = format_args!("from {coldest} to {hottest} °{unit:?}, which is thermostat.unit");
        for (season, own) in [("heating", self.heating), ("cooling", self.cooling)] {
            for (name, asked) in [("awake", own.awake), ("asleep", own.asleep)] {
                if let Some(asked) = asked.filter(|asked| !(coldest..=hottest).contains(asked)) {
                    return Err(BadSetting::new(
                        format!("thermostat.{season}.{name}"),
                        format!("must be {limits}, not {asked}"),
                    ));
                }
            }
        }
        let ComfortConfig { sleeping, working, relaxed } = self.comfort;
        for (state, own) in [("sleeping", sleeping), ("working", working), ("relaxed", relaxed)] {
            if let Some(StateComfort::Range([low, high])) = own
                && !(coldest <= low && low < high && high <= hottest)
            {
                let problem = format!("must be [low, high] {limits}, not [{low}, {high}]");
                return Err(BadSetting::new(format!("thermostat.comfort.{state}"), problem));
            }
        }
        Ok(State::ALL
            .map(|state| self.range(state).map(|[low, high]| unit.to_celsius(low)..=unit.to_celsius(high))))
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
        within("thermostat.margin_celsius", self.margin_celsius, 0.0..=Self::NO_MARGIN)?;
        within("thermostat.dwell_steps", self.dwell_steps, 1..=10_000)?;
        within("thermostat.outdoor_celsius", self.outdoors(), -70.0..=60.0)?;
        within("thermostat.learn_within_celsius", self.learn_within_celsius.unwrap_or(0.0), 0.0..=20.0)?;
        let ((coldest, hottest), (min, max, step)) = (self.limits(), self.grid());
        within(HolidayConfig::FLOOR, self.holiday_floor(), coldest..=hottest)?;
        self.holiday.end(&jiff::tz::TimeZone::UTC)?;
        within("thermostat.min", min, coldest..=hottest)?;
        within("thermostat.max", max, min..=hottest)?;
        within("thermostat.step", step, 0.05..=20.0)?;
        let count = ((max - min) / step + 1e-9).floor() + 1.0;
        if !(2.0..=MAX_SET_POINTS).contains(&count) {
            let problem =
                format!("must give 2 to {MAX_SET_POINTS} set-points from {min} to {max}, not {count}");
            return Err(BadSetting::new("thermostat.step", problem));
        }
        // Rounded, so that steps of 0.1 give 19.9 and not 19.900000000000002.
        Ok((0..count as u8)
            .map(|index| ((min + f64::from(index) * step) * 1000.0).round() / 1000.0)
            .collect())
    }
}
