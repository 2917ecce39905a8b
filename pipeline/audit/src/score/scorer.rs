//! Counts the errors in answers over some days, and compares the attacker with the baseline.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::question::{Answer, Question, SUSPECT};
use crate::series::{Answers, FOLDS, Secret, Series, Split, Step};
use crate::stats::ranks::Histogram;
use crate::stats::{Advantage, Errors, Groups};

/// A learner who has seen three weeks falls short of the long run. Where there may be something to learn, the high end
/// allows that the log of the ratio of errors may grow by this factor.
const LEARNING: f64 = 2.0;
/// However alike the days so far were, this many more could each show all: the rule of three, and one for safety.
const UNSEEN_DAYS: f64 = 4.0;

/// The shares of false alarms at which a [`Roc`] is given.
pub const FALSE_ALARMS: [f64; 8] = [0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75];

/// The share of a state's steps that are caught at each of the [`FALSE_ALARMS`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Roc {
    /// From the baseline alone.
    pub clock: [f32; FALSE_ALARMS.len()],
    /// With the actions.
    pub attack: [f32; FALSE_ALARMS.len()],
}

pub(super) struct Scorer<'a> {
    pub series: &'a Series,
    pub days: Range<usize>,
    pub steps: &'a [Step],
    groups: Groups,
}

pub(super) struct Comparison {
    /// The baseline's accuracy or AUC, and the attacker's, who is free to ignore the actions.
    pub baseline: f64,
    pub attack: f64,
    pub advantage: Advantage,
}

impl<'a> Scorer<'a> {
    pub fn new(series: &'a Series, days: Range<usize>) -> Self {
        Self {
            series,
            steps: &series.steps[series.steps_of(days.clone())],
            groups: Groups::new(days.len()),
            days,
        }
    }

    pub fn is_whole_time(&self) -> bool {
        self.days.len() == self.series.days.len()
    }

    fn group(&self, step: &Step) -> usize {
        self.groups.of(step.day() - self.days.start)
    }

    /// `is_wrong` is given the pass, the step's place, and the true state.
    pub fn wrong(&self, is_wrong: impl Fn(usize, usize, usize) -> bool) -> Errors {
        let mut by_group = vec![0.0; self.groups.count];
        for (place, step) in self.steps.iter().enumerate() {
            by_group[self.group(step)] +=
                (0..2).filter(|&pass| is_wrong(pass, place, step.state.into())).count() as f64;
        }
        Errors { total: by_group.iter().sum(), trials: 2.0 * self.steps.len() as f64, by_group }
    }

    /// The likeliest state at each step, from the log odds of each.
    pub fn guesses(&self, log_odds: &[[&[f32]; 2]]) -> Answers<u8> {
        [0, 1].map(|pass| {
            let mut best = vec![(f32::MIN, 0); self.steps.len()];
            for (state, own) in (0..).zip(&log_odds[..self.series.states.len()]) {
                best.iter_mut()
                    .zip(own[pass])
                    .filter(|(best, odds)| **odds > best.0)
                    .for_each(|(best, &odds)| *best = (odds, state));
            }
            best.into_iter().map(|(_, state)| state).collect()
        })
    }

    pub fn mistakes(&self, guesses: &Answers<u8>) -> Errors {
        self.wrong(|pass, place, state| usize::from(guesses[pass][place]) != state)
    }

    /// Each split's answers. Those of different splits are never paired, since different models gave them.
    fn ranked(&self, secret: Secret, log_odds: [&[f32]; 2]) -> [Histogram; FOLDS] {
        let mut ranked = std::array::from_fn(|_| Histogram::new());
        for (pass, answers) in log_odds.into_iter().enumerate() {
            for (step, &answer) in self.steps.iter().zip(answers) {
                ranked[Split::of(step.fold, pass).0].add(answer, secret.holds(step.state.into()).into());
            }
        }
        ranked
    }

    fn misordered(&self, secret: Secret, log_odds: [&[f32]; 2]) -> Errors {
        let ranked = self.ranked(secret, log_odds);
        let (placements, mut by_group) =
            (ranked.each_ref().map(Histogram::placements), vec![0.0; self.groups.count]);
        for (pass, answers) in log_odds.into_iter().enumerate() {
            for (step, &answer) in self.steps.iter().zip(answers) {
                by_group[self.group(step)] +=
                    placements[Split::of(step.fold, pass).0](answer, secret.holds(step.state.into()));
            }
        }
        Errors {
            total: ranked.iter().map(Histogram::misordered).sum(),
            trials: ranked.iter().map(Histogram::pairs).sum(),
            by_group,
        }
    }

    pub fn roc(&self, question: &Question, answer: &Answer) -> Roc {
        let curve = |log_odds| {
            let ranked = self.ranked(question.secret, log_odds);
            let splits = || ranked.iter().filter(|split| split.pairs() > 0.0);
            let hits = |share| {
                splits().map(|split| split.hits(share) * split.pairs()).sum::<f64>()
                    / splits().map(Histogram::pairs).sum::<f64>()
            };
            FALSE_ALARMS.map(|share| (1000.0 * hits(share)).round() as f32 / 1000.0)
        };
        Roc {
            clock: curve(question.baseline_of(self.days.clone())),
            attack: curve(answer.log_odds.each_ref().map(Vec::as_slice)),
        }
    }

    /// How many groups of days bear on a secret, or with none on the whole state.
    pub fn support(&self, secret: Option<Secret>) -> usize {
        let holding = |side| {
            self.wrong(|_, _, state| secret.is_none_or(|it| it.holds(state) == side))
                .by_group
                .iter()
                .filter(|&&steps| steps > 0.0)
                .count()
        };
        holding(true).min(holding(false))
    }

    /// In AUC. `None` if the secret always or never holds.
    pub fn of_secret(&self, question: &Question, answer: &Answer) -> Option<Comparison> {
        let (secret, attack) = (question.secret, answer.log_odds.each_ref().map(Vec::as_slice));
        let baseline = question.baseline_of(self.days.clone());
        let clock = self.misordered(secret, baseline);
        let attack = if attack == baseline { clock.clone() } else { self.misordered(secret, attack) };
        self.compare(&attack, &clock, self.support(Some(secret)), answer.p_value, question.can_leak())
    }

    /// With no p-value there is no interval, and its low end is 0 unless the test has found a leak.
    pub fn compare(
        &self,
        attack: &Errors,
        baseline: &Errors,
        support: usize,
        p_value: Option<f64>,
        can_leak: bool,
    ) -> Option<Comparison> {
        let (ratio, support) = (attack.over(baseline), if p_value.is_some() { support } else { 0 });
        let mut advantage = Advantage { p_value, ..ratio.advantage(support) };
        let advantage_is_found = advantage.is_found();
        let learning = if p_value <= Some(SUSPECT) { LEARNING } else { 1.0 };
        if let Some([low, high]) = advantage.interval.as_mut().filter(|_| can_leak) {
            // A leak that is found and still scores little has yet to be learnt.
            let unseen_days = if advantage_is_found { LEARNING * UNSEEN_DAYS } else { UNSEEN_DAYS };
            let unseen = (unseen_days / self.days.len() as f64).max(1.0 / (support + 1) as f64).min(1.0);
            let learnt = ratio.magnified(learning).advantage(support).interval.map_or(1.0, |[_, high]| high);
            *high = learnt.max(*high).max(advantage.value + (1.0 - advantage.value) * unseen);
            *low = if advantage_is_found { *low } else { 0.0 };
        }
        let baseline = baseline.share_right()?;
        Some(Comparison { baseline, attack: attack.share_right()?.max(baseline), advantage })
    }
}
