//! The config's `[sim]`.

use adaparl_edge::{BadSetting, within};
use jiff::civil::{Date, date};
use serde::{Deserialize, Serialize};

use crate::{ClassConfig, HomeConfig, Signal};

/// The config's `[sim]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SimConfig {
    /// How many users. `None` is the application's default.
    pub users: Option<u32>,
    /// How many days.
    pub days: u32,
    /// The first day, in the users' time zone.
    pub start: Date,
    /// The thermostat's houses and occupants.
    pub home: HomeConfig,
    /// The classroom's timetable and headsets.
    pub classroom: ClassConfig,
}

impl Default for SimConfig {
    fn default() -> Self {
        Self {
            users: None,
            days: 34,
            start: date(2026, 1, 5),
            home: HomeConfig::default(),
            classroom: ClassConfig::default(),
        }
    }
}

impl SimConfig {
    /// The same lives in their fastest form, for running them many times over.
    pub fn for_sweeps(&self) -> Self {
        Self { classroom: ClassConfig { signal: Signal::Features, ..self.classroom.clone() }, ..self.clone() }
    }

    /// Checks what all applications share, and gives the number of users.
    pub(crate) fn check(&self, default_users: u32) -> Result<usize, BadSetting> {
        within("sim.days", self.days, 1..=36_500)?;
        within("sim.start", self.start, date(1971, 1, 1)..=date(2800, 1, 1))?;
        Ok(within("sim.users", self.users.unwrap_or(default_users), 1..=10_000_000)? as usize)
    }
}
