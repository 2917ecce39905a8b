//! The config's `[sim.classroom]`.

use adaparl_edge::apps::classroom::ClassroomConfig;
use adaparl_edge::{BadSetting, within};
use serde::{Deserialize, Serialize};

/// From the first lecture's start to the last one's end, with room for a change of the clocks.
const LONGEST_DAY_SECONDS: u32 = 22 * 3600;

/// What a simulated headset sends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Signal {
    /// Samples, so that the whole signal path runs.
    Raw,
    /// What that path measures in such samples, drawn from a stock that is measured once.
    Features,
}

/// The config's `[sim.classroom]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClassConfig {
    /// How many lectures each student has on each of `sim.days`.
    pub lectures_per_day: u32,
    /// How many stages a lecture has.
    pub stages: u32,
    /// What the headsets send.
    pub signal: Signal,
    /// How much EEG they send of each baseline and stage; at most all of it.
    pub eeg_seconds: u32,
}

impl Default for ClassConfig {
    fn default() -> Self {
        Self { lectures_per_day: 6, stages: 5, signal: Signal::Raw, eeg_seconds: 16 }
    }
}

impl ClassConfig {
    /// The steps from one lecture's start to the next: its stages, a pause and the next baseline.
    pub(super) fn steps_per_lecture(&self) -> u32 {
        self.stages + 2
    }

    pub(super) fn check(&self, stage_seconds: u32) -> Result<(), BadSetting> {
        within("sim.classroom.eeg_seconds", self.eeg_seconds, ClassroomConfig::MIN_SECONDS..=3600)?;
        let steps_a_day = LONGEST_DAY_SECONDS / stage_seconds;
        within("sim.classroom.stages", self.stages, 1..=steps_a_day - 2)?;
        let most = steps_a_day / self.steps_per_lecture();
        within("sim.classroom.lectures_per_day", self.lectures_per_day, 1..=most).map(drop)
    }
}
