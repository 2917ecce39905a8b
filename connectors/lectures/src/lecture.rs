//! One recording, cut into a baseline and stages, with the answers that belong to it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use adaparl_files::Error;
use adaparl_schemas::Eeg;

use crate::answers::Part;
use crate::file::Kind;
use crate::problem::Problem;
use crate::recording::Recording;
use crate::{Answers, Options};

/// One student's recording of one lecture, or of a baseline alone.
#[derive(Clone)]
pub struct Lecture {
    path: PathBuf,
    start: Option<i64>,
    rate_hz: f64,
    /// Its length, without a last second that is not whole.
    seconds: u32,
    pub(crate) is_cut_short: bool,
    pub(crate) has_gaps: bool,
    pub(crate) answers: BTreeMap<Part, Answers>,
    options: Arc<Options>,
}

impl Lecture {
    pub(crate) fn new(path: &Path, recording: &Recording, options: Arc<Options>) -> Self {
        let Recording { eeg: Eeg { rate_hz, ref f3, ref f4 }, start, is_cut_short } = *recording;
        Self {
            path: path.to_owned(),
            start,
            rate_hz,
            // Half a sample allows for a rate that is not exact in binary.
            seconds: ((f3.len() as f64 + 0.49) / rate_hz) as u32,
            is_cut_short,
            has_gaps: f3.iter().chain(f4).any(|sample| sample.is_nan()),
            answers: BTreeMap::new(),
            options,
        }
    }

    /// The file, as it was named.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The time of the first sample, if the file tells it.
    pub fn start(&self) -> Option<i64> {
        self.start
    }

    /// Samples a second.
    pub fn rate_hz(&self) -> f64 {
        self.rate_hz
    }

    /// How much of the start is a baseline.
    pub fn baseline_seconds(&self) -> u32 {
        if self.is_baseline() { self.seconds } else { self.options.baseline_seconds }
    }

    /// How many whole stages follow the baseline.
    pub fn stages(&self) -> u32 {
        self.seconds.saturating_sub(self.baseline_seconds()) / self.options.stage_seconds
    }

    /// The answers for a stage, counted from 1.
    pub fn answers(&self, stage: u32) -> Answers {
        let about = |part| self.answers.get(&part).copied().unwrap_or_default();
        about(Part::Stage(stage)).or(about(Part::EveryStage))
    }

    /// Reads the samples. One that was not recorded is NaN.
    pub fn eeg(&self) -> Result<Eeg, Error> {
        Ok(Kind::of(&self.path, &self.options)?.recording(&self.path, &self.options)?.eeg)
    }

    /// What follows the last whole stage.
    pub(crate) fn seconds_left_over(&self) -> u32 {
        self.seconds.saturating_sub(self.baseline_seconds()) % self.options.stage_seconds
    }

    pub(crate) fn check_length(&self) -> Result<(), Error> {
        if self.is_baseline() || self.stages() > 0 {
            return Ok(());
        }
        let (baseline, stage) = (self.options.baseline_seconds, self.options.stage_seconds);
        Err(Problem::TooShort { seconds: self.seconds, baseline, stage }.of(&self.path))
    }

    /// A questionnaire from before the lecture, beside those of its stages, does not make it a baseline.
    fn is_baseline(&self) -> bool {
        self.answers.keys().eq([&Part::Baseline])
    }
}
