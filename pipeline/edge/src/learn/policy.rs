//! The policies' names and parameters.

use adaparl_schemas::Settings;
use serde::de::IntoDeserializer;
use serde::de::value::Error as NameError;
use serde::{Deserialize, Serialize};

use crate::{BadSetting, Shape, within};

/// How actions are chosen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PolicyName {
    /// Plain Q-learning.
    None,
    /// With probability `p`, a uniform action is sent in place of the chosen one.
    Random,
    /// adaPARL with λ = 0: the reward is always penalised.
    Fixed,
    /// The reward is penalised while the mutual information is at λ or above.
    #[default]
    Adaparl,
    /// One action for all states.
    Constant,
    /// A schedule by the hour, revised daily.
    Routine,
    /// A stand-in for the states to hide, and a daily plan within a budget of entropy.
    Shield,
}

impl std::fmt::Display for PolicyName {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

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
}

impl Default for PolicyConfig {
    fn default() -> Self {
        Self { name: None, zeta: 0.6, lambda_percent: None, p: 0.5, budget_bits: 1.0, stand_in: None }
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

/// A policy with checked parameters.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Policy {
    pub name: PolicyName,
    pub zeta: f64,
    pub lambda_percent: f64,
    pub p: f64,
    pub budget_bits: f64,
    pub stand_in: StateSet,
}

impl Policy {
    pub fn new(config: &PolicyConfig, shape: &Shape) -> Result<Self, BadSetting> {
        let PolicyConfig { name, zeta, lambda_percent, p, budget_bits, stand_in } =
            config.with_defaults(shape);
        let stand_in = StateSet::named(&stand_in.unwrap_or_default(), shape)?;
        let lambda_percent = lambda_percent.unwrap_or_default();
        Self { name: name.unwrap_or_default(), zeta, lambda_percent, p, budget_bits, stand_in }.check()
    }

    /// This policy, under one user's own settings.
    pub fn with(self, settings: &Settings, shape: &Shape) -> Result<Self, BadSetting> {
        let named = |name: &str| {
            PolicyName::deserialize(name.into_deserializer()).map_err(|error: NameError| BadSetting {
                key: "policy.name",
                problem: format!("is an {error}"),
            })
        };
        let stand_in = settings.stand_in.as_deref().map(|names| StateSet::named(names, shape));
        Self {
            name: settings.policy.as_deref().map_or(Ok(self.name), named)?,
            zeta: settings.zeta.unwrap_or(self.zeta),
            lambda_percent: settings.lambda_percent.unwrap_or(self.lambda_percent),
            p: settings.p.unwrap_or(self.p),
            budget_bits: settings.budget_bits.unwrap_or(self.budget_bits),
            stand_in: stand_in.unwrap_or(Ok(self.stand_in))?,
        }
        .check()
    }

    fn check(self) -> Result<Self, BadSetting> {
        within("policy.zeta", self.zeta, 0.0..=1.0)?;
        within("policy.lambda_percent", self.lambda_percent, 0.0..=100.0)?;
        within("policy.p", self.p, 0.0..=1.0)?;
        within("policy.budget_bits", self.budget_bits, 0.0..=8.0)?;
        Ok(self)
    }
}

/// Some of an application's states.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StateSet(u32);

impl StateSet {
    pub fn contains(self, state: u8) -> bool {
        self.0 & (1 << state) != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    fn named(names: &[impl AsRef<str>], shape: &Shape) -> Result<Self, BadSetting> {
        let refuse = |problem| BadSetting { key: "policy.stand_in", problem };
        let mut set = Self::default();
        for name in names.iter().map(AsRef::as_ref) {
            let unknown = || refuse(format!("names {name:?}, which is none of {}", shape.states.join(", ")));
            set.0 |= 1 << shape.state(name).ok_or_else(unknown)?;
        }
        if set.0.count_ones() as usize == shape.states.len() {
            return Err(refuse("must leave a state for the stand-in to be in".to_owned()));
        }
        Ok(set)
    }
}
