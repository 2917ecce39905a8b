//! What a policy is given for one decision, and what it answers.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::programme::{Planner, Programme};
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
    /// The programme for the times in the settings, made when it is first needed.
    pub programme: OnceLock<Programme>,
    /// A hash of all the settings that a programme depends on.
    pub fingerprint: u64,
}

impl Setup {
    pub fn new(
        config: &PolicyConfig,
        shape: &Shape,
        planner: Option<&dyn Planner>,
    ) -> Result<Self, BadSetting> {
        let parameters = Parameters::new(config, shape)?;
        if parameters.name.needs_planner() && planner.is_none() {
            let problem =
                format!("cannot be {} in the {}, which plans nothing ahead", parameters.name, shape.app);
            return Err(BadSetting::new("policy.name", problem));
        }
        let fingerprint = crate::cache::fingerprint(&(
            parameters.times,
            parameters.thrift,
            planner.map(Planner::fingerprint),
        ));
        Ok(Self { parameters, programme: OnceLock::new(), fingerprint })
    }
}

/// All that one decision may depend on, besides the learner itself.
pub(crate) struct Turn<'a> {
    pub user: &'a str,
    pub step: i64,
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

    pub(super) fn parameters(&self) -> &'a Parameters {
        &self.setup.parameters
    }

    pub(super) fn required_planner(&self) -> &'a dyn Planner {
        self.planner.expect("`Setup::new` refuses a policy that needs a planner where there is none")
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
