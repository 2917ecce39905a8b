//! The thermostat: what someone does at home decides the set-point.

mod comfort;
mod config;
mod device_mode;
mod heartbeat;
mod holiday;
mod house;
mod input;
pub mod occupancy;
mod planner;
mod pmv;
mod room;
mod senses;
mod senses_v1;
mod sensors;
mod taste;
mod weekly;

use std::ops::RangeInclusive;

use adaparl_schemas::{Basis, Event, Feedback, Measure, Measures, Role, SensorMap, Shown};
use serde::{Deserialize, Serialize};

pub use self::comfort::{Body, Comfort, ComfortCurve};
pub use self::config::{
    ComfortConfig, ComfortModel, RewardShape, StateComfort, Temperatures, ThermostatConfig,
};
pub use self::device_mode::DeviceMode;
pub use self::holiday::HolidayConfig;
pub use self::house::{House, HouseKind, PAPER_HEAT_LOSS, Season, Thermal};
use self::input::Input;
pub(crate) use self::planner::HeatPlanner;
pub use self::pmv::{Conditions, pmv};
use self::senses::Senses;
pub use self::senses::diagnose;
use super::{App, Arrival, Sensed, Shape};
use crate::clock::{HOUR, SECOND};
use crate::learn::{Choice, PAPERS_ALPHA, Planner};
use crate::{BadRecord, BadSetting, EdgeConfig, LocalTime, PolicyName};

/// A set-point this near to the cheapest one counts as set back, in Celsius.
const SET_BACK_MARGIN: f64 = 1.2;

/// What a set-back is worth to a plan, where comfort is worth 1: a schedule should not leave someone
/// cold because they are out on half of the days.
const SET_BACK_WORTH: f64 = 0.25;

/// A room strays around its set-point, so a plan judges one at each of these offsets, in Celsius.
const STRAYS: [f64; 5] = [-0.6, -0.3, 0.0, 0.3, 0.6];

/// A room further than this from its set-point, in Celsius, has a window open or the heating off.
const MAX_DRIFT: f64 = 3.0;

/// What the person does. With several residents, what the most active one does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// In bed.
    Sleeping,
    /// Not at home.
    Away,
    /// Housework, cooking or washing.
    Working,
    /// Sitting or standing.
    Relaxed,
}

impl State {
    /// Every state, by index.
    pub const ALL: [Self; 4] = [Self::Sleeping, Self::Away, Self::Working, Self::Relaxed];
    /// Their names.
    pub const NAMES: [&str; 4] = ["sleeping", "away", "working", "relaxed"];

    /// The name in results and labels.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The state with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.name() == name)
    }

    fn at(index: u8) -> Self {
        Self::ALL[usize::from(index)]
    }
}

pub(crate) struct Thermostat {
    shape: Shape,
    config: ThermostatConfig,
    /// It also holds the house.
    pub planner: HeatPlanner,
    /// By action, in Celsius.
    set_points: Vec<f64>,
    allowed: RangeInclusive<u8>,
    comfort: Comfort,
    sensors: SensorMap,
    /// Whether the fleet or its canary is under `routine`.
    learns_times: bool,
}

impl Thermostat {
    /// The planner for the season that the home is not in.
    pub fn other_planner(&self) -> HeatPlanner {
        HeatPlanner::new(&self.config.in_other_season())
    }

    fn set_point(&self, choice: Choice) -> f64 {
        self.set_points[usize::from(choice.action)]
    }

    fn outdoors(&self, feedback: &Feedback) -> f64 {
        feedback.outdoor_celsius.unwrap_or(self.planner.outdoors)
    }

    /// An empty home earns by keeping near to the air outside, which costs least.
    fn set_back_reward(&self, set_point: f64, feedback: &Feedback) -> f64 {
        let [lowest, highest] =
            [self.allowed.start(), self.allowed.end()].map(|&action| self.set_points[usize::from(action)]);
        let distance = set_point - self.outdoors(feedback).clamp(lowest, highest);
        // On the scale of votes, where 0.5 is the edge of what earns a reward.
        self.comfort.reward(0.5 * distance / SET_BACK_MARGIN)
    }

    /// The vote of a person in a room that is `stray` above the set-point; `None` while away.
    fn modelled_pmv(&self, choice: Choice, stray: f64, feedback: &Feedback) -> Option<f64> {
        let state = State::at(choice.state);
        self.comfort.vote(state, self.set_point(choice) + stray, taste::warmth_in(state, feedback.warmth))
    }

    /// The vote in the modelled house, or in a measured one by a range that the settings give.
    fn own_pmv(&self, choice: Choice, feedback: &Feedback) -> Option<f64> {
        if feedback.basis == Basis::Modelled {
            let stray = feedback.room_celsius.map_or(0.0, |room| room - self.set_point(choice));
            return self.modelled_pmv(choice, stray, feedback);
        }
        let state = State::at(choice.state);
        self.comfort.learnt_vote(state, feedback.room_celsius?, taste::warmth_in(state, feedback.warmth))
    }
}

impl App for Thermostat {
    type Input = Input;
    type Senses = Senses;
    type Model = Thermal;

    fn new(edge: &EdgeConfig) -> Result<Self, BadSetting> {
        let config = edge.thermostat.clone();
        let (actions, comfort) = (config.set_points()?, Comfort::new(&config)?);
        let planner = HeatPlanner::new(&config);
        let set_points = actions.iter().map(|&action| config.unit.to_celsius(action)).collect();
        let shape = Shape {
            app: "thermostat",
            states: &State::NAMES,
            actions,
            step_length: i64::from(config.step_seconds) * SECOND,
            action_names: &[],
            default_alpha: PAPERS_ALPHA,
            default_lambda_percent: 80.0,
            default_stand_in: &["away"],
            assumed_state: State::Relaxed as u8,
        };
        let ([awake, asleep], margin) =
            (planner.awake_and_asleep(), config.margin_celsius * config.unit.degrees_per_kelvin());
        let learns_times = [edge.policy.name, edge.canary.policy].contains(&Some(PolicyName::Routine));
        let allowed = shape.actions_within(awake.min(asleep) - margin..=awake.max(asleep) + margin);
        Ok(Self {
            shape,
            config,
            planner,
            set_points,
            allowed,
            comfort,
            sensors: edge.sensors.clone(),
            learns_times,
        })
    }

    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn allowed(&self) -> RangeInclusive<u8> {
        self.allowed.clone()
    }

    fn check(&self, event: Event) -> Result<Option<Input>, BadRecord> {
        match event {
            Event::Reading(reading) => Input::check(reading, &self.sensors, &self.shape),
            Event::Shown(shown) => Input::shown(shown).map(Some),
            _ => Err(BadRecord::field("body", "a reading that a thermostat can use")),
        }
    }

    fn sense(&self, senses: &mut Senses, input: Input, arrival: Arrival) -> Sensed {
        if self.learns_times {
            self.expect_routine(senses);
        }
        senses.take(input, arrival, &self.comfort)
    }

    fn expect_routine(&self, senses: &mut Senses) {
        senses.weekly.get_or_insert_default();
    }

    fn is_in_bed(&self, senses: &mut Senses, now: i64, clock: LocalTime) -> Option<bool> {
        // At a step too, or it would matter whether an earlier week had a reading.
        if self.learns_times {
            self.expect_routine(senses);
        }
        senses.weekly.as_mut()?.is_in_bed(now, clock)
    }

    fn shown(&self, senses: &Senses) -> Option<Shown> {
        let in_our_unit =
            |celsius: f32| (self.config.unit.from_celsius(celsius.into()) * 100.0).round() / 100.0;
        senses.shown.map(|(mode, set_point)| Shown {
            mode: mode.name().into(),
            set_point: set_point.map(in_our_unit),
        })
    }

    fn last_heard(&self, senses: &Senses) -> Option<i64> {
        // The guard speaks for a home whether or not anything there does.
        senses.sensors.iter().filter(|sensor| sensor.role != Role::Control).map(|sensor| sensor.heard).max()
    }

    fn redate(&self, senses: &mut Senses, moved: &dyn Fn(i64) -> i64) {
        senses.redate(moved);
    }

    fn estimate(&self, senses: &mut Senses, now: i64, clock: LocalTime) -> Option<(Option<u8>, Feedback)> {
        if self.last_heard(senses).is_none() {
            return Some((None, Feedback::default()));
        }
        let (state, feedback) = senses.step(now, clock, &self.comfort);
        Some((state.map(|state| state as u8), feedback))
    }

    fn model(&self, model: &mut Option<Box<Thermal>>, last: Option<Choice>, feedback: &mut Feedback) {
        (feedback.room_celsius, feedback.energy_kwh) = (None, None);
        let Some((house, last)) = self.planner.house.zip(last) else { return *model = None };
        let (set_point, outdoors) = (self.set_point(last), self.outdoors(feedback));
        let now = model.get_or_insert_with(|| Box::new(house.held_at(set_point, outdoors)));
        feedback.energy_kwh = Some(house.advance(now, set_point, outdoors, self.config.step_seconds.into()));
        feedback.room_celsius = Some(now.room());
    }

    fn planner(&self) -> Option<&dyn Planner> {
        Some(&self.planner)
    }

    fn reward(&self, last: Choice, feedback: &Feedback) -> Option<f64> {
        let set_point = self.set_point(last);
        let missed = |band| feedback.room_celsius.is_none_or(|room| (room - set_point).abs() > band);
        let modelled = feedback.basis == Basis::Modelled;
        if !modelled && self.config.learn_within_celsius.is_some_and(missed) {
            return None;
        }
        if State::at(last.state) == State::Away {
            return Some(self.set_back_reward(set_point, feedback));
        }
        self.own_pmv(last, feedback).map(|pmv| self.comfort.reward(pmv)).or(feedback.reward)
    }

    fn drift(&self, last: Choice, feedback: &Feedback) -> Option<f64> {
        let room = feedback.room_celsius.filter(|_| feedback.basis == Basis::Measured)?;
        Some((room - self.set_point(last)).clamp(-MAX_DRIFT, MAX_DRIFT))
    }

    fn worth(&self, choice: Choice, drift: f64, feedback: &Feedback) -> Option<f64> {
        let set_point = self.set_point(choice);
        let at = |stray: f64| match self.modelled_pmv(choice, drift + stray, feedback) {
            Some(pmv) => self.comfort.reward(pmv),
            None => SET_BACK_WORTH * self.set_back_reward(set_point, feedback),
        };
        // Of equally good set-points, take the one nearest to neutral, leaning towards the other
        // states: a change of state is noticed late, and a room follows slowly.
        let misfit = |state| {
            self.modelled_pmv(Choice { state, ..choice }, drift, feedback).map_or(0.0, |pmv| pmv * pmv)
        };
        let misfit = 3.0 * misfit(choice.state) + (0..State::ALL.len() as u8).map(misfit).sum::<f64>();
        Some(STRAYS.map(at).iter().sum::<f64>() / STRAYS.len() as f64 - misfit / 1000.0)
    }

    fn dwell_steps(&self) -> u32 {
        self.config.dwell_steps
    }

    fn measures(&self, choice: Choice, feedback: &Feedback) -> Measures {
        let steady_loss = || {
            let lift = (self.set_point(choice) - self.outdoors(feedback)).abs();
            PAPER_HEAT_LOSS * lift / 1000.0 * self.shape.step_length as f64 / HOUR as f64
        };
        let at_once = feedback.basis == Basis::Modelled && self.planner.house.is_none();
        let measured_pmv = feedback.pmv.filter(|_| feedback.basis != Basis::Modelled);
        Measures::default()
            .with(Measure::Pmv, self.own_pmv(choice, feedback).or(measured_pmv))
            .with(Measure::EnergyKwh, at_once.then(steady_loss).or(feedback.energy_kwh))
    }
}
