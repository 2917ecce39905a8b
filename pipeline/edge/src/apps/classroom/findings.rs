//! What a stage showed, and the state that follows.

use serde::{Deserialize, Serialize};

use super::{Fault, is_vertigo};

/// A student's state: one of the paper's eight.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// More engaged than in the baseline.
    pub alert: bool,
    /// More tired than in the baseline.
    pub fatigued: bool,
    /// Sick, as from VR.
    pub vertigo: bool,
}

/// A student of whom nothing is known yet is taken to be well.
impl Default for State {
    fn default() -> Self {
        Self { alert: true, fatigued: false, vertigo: false }
    }
}

impl State {
    /// The names, from the worst state for learning to the best.
    pub const NAMES: [&str; 8] = ["s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8"];

    /// The name in results and labels.
    pub fn name(self) -> &'static str {
        Self::NAMES[usize::from(self.index())]
    }

    /// Three bits, each 1 when good.
    pub(super) fn index(self) -> u8 {
        u8::from(self.alert) << 2 | u8::from(!self.fatigued) << 1 | u8::from(!self.vertigo)
    }
}

/// Why a stage's state could not be measured in full.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Gap {
    #[error("no baseline came before it")]
    NoBaseline,
    #[error("the baseline's EEG is {0}")]
    Baseline(Fault),
    #[error("the EEG is {0}")]
    Signal(Fault),
    #[error("there is no questionnaire")]
    NoQuestionnaire,
}

/// A stage's EEG beside the baseline's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// How many of the stage's windows were usable.
    pub windows: u32,
    /// Their mean box-counting dimension.
    pub dimension: f64,
    /// The same for the baseline.
    pub baseline_dimension: f64,
    /// The geometric mean of their alpha power.
    pub alpha_power: f64,
    /// The same for the baseline.
    pub baseline_alpha_power: f64,
    /// Welch's t, on the logarithm of alpha power.
    pub t: f64,
    /// The chance of so high a t with no rise in alpha power.
    pub p: f64,
    /// Whether the dimension is above the baseline's.
    pub alert: bool,
    /// Whether `p` is below `classroom.fatigue_p`.
    pub fatigued: bool,
}

/// All that is known of one stage of a lecture.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// Its number within the lecture, from 1.
    pub stage: u32,
    /// What the EEG shows, or why it shows nothing.
    pub eeg: Result<Comparison, Gap>,
    /// The total of the questionnaire that counts for it.
    pub ssq_total: Option<f64>,
    /// Its quiz.
    pub quiz_score: Option<f64>,
}

impl Findings {
    /// The state, with each part that was not measured as it was `before`.
    pub fn over(&self, before: State) -> State {
        State {
            alert: self.eeg.map_or(before.alert, |eeg| eeg.alert),
            fatigued: self.eeg.map_or(before.fatigued, |eeg| eeg.fatigued),
            vertigo: self.ssq_total.map_or(before.vertigo, is_vertigo),
        }
    }

    /// The state, if all three of its parts were measured.
    pub fn state(&self) -> Result<State, Gap> {
        let Comparison { alert, fatigued, .. } = self.eeg?;
        Ok(State { alert, fatigued, vertigo: is_vertigo(self.ssq_total.ok_or(Gap::NoQuestionnaire)?) })
    }
}
