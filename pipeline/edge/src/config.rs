//! The part of the config that decides what the stages compute.

use std::fmt::Display;
use std::ops::RangeInclusive;

use adaparl_schemas::{SensorMap, Vocabulary};
use serde::{Deserialize, Serialize};

use crate::apps::classroom::ClassroomConfig;
use crate::apps::custom::CustomConfig;
use crate::apps::thermostat::ThermostatConfig;
use crate::{BadSetting, CanaryConfig, LearnerConfig, PolicyConfig, PolicyName, Shape};

/// Which application runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AppName {
    /// Set-points for a home.
    #[default]
    Thermostat,
    /// Breaks, VR and content for a student.
    Classroom,
    /// The states and actions of `[custom]`.
    Custom,
}

impl AppName {
    /// Whether a person's own `key` can have any effect in it.
    pub fn has_use_for(self, key: &str) -> bool {
        let of_a_plan = ["wake", "bed", "weekend_wake", "weekend_bed", "thrift", "epsilon", "delay_days"];
        let is_thermostats = key.starts_with("thermostat.")
            || key.strip_prefix("policy.").is_some_and(|name| of_a_plan.contains(&name));
        self != Self::Custom || !is_thermostats
    }

    /// Every application.
    pub const ALL: &[Self] = &[Self::Thermostat, Self::Classroom, Self::Custom];

    /// Its name in the config.
    pub fn as_str(self) -> &'static str {
        self.vocabulary().app
    }

    /// Its words and measures.
    pub fn vocabulary(self) -> Vocabulary {
        Vocabulary::ALL[self as usize]
    }

    /// Whether it has a house to plan ahead for.
    pub fn has_house(self) -> bool {
        self == Self::Thermostat
    }

    /// The policy to deploy: the default of whatever releases actions to a cloud or a device.
    pub fn advised_policy(self) -> PolicyName {
        match self {
            Self::Thermostat | Self::Custom => PolicyName::Schedule,
            Self::Classroom => PolicyName::Random,
        }
    }
}

/// All settings of the stages. Each field is the config key or table of the same name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EdgeConfig {
    /// The application.
    pub app: AppName,
    /// The users' clock, as an IANA name.
    pub time_zone: String,
    /// How actions are chosen, for users with no settings of their own.
    pub policy: PolicyConfig,
    /// Another policy for some of them.
    pub canary: CanaryConfig,
    /// The Q-learner's constants.
    pub learner: LearnerConfig,
    /// The thermostat's set-points and reward.
    pub thermostat: ThermostatConfig,
    /// The classroom's stages, thresholds and recordings.
    pub classroom: ClassroomConfig,
    /// The states, actions and rewards of a custom application.
    pub custom: CustomConfig,
    /// Roles for the readings that carry none.
    pub sensors: SensorMap,
}

impl EdgeConfig {
    /// The same, with the defaults written out that depend on the application or the unit.
    pub fn with_defaults(&self, shape: &Shape) -> Self {
        Self {
            policy: self.policy.with_defaults(shape),
            learner: LearnerConfig {
                alpha: self.learner.alpha.or(Some(shape.default_alpha)),
                ..self.learner
            },
            thermostat: self.thermostat.with_defaults(),
            ..self.clone()
        }
    }
}

impl Default for EdgeConfig {
    fn default() -> Self {
        Self {
            app: AppName::default(),
            time_zone: "UTC".to_owned(),
            policy: PolicyConfig::default(),
            canary: CanaryConfig::default(),
            learner: LearnerConfig::default(),
            thermostat: ThermostatConfig::default(),
            classroom: ClassroomConfig::default(),
            custom: CustomConfig::default(),
            sensors: SensorMap::default(),
        }
    }
}

/// The value of `key`, if it lies in `range`.
pub fn within<T>(key: &str, value: T, range: RangeInclusive<T>) -> Result<T, BadSetting>
where
    T: PartialOrd + Display,
{
    if range.contains(&value) {
        return Ok(value);
    }
    Err(BadSetting::new(key, format!("must be from {} to {}, not {value}", range.start(), range.end())))
}
