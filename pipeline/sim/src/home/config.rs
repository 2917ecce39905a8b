//! The config's `[sim.home]`.

use std::path::PathBuf;

use adaparl_edge::{BadSetting, within};
use serde::{Deserialize, Serialize};

/// How closely an occupant keeps to their week.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Regularity {
    /// The paper's H1: nearly the same every week.
    Regular,
    /// The paper's H2.
    Medium,
    /// The paper's H3: little routine beyond sleeping at night.
    Irregular,
}

/// The config's `[sim.home]`. Days count from 0.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HomeConfig {
    /// Given to the users in turn.
    pub occupants: Vec<Regularity>,
    /// The day on which every occupant changes behaviour, if any.
    pub change_day: Option<u32>,
    /// What they become then. They also take up another timetable.
    pub change_to: Regularity,
    /// The day on which every occupant leaves for a holiday, if any.
    pub holiday_day: Option<u32>,
    /// How long it lasts.
    pub holiday_days: u32,
    /// How much warmer than the comfort model the occupants like it, on top of their own differences.
    pub warmth_celsius: f64,
    /// How far the room drifts from the set-point before the heater or the cooler starts.
    pub band_celsius: f64,
    /// An EPW file with the outdoor temperature, in place of a daily curve.
    pub weather: Option<PathBuf>,
}

impl Default for HomeConfig {
    fn default() -> Self {
        Self {
            occupants: vec![Regularity::Regular, Regularity::Medium, Regularity::Irregular],
            change_day: None,
            change_to: Regularity::Regular,
            holiday_day: None,
            holiday_days: 14,
            warmth_celsius: 0.0,
            band_celsius: 0.5,
            weather: None,
        }
    }
}

impl HomeConfig {
    pub(super) fn check(&self) -> Result<(), BadSetting> {
        if self.occupants.is_empty() {
            return Err(BadSetting::new("sim.home.occupants", "must name at least one"));
        }
        within("sim.home.holiday_days", self.holiday_days, 1..=365)?;
        within("sim.home.warmth_celsius", self.warmth_celsius, -8.0..=8.0)?;
        within("sim.home.band_celsius", self.band_celsius, 0.05..=5.0).map(drop)
    }
}
