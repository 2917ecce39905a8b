//! The reference cloud's rule. It sees only actions, and answers each with a control.

use adaparl_schemas::{Action, Control};
use serde::{Deserialize, Serialize};

use crate::apps::custom::LARGEST;
use crate::{BadSetting, within};

/// The config's `[cloud]`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CloudConfig {
    /// The lowest control, in the unit of actions.
    pub min: Option<f64>,
    /// The highest control.
    pub max: Option<f64>,
}

/// A checked [`CloudConfig`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limits {
    min: f64,
    max: f64,
}

impl CloudConfig {
    /// Checks the limits.
    pub fn limits(&self) -> Result<Limits, BadSetting> {
        let min = within("cloud.min", self.min.unwrap_or(-LARGEST), -LARGEST..=LARGEST)?;
        Ok(Limits { min, max: within("cloud.max", self.max.unwrap_or(LARGEST), min..=LARGEST)? })
    }
}

impl Limits {
    /// The cloud's answer to an action.
    pub fn control(self, action: &Action) -> Control {
        let &Action { ref user, step, time, action } = action;
        Control { user: user.clone(), step, time, value: action.clamp(self.min, self.max) }
    }
}
