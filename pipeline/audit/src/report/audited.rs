//! What was audited, in the application's words. Every report and statement opens with it.

use std::fmt;

use adaparl_report::thousands;
use adaparl_schemas::Vocabulary;
use jiff::civil::Date;
use serde::Serialize;

use super::Results;
use crate::View;

/// What the eavesdropper saw.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    SetPoints,
    /// What the thermostat itself showed.
    Device,
    Classroom,
    Custom,
    /// Another system's log, whose application is unknown.
    Log,
}

impl Subject {
    pub fn of(results: &Results, words: &Vocabulary) -> Self {
        if !results.account.columns.is_empty() {
            Self::Log
        } else if results.scope.view == View::Device {
            Self::Device
        } else if *words == Vocabulary::CLASSROOM {
            Self::Classroom
        } else if *words == Vocabulary::CUSTOM {
            Self::Custom
        } else {
            Self::SetPoints
        }
    }

    /// The length of a step, if the run's config is known.
    pub fn step_seconds(self, config: Option<&serde_json::Value>) -> Option<u64> {
        let (table, key) = match self {
            Self::SetPoints | Self::Device => ("thermostat", "step_seconds"),
            Self::Classroom => ("classroom", "stage_seconds"),
            Self::Custom => ("custom", "step_seconds"),
            Self::Log => return None,
        };
        config?[table][key].as_u64()
    }
}

/// It displays as "the thermostat's set-points, of 60 homes, over 14 days", with the dates.
/// It is `Copy`, so it holds no text from the data, and a statement may show it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Audited {
    pub subject: Subject,
    pub users: usize,
    pub simulated: bool,
    pub dates: Option<[Date; 2]>,
}

impl fmt::Display for Audited {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, noun) = match self.subject {
            Subject::SetPoints => ("the thermostat's set-points", "home"),
            Subject::Device => ("what the thermostat itself showed", "home"),
            Subject::Classroom => ("the VR classroom's actions", "student"),
            Subject::Custom => ("a custom application's actions", "user"),
            Subject::Log => ("the actions in a system's log", "user"),
        };
        let simulated = if self.simulated { "simulated " } else { "" };
        let plural = if self.users == 1 { "" } else { "s" };
        write!(out, "{what}, of {} {simulated}{noun}{plural}", thousands(self.users as u64))?;
        match self.dates {
            Some([first, last]) if first == last => write!(out, ", over 1 day ({first})"),
            Some([first, last]) => {
                let days = first.duration_until(last).as_hours().unsigned_abs() / 24 + 1;
                write!(out, ", over {} days ({first} to {last})", thousands(days))
            }
            None => Ok(()),
        }
    }
}

impl Serialize for Audited {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
