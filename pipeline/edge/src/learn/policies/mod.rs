//! The policies. A new one is a file here, and a line in `register!`.

use serde::{Deserialize, Serialize};

pub use self::random::local_epsilon;
use super::{Chosen, Memory, Parabola, Parameters, QTable, Turn};
use crate::{BadSetting, within};

/// How one policy works.
pub(super) struct Policy {
    /// Takes what the user's last policy kept, and gives what this one keeps.
    pub choose: fn(&Turn, &QTable, Memory) -> (Chosen, Memory),
    /// The mutual information from which the reward is penalised, given the curve fitted to it.
    pub lambda_bits: Option<fn(&Parameters, &Parabola) -> f64>,
    pub trade_offs: &'static [Parameter],
    pub needs: Needs,
    pub has_memory: bool,
    pub promise: Promise,
    /// What it does, for a reader who has not seen the manual.
    pub summary: &'static str,
}

/// What a policy's actions keep from an eavesdropper by construction, whatever an audit finds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Promise {
    /// They depend on the clock and on settings alone.
    ReadsNoSensor,
    /// Each week's readings are protected by differential privacy.
    EachWeek,
    /// They do not follow the present state, but only an audit can tell what their changes show.
    SameInEveryState,
    /// Each one is noisy, or tells a limited amount. Over many steps that adds up.
    LimitedPerAction,
    /// Actions that tell are penalised, which guarantees nothing.
    Penalty,
    /// They follow the state.
    Nothing,
}

impl Promise {
    /// What it guarantees. Reports, the status of a home and the manual all have these words.
    pub fn statement(self) -> &'static str {
        match self {
            Self::ReadsNoSensor => "No reading has any effect on the actions.",
            Self::EachWeek => {
                "Whatever one week's readings are, no stream of actions becomes more than e^ε times as likely."
            }
            Self::SameInEveryState => "Today's actions do not depend on today's states.",
            Self::LimitedPerAction => "Only single actions are protected, and over many steps a state shows.",
            Self::Penalty => "Nothing is guaranteed.",
            Self::Nothing => "Nothing is hidden.",
        }
    }

    /// Whether someone who sees the actions cannot tell when a home is empty. `None` if only an audit can say.
    pub fn hides_absences(self) -> Option<bool> {
        match self {
            Self::ReadsNoSensor | Self::EachWeek => Some(true),
            Self::SameInEveryState => None,
            Self::LimitedPerAction | Self::Penalty | Self::Nothing => Some(false),
        }
    }

    /// Why an audit may find a leak under it. Keys stand between backticks.
    pub fn cause_of_leaks(self) -> &'static str {
        match self {
            Self::ReadsNoSensor => {
                "This policy reads no sensor. Look for changes of settings that follow the state, and for users with a policy of their own."
            }
            Self::EachWeek => "A routine is learnt from earlier days, and shows them later.",
            Self::SameInEveryState => "The one action is revised daily, from the states of earlier days.",
            Self::LimitedPerAction | Self::Penalty => {
                "Noise or a budget hides single actions, but states last, so it averages out."
            }
            Self::Nothing => "No privacy policy is on.",
        }
    }
}

/// A number in `[policy]` that sets a policy's trade-off between privacy, utility and energy.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(into = "&str")]
pub struct Parameter {
    /// Its key in `[policy]`, and that of its sweep in `[compare]`.
    pub key: &'static str,
    /// Its name in a report.
    pub symbol: &'static str,
    /// Its greatest value. The least is 0.
    pub most: f64,
    /// What it means.
    pub meaning: &'static str,
    /// Whether it makes a difference only in an application with a house to plan for.
    pub needs_planner: bool,
}

impl From<Parameter> for &str {
    fn from(parameter: Parameter) -> Self {
        parameter.key
    }
}

impl Parameter {
    const fn new(key: &'static str, symbol: &'static str, most: f64, meaning: &'static str) -> Self {
        Self { key, symbol, most, meaning, needs_planner: false }
    }

    /// The value, if it lies in the parameter's range. `table` is where it was given.
    pub fn check(self, table: &str, value: f64) -> Result<f64, BadSetting> {
        within(self.key, value, 0.0..=self.most).map_err(|bad| bad.under(table))
    }
}

/// What a policy needs of an application.
#[derive(PartialEq)]
pub(super) enum Needs {
    Nothing,
    /// The few states of a built-in one.
    BuiltIn,
    /// A [`Planner`](super::Planner), which only the thermostat has.
    Planner,
    /// That, or `policy.programme`.
    Programme,
}

impl Policy {
    const fn new(
        promise: Promise,
        summary: &'static str,
        choose: fn(&Turn, &QTable, Memory) -> (Chosen, Memory),
    ) -> Self {
        Self {
            choose,
            lambda_bits: None,
            trade_offs: &[],
            needs: Needs::Nothing,
            has_memory: false,
            promise,
            summary,
        }
    }
}

macro_rules! register {
    ($($(#[$attribute:meta])* $name:ident => $file:ident,)*) => {
        /// How actions are chosen.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum PolicyName {
            $($(#[$attribute])* $name,)*
        }

        impl PolicyName {
            /// Every policy.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// Its name in the config and in decisions.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($file),)*
                }
            }

            pub(super) fn policy(self) -> &'static Policy {
                match self {
                    $(Self::$name => &$file::POLICY,)*
                }
            }
        }
    };
}

mod adaparl;
mod constant;
mod fixed;
mod follow;
mod none;
mod random;
mod routine;
mod schedule;
mod shield;
mod timer;

register! {
    /// Plain Q-learning.
    None => none,
    /// With probability `p`, a uniform action is sent in place of the chosen one.
    Random => random,
    /// adaPARL with λ = 0: the reward is always penalised.
    Fixed => fixed,
    /// The reward is penalised while the mutual information is at λ or above.
    #[default]
    Adaparl => adaparl,
    /// One action for all states.
    Constant => constant,
    /// A programme whose times are learnt under differential privacy.
    Routine => routine,
    /// A stand-in for the states to hide, and a daily plan within a budget of entropy.
    Shield => shield,
    /// A programme planned from settings alone.
    Schedule => schedule,
    /// A yardstick: an ordinary timer.
    Timer => timer,
    /// A yardstick: the best action for the state, with no privacy.
    Follow => follow,
}

impl PolicyName {
    /// The policy that a decision names.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|policy| policy.as_str() == name)
    }

    /// Its parameters that a comparison sweeps.
    pub fn trade_offs(self) -> &'static [Parameter] {
        self.policy().trade_offs
    }

    /// What it promises in the application with this name.
    pub fn promise(self, app: &str) -> Promise {
        match self.policy().promise {
            // With no house to plan for, `routine` is a daily plan.
            Promise::EachWeek if app != "thermostat" => Promise::SameInEveryState,
            promise => promise,
        }
    }

    /// What it does, in a sentence or two.
    pub fn summary(self) -> &'static str {
        self.policy().summary
    }

    /// Refuses it unless the application with this name can run it, with or without a `policy.programme`.
    pub fn check(self, app: &str, has_programme: bool) -> Result<(), BadSetting> {
        let problem = match (&self.policy().needs, app) {
            (_, "thermostat") | (Needs::Nothing, _) => return Ok(()),
            (Needs::Programme, _) if has_programme => return Ok(()),
            (Needs::Programme, "custom") => {
                "is schedule, which needs policy.programme. A deployment with no programme must name its \
                policy, since the others leak: none, random, fixed, adaparl or constant"
                    .to_owned()
            }
            (Needs::Programme, _) => format!("cannot be schedule in the {app} without policy.programme"),
            (_, "custom") => format!(
                "cannot be {self} in a custom application: choose none, random, fixed, adaparl, constant or schedule"
            ),
            (Needs::BuiltIn, _) => return Ok(()),
            (Needs::Planner, _) => format!("cannot be {self} in the {app}, which plans nothing ahead"),
        };
        Err(BadSetting::new("policy.name", problem))
    }
}

impl std::fmt::Display for PolicyName {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(self.as_str())
    }
}
