//! Users' scores as a report gives them, read back one at a time.

use super::score_file::{ScoreFile, StoredScore};
use crate::{Error, Gate, GateOutcome, UserScore, Verdict};

/// Stored scores, with the verdicts that this audit's secret and gate give them.
#[derive(Clone, Copy)]
pub(super) struct Judged<'a> {
    pub file: &'a ScoreFile,
    pub scores: &'a [StoredScore],
    pub secret: Option<&'a str>,
    pub gate: Option<&'a Gate>,
}

impl Judged<'_> {
    pub fn outcome(self, index: usize) -> Option<GateOutcome> {
        self.gate.map(|gate| gate.users[index])
    }

    pub fn has_failed(self, index: usize) -> bool {
        self.outcome(index) == Some(GateOutcome::Failed)
    }

    /// The verdict of a user who would have `without_gate` if there were no gate. A gate at a small limit can fail a
    /// user on evidence that the verdict would have put down to chance.
    pub fn verdict(self, index: usize, without_gate: Verdict) -> Verdict {
        if self.has_failed(index) { Verdict::Leaks } else { without_gate }
    }

    pub fn read(self, index: usize) -> Result<UserScore, Error> {
        let mut score = self.file.read(&self.scores[index])?;
        score.judge(self.secret);
        score.figures.verdict = self.verdict(index, score.figures.verdict);
        Ok(score)
    }

    pub fn read_all(self) -> impl Iterator<Item = Result<UserScore, Error>> {
        (0..self.scores.len()).map(move |index| self.read(index))
    }
}
