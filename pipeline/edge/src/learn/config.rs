//! The policies' parameters.

use serde::{Deserialize, Serialize};

use super::programme::Times;
use super::typed::Typed;
use super::{Parameter, PolicyName, TypedProgramme};
use crate::{BadSetting, Shape, TimeOfDay, within};

/// The config's `[policy]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PolicyConfig {
    /// Which policy. `None` leaves it to the command, which knows whether its actions are released.
    pub name: Option<PolicyName>,
    /// ζ, the weight of the penalty, from 0 to 1.
    pub zeta: f64,
    /// λ as a percentage of the fitted curve's maximum. `None` is the application's default.
    pub lambda_percent: Option<f64>,
    /// The share of actions that `random` replaces.
    pub p: f64,
    /// The most entropy that `shield`'s plan may have.
    pub budget_bits: f64,
    /// The states that `shield` hides behind a stand-in. `None` is the application's default.
    pub stand_in: Option<Vec<String>>,
    /// When the person gets up.
    pub wake: TimeOfDay,
    /// When they go to bed.
    pub bed: TimeOfDay,
    /// The same on Saturday and Sunday mornings. `None` is `wake`.
    pub weekend_wake: Option<TimeOfDay>,
    /// The same on Friday and Saturday nights. `None` is `bed`.
    pub weekend_bed: Option<TimeOfDay>,
    /// How much comfort a plan gives up for energy, from 0 to 1.
    pub thrift: f64,
    /// What `schedule` sends, outside the thermostat.
    pub programme: Option<TypedProgramme>,
    /// For `routine`, the ε of each week. With 0 it is `schedule`.
    pub epsilon: f64,
    /// For `routine`, the least age of a reading that has any effect.
    pub delay_days: u16,
}

impl Default for PolicyConfig {
    fn default() -> Self {
        Self {
            name: None,
            zeta: 0.6,
            lambda_percent: None,
            p: 0.5,
            budget_bits: 1.0,
            stand_in: None,
            wake: TimeOfDay::at(7),
            // Too warm a late evening costs a little energy, and too cold a one costs comfort.
            bed: TimeOfDay::at(0),
            weekend_wake: None,
            weekend_bed: None,
            thrift: 0.5,
            programme: None,
            epsilon: 2.0,
            delay_days: 7,
        }
    }
}

impl PolicyConfig {
    /// The policy `name`, with its default parameters.
    pub fn named(name: PolicyName) -> Self {
        Self { name: Some(name), ..Self::default() }
    }

    /// The policy that runs: the paper's, if none is named.
    pub fn name(&self) -> PolicyName {
        self.name.unwrap_or_default()
    }

    /// The same policy, with the application's defaults written out.
    pub fn with_defaults(&self, shape: &Shape) -> Self {
        let stand_in = || shape.default_stand_in.iter().map(ToString::to_string).collect();
        Self {
            lambda_percent: self.lambda_percent.or(Some(shape.default_lambda_percent)),
            stand_in: self.stand_in.clone().or_else(|| Some(stand_in())),
            ..self.clone()
        }
    }
}

/// A policy's parameters, checked.
pub(crate) struct Parameters {
    pub name: PolicyName,
    pub zeta: f64,
    pub lambda_percent: f64,
    pub p: f64,
    pub budget_bits: f64,
    pub stand_in: StateSet,
    /// On weekdays and at weekends.
    pub times: [Times; 2],
    pub thrift: f64,
    pub typed: Option<Typed>,
    pub epsilon: f64,
    pub delay_days: u16,
}

impl Parameters {
    pub fn new(config: &PolicyConfig, shape: &Shape) -> Result<Self, BadSetting> {
        let config = config.with_defaults(shape);
        let times = |key: &str, wake, bed| {
            let problem = format!("must differ from the time of waking, which is also {wake}");
            if wake == bed { Err(BadSetting::new(key, problem)) } else { Ok(Times { wake, bed }) }
        };
        let (wake, bed) =
            (config.weekend_wake.unwrap_or(config.wake), config.weekend_bed.unwrap_or(config.bed));
        Ok(Self {
            name: config.name(),
            zeta: Parameter::ZETA.check("policy", config.zeta)?,
            lambda_percent: Parameter::LAMBDA_PERCENT
                .check("policy", config.lambda_percent.unwrap_or_default())?,
            p: Parameter::P.check("policy", config.p)?,
            budget_bits: Parameter::BUDGET_BITS.check("policy", config.budget_bits)?,
            stand_in: StateSet::named(&config.stand_in.unwrap_or_default(), shape)?,
            times: [times("policy.bed", config.wake, config.bed)?, times("policy.weekend_bed", wake, bed)?],
            thrift: Parameter::THRIFT.check("policy", config.thrift)?,
            typed: config.programme.as_ref().map(|programme| programme.check(shape)).transpose()?,
            epsilon: Parameter::EPSILON.check("policy", config.epsilon)?,
            delay_days: within("policy.delay_days", config.delay_days, 1..=365)?,
        })
    }
}

/// Some of an application's states.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StateSet(u32);

impl StateSet {
    pub fn contains(self, state: u8) -> bool {
        self.0.checked_shr(state.into()).is_some_and(|rest| rest & 1 == 1)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    fn named(names: &[impl AsRef<str>], shape: &Shape) -> Result<Self, BadSetting> {
        let refuse = |problem| BadSetting::new("policy.stand_in", problem);
        let mut set = Self::default();
        for name in names.iter().map(AsRef::as_ref) {
            let unknown = || refuse(format!("names {name:?}, which is none of {}", shape.states.join(", ")));
            // Only `shield` has a stand-in, and no application that can run it has that many states.
            set.0 |= 1u32.checked_shl(shape.state(name).ok_or_else(unknown)?.into()).unwrap_or(0);
        }
        if set.0.count_ones() as usize == shape.states.len() {
            return Err(refuse("must leave a state for the stand-in to be in".to_owned()));
        }
        Ok(set)
    }
}
