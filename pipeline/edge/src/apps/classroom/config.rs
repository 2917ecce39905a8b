//! The config's `[classroom]`.

use adaparl_schemas::Eeg;
use serde::{Deserialize, Serialize};

use super::WINDOW_SECONDS;
use super::summary::MIN_WINDOWS;
use crate::{BadSetting, within};

/// The config's `[classroom]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClassroomConfig {
    /// The length of a stage, and so of a step.
    pub stage_seconds: u32,
    /// A student is fatigued when the t-test's one-sided p-value is below this.
    pub fatigue_p: f64,
    /// For how many stages of a lecture one questionnaire counts.
    pub questionnaire_stages: u32,
    /// How much of a recording's start is its baseline. With 0, the student's last baseline serves.
    pub baseline_seconds: u32,
    /// The rate of EEG in CSV files. `None` takes it from their times.
    pub rate_hz: Option<f64>,
    /// What recordings call the left and the right frontal channel.
    pub channels: [String; 2],
}

impl Default for ClassroomConfig {
    fn default() -> Self {
        Self {
            stage_seconds: 600,
            fatigue_p: 0.05,
            questionnaire_stages: 1,
            baseline_seconds: 600,
            rate_hz: None,
            channels: ["F3", "F4"].map(str::to_owned),
        }
    }
}

impl ClassroomConfig {
    /// The least EEG that a baseline or a stage can be judged by.
    pub const MIN_SECONDS: u32 = MIN_WINDOWS * WINDOW_SECONDS;

    pub(super) fn check(&self) -> Result<(), BadSetting> {
        within("classroom.stage_seconds", self.stage_seconds, Self::MIN_SECONDS..=3600)?;
        within("classroom.fatigue_p", self.fatigue_p, 0.0..=0.5)?;
        within("classroom.questionnaire_stages", self.questionnaire_stages, 1..=1000)?;
        if self.baseline_seconds > 0 {
            within("classroom.baseline_seconds", self.baseline_seconds, Self::MIN_SECONDS..=3600)?;
        }
        self.rate_hz.map(|rate| within("classroom.rate_hz", rate, Eeg::RATES_HZ)).transpose().map(drop)
    }
}
