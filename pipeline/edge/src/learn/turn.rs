//! What a policy is given for one decision, and what it answers.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::programme::{Planner, Programme, Times};
use super::{LearnerConfig, Parameters, PolicyConfig};
use crate::key::Purpose;
use crate::{BadSetting, LocalTime, SecretKey, Shape};

/// A state, and the action that was sent in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Choice {
    pub state: u8,
    pub action: u8,
}

/// A policy under one set of settings, with what follows from them alone. All who have those settings share it.
pub(crate) struct Setup {
    pub parameters: Parameters,
    /// The actions that may be sent.
    pub allowed: RangeInclusive<u8>,
    /// The programme for the times in the settings, made when it is first needed.
    programme: OnceLock<Programme<u8>>,
    /// A hash of all the settings that a programme depends on.
    pub fingerprint: u64,
}

impl Setup {
    pub fn new(
        config: &PolicyConfig,
        (shape, allowed): (&Shape, RangeInclusive<u8>),
        planner: Option<&dyn Planner>,
    ) -> Result<Self, BadSetting> {
        let parameters = Parameters::new(config, shape)?;
        parameters.name.check(shape.app, parameters.typed.is_some())?;
        let fingerprint = crate::cache::fingerprint(&(
            parameters.times,
            parameters.thrift,
            planner.map(Planner::fingerprint),
        ));
        Ok(Self { parameters, allowed, programme: OnceLock::new(), fingerprint })
    }

    /// The allowed action that is nearest to `action`.
    pub fn limit(&self, action: u8) -> u8 {
        action.clamp(*self.allowed.start(), *self.allowed.end())
    }

    /// The programme for these times.
    pub fn plan(&self, shape: &Shape, planner: &dyn Planner, times: [Times; 2]) -> Programme<u8> {
        Programme::planned(planner, times, self.parameters.thrift)
            .map(|value| self.limit(shape.nearest_action(value)))
    }

    /// The programme for the times in the settings. Its arguments are `schedule`'s guarantee: none of them holds
    /// anything that a sensor said.
    pub fn programme(&self, shape: &Shape, planner: &dyn Planner) -> &Programme<u8> {
        self.programme.get_or_init(|| self.plan(shape, planner, self.parameters.times))
    }
}

/// All that one decision may depend on, besides the learner itself.
pub(crate) struct Turn<'a> {
    pub user: &'a str,
    pub step: i64,
    /// When it is due.
    pub time: i64,
    /// See [`Estimate::is_in_bed`](adaparl_schemas::Estimate::is_in_bed).
    pub is_in_bed: Option<bool>,
    pub state: u8,
    /// If not, `state` is the application's assumed one, and nothing may be learnt from it.
    pub is_known: bool,
    /// The last choice with its reward, if it earned one.
    pub settled: Option<(Choice, f64)>,
    pub setup: &'a Setup,
    pub config: &'a LearnerConfig,
    pub key: &'a SecretKey,
    pub shape: &'a Shape,
    pub planner: Option<&'a dyn Planner>,
    /// What only some policies ask for.
    pub outlook: &'a dyn Outlook,
}

impl<'a> Turn<'a> {
    pub(super) fn stream(&self, purpose: Purpose) -> impl rand::Rng + use<> {
        self.key.stream(self.user, self.step, purpose)
    }

    /// One of the allowed actions, each as likely as the others.
    pub(super) fn any_action(&self, random: &mut impl rand::Rng) -> u8 {
        self.setup.allowed.start() + random.random_range(0..self.setup.allowed.len() as u8)
    }

    pub(super) fn parameters(&self) -> &'a Parameters {
        &self.setup.parameters
    }

    pub(super) fn required_planner(&self) -> &'a dyn Planner {
        self.planner.expect("`PolicyName::check` refuses a policy that needs a planner where there is none")
    }
}

/// What a policy may need to know of the world.
pub(crate) trait Outlook {
    fn clock(&self) -> LocalTime;

    /// What a choice is expected to be worth, where the application has a model. With none, a daily plan
    /// rests on the rewards that exploration finds.
    fn worth(&self, choice: Choice, drift: f64) -> Option<f64>;

    /// How far the world has come to lie from what the last choice asked, where that is measured.
    fn drift(&self, last: Choice) -> Option<f64>;

    /// The fewest steps that `shield` keeps an action.
    fn dwell_steps(&self) -> u32;
}

/// An action, and the name of the rule that gave it: a decision's `reason`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Chosen {
    pub action: u8,
    pub reason: &'static str,
}
