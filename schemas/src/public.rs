//! The records that cross the trust boundary.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::datum::record;
use crate::framing::schema;

/// All that the cloud sees of one step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Action {
    /// Whose action it is.
    pub user: SmolStr,
    /// `time` divided by the step's length, rounded down.
    pub step: i64,
    /// When the step was due for this user.
    pub time: i64,
    /// The set-point in the configured unit, or the classroom's action.
    pub action: f64,
}
record!(Action { user, step, time, action });
schema!(Action, "public/action.avsc");

/// The cloud's answer to an [`Action`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Control {
    /// Whose device it is for.
    pub user: SmolStr,
    /// The action's step.
    pub step: i64,
    /// The action's time.
    pub time: i64,
    /// The action, held within the cloud's limits.
    pub value: f64,
}
record!(Control { user, step, time, value });
schema!(Control, "public/control.avsc");
