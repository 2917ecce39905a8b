//! An application that its config describes: readings name the state, and say what the last action earned.

mod config;

use adaparl_schemas::{Basis, Event, Feedback, Measures, Reading, Role, SensorMap, Value};
use serde::{Deserialize, Serialize};

pub use self::config::CustomConfig;
pub(crate) use self::config::LARGEST;
use super::{App, Arrival, Sensed, Shape};
use crate::clock::HOUR;
use crate::error::check_name;
use crate::learn::Choice;
use crate::store::Stored;
use crate::{BadRecord, BadSetting, EdgeConfig, LocalTime};

/// With a larger discount than this, value is meant to flow back from later steps.
const SHORT_SIGHTED: f64 = 0.01;

pub(crate) struct Custom {
    shape: Shape,
    sensors: SensorMap,
    /// How long a state stands.
    state_life: i64,
    /// By state and action, or empty.
    rewards: Vec<Vec<f64>>,
    /// Whether a step with no reward counts as 0. Q-learning can pass a later reward back only through such steps.
    counts_silence: bool,
}

pub(crate) enum Input {
    /// `None` ends the state.
    State(Option<u8>),
    Reward(f64),
}

/// All that `infer` keeps about one user.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Senses {
    state: Option<Heard<Option<u8>>>,
    last_reward: Option<Heard<f64>>,
    /// The sum and the number of the rewards since the last step.
    earned: (f64, u32),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Heard<T> {
    value: T,
    /// The reading's own time, by which a redelivery is known.
    dated: i64,
    /// That time by the ticks' clock.
    heard: i64,
}

/// No release stored an earlier version.
impl Stored for Senses {
    type V1 = Self;
    type V2 = Self;

    fn from_v1(same: Self) -> Self {
        same
    }

    fn from_v2(same: Self) -> Self {
        same
    }
}

impl Custom {
    fn modelled(&self, choice: Choice) -> Option<f64> {
        self.rewards.get(usize::from(choice.state)).map(|row| row[usize::from(choice.action)])
    }
}

impl App for Custom {
    type Input = Input;
    type Senses = Senses;
    type Model = ();

    fn new(edge: &EdgeConfig) -> Result<Self, BadSetting> {
        let shape = edge.custom.shape()?;
        Ok(Self {
            sensors: edge.sensors.clone().with_custom(),
            state_life: (edge.custom.state_hours * HOUR as f64) as i64,
            rewards: edge.custom.reward_table(&shape)?,
            counts_silence: edge.learner.gamma > SHORT_SIGHTED,
            shape,
        })
    }

    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn check(&self, event: Event) -> Result<Option<Input>, BadRecord> {
        let Event::Reading(Reading { sensor, role, value }) = event else {
            return Err(BadRecord::field("body", "a reading of the state or of a reward"));
        };
        check_name("sensor", &sensor)?;
        match (role.or_else(|| self.sensors.mapped(&sensor)), value) {
            (Some(Role::Ignore), _) => Ok(None),
            (Some(Role::Activity), Value::Name(name)) if name.eq_ignore_ascii_case(SensorMap::UNKNOWN) => {
                Ok(Some(Input::State(None)))
            }
            (Some(Role::Activity), value) => {
                let state = if let Value::Name(name) = &value { self.shape.state(name) } else { None };
                let expected = || {
                    BadRecord::field("value", format!("one of the states {}", self.shape.states.join(", ")))
                };
                state.map(|state| Some(Input::State(Some(state)))).ok_or_else(expected)
            }
            (Some(Role::Reward), Value::Number(reward @ -1.0..=1.0)) => Ok(Some(Input::Reward(reward))),
            (Some(Role::Reward), _) => Err(BadRecord::field("value", "a number from -1 to 1, for a reward")),
            _ => Err(BadRecord::field("sensor", "state or reward, with no role")),
        }
    }

    fn sense(&self, senses: &mut Senses, input: Input, arrival: Arrival) -> Sensed {
        let Arrival { dated, now: heard, .. } = arrival;
        match input {
            Input::State(value) => {
                // A mended reading must not take the place of a later one.
                let is_known = |last: Heard<Option<u8>>| {
                    arrival.repeats(last.dated, last.value == value)
                        || arrival.is_correction && last.dated > dated
                };
                if senses.state.is_some_and(is_known) {
                    return Sensed::Repeat;
                }
                senses.state = Some(Heard { value, dated, heard });
            }
            Input::Reward(value) => {
                let is_known = |last: Heard<f64>| {
                    (last.dated, last.value) == (dated, value) || last.dated > dated && arrival.came_before
                };
                if senses.last_reward.is_some_and(is_known) {
                    return Sensed::Repeat;
                }
                senses.last_reward = Some(Heard { value, dated, heard });
                senses.earned = (senses.earned.0 + value, senses.earned.1.saturating_add(1));
            }
        }
        Sensed::New
    }

    fn last_heard(&self, senses: &Senses) -> Option<i64> {
        senses.state.map(|state| state.heard).max(senses.last_reward.map(|reward| reward.heard))
    }

    fn redate(&self, senses: &mut Senses, moved: &dyn Fn(i64) -> i64) {
        senses.state.iter_mut().for_each(|state| state.heard = moved(state.heard));
        senses.last_reward.iter_mut().for_each(|reward| reward.heard = moved(reward.heard));
    }

    fn estimate(&self, senses: &mut Senses, now: i64, _: LocalTime) -> Option<(Option<u8>, Feedback)> {
        let state =
            senses.state.filter(|state| now - state.heard <= self.state_life).and_then(|state| state.value);
        let (sum, count) = std::mem::take(&mut senses.earned);
        let reward = (count > 0).then(|| (sum / f64::from(count)).clamp(-1.0, 1.0));
        let basis =
            if reward.is_none() && !self.rewards.is_empty() { Basis::Modelled } else { Basis::Measured };
        Some((state, Feedback { basis, reward, ..Feedback::default() }))
    }

    fn reward(&self, last: Choice, feedback: &Feedback) -> Option<f64> {
        feedback.reward.or_else(|| self.modelled(last)).or(self.counts_silence.then_some(0.0))
    }

    fn worth(&self, choice: Choice, _: f64, _: &Feedback) -> Option<f64> {
        self.modelled(choice)
    }

    fn measures(&self, _: Choice, _: &Feedback) -> Measures {
        Measures::default()
    }
}
