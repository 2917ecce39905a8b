//! Counts the errors in answers over some days, and compares attackers with their baseline.

use std::ops::Range;

use super::candidates::Question;
use crate::series::{Day, Series};
use crate::stats::ranks::misordered;
use crate::stats::{Errors, Groups};

pub(super) struct Scorer<'a> {
    pub series: &'a Series,
    pub days: &'a [Day],
    groups: Groups,
    /// Each scored step's group, row and true state.
    steps: Vec<(u32, u32, u8)>,
}

impl<'a> Scorer<'a> {
    pub fn new(series: &'a Series, days: Range<usize>) -> Self {
        let (groups, days) = (Groups::new(days.len()), &series.days[days]);
        let of_day = |(index, day)| {
            let group = groups.of(index, day) as u32;
            series.scored(day).map(move |(row, truth)| (group, row as u32, truth as u8))
        };
        Self { series, days, groups, steps: days.iter().enumerate().flat_map(of_day).collect() }
    }

    fn steps(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        self.steps.iter().map(|&(group, row, truth)| (group as usize, row as usize, truth.into()))
    }

    /// Wrong guesses of the state, or misordered pairs for a secret.
    pub fn errors(&self, question: Question, answers: &[u16]) -> Errors {
        let Question::Secret(secret) = question else {
            return self.wrong(|row, truth| usize::from(answers[row]) != truth);
        };
        let secret = self.series.secrets[secret];
        misordered(
            self.groups.count,
            2,
            self.steps().map(|(group, row, truth)| (group, secret.holds(truth), answers[row])),
        )
    }

    pub fn wrong(&self, is_wrong: impl Fn(usize, usize) -> bool) -> Errors {
        Errors::of_guesses(
            self.groups.count,
            self.steps().map(|(group, row, truth)| (group, is_wrong(row, truth))),
        )
    }

    /// How many groups of days bear on a question.
    pub fn support(&self, question: Question) -> usize {
        let holding = |counts: &dyn Fn(usize) -> bool| {
            self.wrong(|_, truth| counts(truth)).by_group.iter().filter(|&&steps| steps > 0.0).count()
        };
        let Question::Secret(secret) = question else { return holding(&|_| true) };
        let secret = self.series.secrets[secret];
        holding(&|truth| secret.holds(truth)).min(holding(&|truth| !secret.holds(truth)))
    }

    /// The answers, with the right one wherever `is_known` says so of a row and its state.
    pub fn corrected(
        &self,
        question: Question,
        answers: &[u16],
        is_known: impl Fn(usize, usize) -> bool,
    ) -> Vec<u16> {
        let mut answers = answers.to_vec();
        for (_, row, truth) in self.steps().filter(|&(_, row, truth)| is_known(row, truth)) {
            answers[row] = question.right_answer(self.series, truth);
        }
        answers
    }
}
