//! Which days an attacker learns from, and which it is scored on: repeated hold-out over blocks of days.
//!
//! Neighbouring days are alike, so a fold is a run of days, of a week at most (Roberts et al., "Cross-validation
//! strategies for data with temporal, spatial, hierarchical, or phylogenetic structure", 2017). Each split holds out
//! two folds that are no neighbours, so that a week's holiday is compared with another week under the same model.

use super::{Day, Step};

pub(crate) const FOLDS: usize = 5;

/// Days take turns among this many groups.
const GROUPS: u8 = 5;

/// A state's run is cut at midnight only if one side of it is shorter than this.
const SPELL_MILLIS: i64 = 12 * 3_600_000;

/// Each scored step is held out in two splits, and so has two answers.
pub(crate) type Answers<T = f32> = [Vec<T>; 2];

/// Three folds to learn from, and two to be scored on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Split(pub usize);

impl Split {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..FOLDS).map(Self)
    }

    /// The one that gives a fold's first or second answer.
    pub fn of(fold: u8, pass: usize) -> Self {
        Self((usize::from(fold) + 3 * pass) % FOLDS)
    }

    /// Which of a fold's answers it gives, if it holds that fold out.
    pub fn pass(self, fold: u8) -> Option<usize> {
        (0..2).find(|&pass| Self::of(fold, pass) == self)
    }

    /// The folds that it learns from, but for `except`.
    pub fn training(self, except: u8) -> impl Iterator<Item = usize> + Clone {
        [1, 3, 4]
            .into_iter()
            .map(move |on| (self.0 + on) % FOLDS)
            .filter(move |&fold| fold != usize::from(except))
    }
}

/// Gives each step its fold and its group. A holiday stays in one fold: an attacker who had learnt from one half of it would know
/// the other by any action that dates the days.
pub(super) fn assign(days: &[Day], steps: &mut [Step], times: &[i64], is_unusual: impl Fn(u8) -> bool) {
    let mut is_in_spell = vec![false; days.len()];
    for run in steps.chunk_by(|a, b| a.state == b.state).filter(|run| is_unusual(run[0].state)) {
        let time = |step: &Step| times[step.row()];
        let (start, end) = (time(&run[0]), time(&run[run.len() - 1]));
        for pair in run.windows(2).filter(|pair| pair[0].day != pair[1].day) {
            is_in_spell[pair[1].day()] = (time(&pair[0]) - start).min(end - time(&pair[1])) >= SPELL_MILLIS;
        }
    }
    let (mut blocks, mut first, mut group) = (0, 0, 0);
    for (index, day) in days.iter().enumerate() {
        let length = match days.len() > 7 * FOLDS {
            true => 7,
            false => ((days.len() - first) / FOLDS.saturating_sub(blocks).max(1)).max(1),
        };
        if index - first >= length && (!is_in_spell[index] || index - first >= length + 10) {
            (blocks, first) = (blocks + 1, index);
        }
        group = (group + u8::from(!is_in_spell[index])) % GROUPS;
        steps[day.steps.clone()]
            .iter_mut()
            .for_each(|step| (step.fold, step.group) = ((blocks % FOLDS) as u8, group));
    }
}
