//! The applications: all that differs between them, behind one trait.

pub mod classroom;
pub mod custom;
pub mod thermostat;

use std::ops::RangeInclusive;

use adaparl_schemas::{Event, Feedback, Measures, Shown};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::clock::MINUTE;
use crate::learn::{Choice, Planner};
use crate::store::Stored;
use crate::{BadRecord, BadSetting, Cadence, EdgeConfig, LocalTime};

/// An application's states, actions and step.
#[derive(Debug, Clone, PartialEq)]
pub struct Shape {
    /// The application's name.
    pub app: &'static str,
    /// The states' names, by index.
    pub states: &'static [&'static str],
    /// What is released for each action, by index.
    pub actions: Vec<f64>,
    /// Their names, unless they are plain numbers.
    pub action_names: &'static [&'static str],
    /// In milliseconds.
    pub step_length: i64,
    pub(crate) default_alpha: f64,
    pub(crate) default_lambda_percent: f64,
    pub(crate) default_stand_in: &'static [&'static str],
    /// The state that a policy acts in while the true one is unknown.
    pub(crate) assumed_state: u8,
}

/// An action as a config has it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "must be an action's name or number")]
pub enum ActionName {
    /// What is released.
    Number(f64),
    /// Its name.
    Name(String),
}

impl std::fmt::Display for ActionName {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(out),
            Self::Name(name) => name.fmt(out),
        }
    }
}

impl Shape {
    /// The index of an action.
    pub(crate) fn action(&self, action: &ActionName) -> Option<u8> {
        let index = match action {
            ActionName::Number(number) => self.actions.iter().position(|own| own == number),
            ActionName::Name(name) => self.action_names.iter().position(|own| own.eq_ignore_ascii_case(name)),
        };
        index.map(|index| index as u8)
    }

    /// The name of a released action, or else its number.
    pub fn action_name(&self, action: f64) -> String {
        let index = self.actions.iter().position(|&own| own == action);
        index.and_then(|index| self.action_names.get(index)).map_or(action.to_string(), ToString::to_string)
    }

    /// When `user`'s steps fall due.
    pub fn cadence(&self, user: &str) -> Cadence {
        Cadence::new(user, self.step_length)
    }

    /// The action that is nearest to `value`.
    pub(crate) fn nearest_action(&self, value: f64) -> u8 {
        let distances = (0..).zip(&self.actions).map(|(index, action)| (index, (action - value).abs()));
        distances.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
    }

    /// The actions within `span`, or else the one that is nearest to it. They must be in rising order.
    pub(crate) fn actions_within(&self, span: RangeInclusive<f64>) -> RangeInclusive<u8> {
        let first = self.actions.partition_point(|&action| action < span.start() - 1e-6);
        let end = self.actions.partition_point(|&action| action <= span.end() + 1e-6);
        let nearest = self.nearest_action(span.start().midpoint(*span.end()));
        if first < end { first as u8..=end as u8 - 1 } else { nearest..=nearest }
    }

    /// The index of the state called `name`, in any letter case.
    pub fn state(&self, name: &str) -> Option<u8> {
        (0..).zip(self.states).find(|(_, state)| state.eq_ignore_ascii_case(name)).map(|(index, _)| index)
    }
}

/// When a reading came.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Arrival {
    /// The time that it carries.
    pub dated: i64,
    /// That time by the ticks' clock. If it lies past the next step, [`App::redate`] corrects it first.
    pub now: i64,
    /// Whether the very same record may have come lately. If not, it has not.
    pub came_before: bool,
    /// See [`Delivery::is_correction`](crate::Delivery::is_correction).
    pub is_correction: bool,
}

impl Arrival {
    /// Whether its sensor, whose last reading was `last_dated`, has given this reading already, or has just given a
    /// later one. Any other reading that is older than the last comes from a clock that was set back.
    pub fn repeats(self, last_dated: i64, has_the_same_value: bool) -> bool {
        match last_dated - self.dated {
            ..0 => false,
            0 => has_the_same_value,
            _ if self.is_correction => false,
            1..MINUTE => true,
            _ => self.came_before,
        }
    }
}

pub(crate) enum Sensed {
    New,
    /// The reading was delivered before, and changed nothing.
    Repeat,
}

pub(crate) trait App: Sized + Send + Sync + 'static {
    /// A reading that has passed [`check`](Self::check).
    type Input;
    /// What `infer` keeps about one user. Its size is bounded.
    type Senses: Default + Send + Stored;
    /// What `decide` keeps of a world that it has to model, because that ignores our actions.
    type Model: Send + Serialize + DeserializeOwned;

    /// Checks the application's part of the config.
    fn new(config: &EdgeConfig) -> Result<Self, BadSetting>;

    fn shape(&self) -> &Shape;

    /// The actions that a policy may send. They follow from settings alone, and are the same in every state.
    fn allowed(&self) -> RangeInclusive<u8> {
        0..=self.shape().actions.len() as u8 - 1
    }

    /// Checks a reading in full. `None` is a reading of no use.
    fn check(&self, event: Event) -> Result<Option<Self::Input>, BadRecord>;

    fn sense(&self, senses: &mut Self::Senses, input: Self::Input, arrival: Arrival) -> Sensed;

    /// The user's own settings name `routine`, which needs [`is_in_bed`](Self::is_in_bed) from now on.
    fn expect_routine(&self, _senses: &mut Self::Senses) {}

    /// Whether the person is in bed, by this week's readings alone.
    fn is_in_bed(&self, _senses: &mut Self::Senses, _now: i64, _clock: LocalTime) -> Option<bool> {
        None
    }

    /// What the device last showed, if a guard has told of one.
    fn shown(&self, _senses: &Self::Senses) -> Option<Shown> {
        None
    }

    /// When a sensor last spoke.
    fn last_heard(&self, _senses: &Self::Senses) -> Option<i64> {
        None
    }

    /// Maps every instant that is remembered by the ticks' clock, after an outage or a wrong clock.
    fn redate(&self, _senses: &mut Self::Senses, _moved: &dyn Fn(i64) -> i64) {}

    /// The state at a step that is due, if it is known, and how the last action went. `None` means no action now.
    fn estimate(
        &self,
        senses: &mut Self::Senses,
        now: i64,
        clock: LocalTime,
    ) -> Option<(Option<u8>, Feedback)>;

    /// Lets a step pass in the modelled world, and puts what that brings in place of what was measured.
    fn model(&self, _model: &mut Option<Box<Self::Model>>, _last: Option<Choice>, _feedback: &mut Feedback) {}

    /// Its way to plan ahead, if it has one.
    fn planner(&self) -> Option<&dyn Planner> {
        None
    }

    /// What the last choice earned, from -1 to 1. `None` teaches nothing.
    fn reward(&self, last: Choice, feedback: &Feedback) -> Option<f64>;

    /// What a choice is expected to be worth to a plan, if the application has a model of that.
    fn worth(&self, _choice: Choice, _drift: f64, _feedback: &Feedback) -> Option<f64> {
        None
    }

    /// How far the world has come to lie from what the last choice asked, where that is measured.
    fn drift(&self, _last: Choice, _feedback: &Feedback) -> Option<f64> {
        None
    }

    /// The fewest steps that `shield` keeps an action.
    fn dwell_steps(&self) -> u32 {
        1
    }

    /// How well the person is served.
    fn measures(&self, choice: Choice, feedback: &Feedback) -> Measures;
}
