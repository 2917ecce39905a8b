//! The config's `policy.programme`: what `schedule` sends in an application that plans nothing itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Programme;
use crate::{ActionName, BadSetting, Shape, TimeOfDay};

const KEY: &str = "policy.programme";
const MAX_ENTRIES: usize = 1440;

/// Actions that someone has typed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "must be a table such as { \"07:00\" = \"bright\" }, or in the classroom a list of actions"
)]
pub enum TypedProgramme {
    /// Each stands from its time of day until the next.
    ByTime(BTreeMap<String, ActionName>),
    /// One for each stage of a lecture. A longer lecture starts the list again.
    ByStage(Vec<ActionName>),
}

/// The same, checked, with each action's index.
pub(crate) enum Typed {
    ByTime(Programme<u8>),
    ByStage(Vec<u8>),
}

impl TypedProgramme {
    pub(crate) fn check(&self, shape: &Shape) -> Result<Typed, BadSetting> {
        let action = |action: &ActionName| {
            let all = || Vec::from_iter(shape.actions.iter().map(|&own| shape.action_name(own))).join(", ");
            shape.action(action).ok_or_else(|| {
                BadSetting::new(
                    KEY,
                    format!("has the action {:?}, which is none of {}", action.to_string(), all()),
                )
            })
        };
        let has_entries = |count| {
            BadSetting::unless(
                (1..=MAX_ENTRIES).contains(&count),
                KEY,
                format_args!("must have 1 to {MAX_ENTRIES} actions"),
            )
        };
        match (self, shape.app) {
            (Self::ByStage(actions), "classroom") => {
                has_entries(actions.len())?;
                Ok(Typed::ByStage(actions.iter().map(action).collect::<Result<_, _>>()?))
            }
            (Self::ByTime(actions), "custom") => {
                has_entries(actions.len())?;
                let mut changes = BTreeMap::new();
                for (time, name) in actions {
                    let time = TimeOfDay::try_from(time.clone())
                        .map_err(|problem| BadSetting::new(KEY, format!("has a key that {problem}")))?;
                    BadSetting::unless(
                        changes.insert(time, action(name)?).is_none(),
                        KEY,
                        format_args!("has {time} twice"),
                    )?;
                }
                let starts = Vec::from_iter(changes.keys().copied());
                for (start, end) in
                    starts.iter().zip(starts.iter().cycle().skip(1)).filter(|(start, end)| start != end)
                {
                    let seconds = ((end.hour() - start.hour()).rem_euclid(24.0) * 3600.0).round() as i64;
                    let problem = format_args!(
                        "has an entry at {start} that is shorter than custom.step_seconds, so some users would never get it"
                    );
                    BadSetting::unless(seconds * crate::clock::SECOND >= shape.step_length, KEY, problem)?;
                }
                Ok(Typed::ByTime(Programme::new([(); 2].map(|()| changes.clone().into_iter().collect()))))
            }
            (_, "classroom") => {
                Err(BadSetting::new(KEY, "must be a list with an action for each stage, such as [4, 1, 3]"))
            }
            (_, "custom") => Err(BadSetting::new(
                KEY,
                "must be a table of times and actions, such as { \"07:00\" = \"bright\" }",
            )),
            _ => Err(BadSetting::new(
                KEY,
                "is not for the thermostat, whose programme comes from policy.wake and policy.bed",
            )),
        }
    }
}
