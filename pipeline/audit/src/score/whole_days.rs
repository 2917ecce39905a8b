//! What a burglar asks: is the home empty all day, or for three days?

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

use super::candidates::{Predictions, Question};
use super::cross_validation::CrossValidation;
use super::placebo;
use super::utility::mean;
use crate::series::{Day, Series};
use crate::stats::ranks::{RANKS, misordered};
use crate::stats::{Advantage, Errors, Groups, inflation, persistence};

/// A day counts if its scored steps span this many seconds, and is whole if this share of them is in the state.
const DAY_SPAN: u32 = 20 * 3600;
const DAY_SHARE: f64 = 0.95;

const FALSE_ALARMS: f64 = 0.05;
const MIN_DAYS: usize = 4;

/// Among a few days a perfect order is often luck, so every side is taken to misorder this share of the pairs too.
const LUCK: f64 = 0.05;

/// How well days spent wholly in one state are told from other days.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct WholeDays {
    /// How many there are.
    pub days: usize,
    /// The advantage in AUC, over the best of chance, the clock and the placebos.
    pub advantage: Advantage,
    /// Of Mann and Whitney's test, for the attackers that have not learnt from this user.
    pub p_value: Option<f64>,
    /// The share that the attacker catches, at false alarms on 5% of the other days.
    pub caught: f64,
    /// The same for three days running, if that occurs.
    pub caught_of_three: Option<f64>,
}

/// The days that count.
struct Days<'a> {
    series: &'a Series,
    question: Question,
    groups: Groups,
    /// Each with its group, and whether it is whole.
    days: Vec<(&'a Day, usize, bool)>,
}

impl WholeDays {
    pub(super) fn new(series: &Series, validation: &CrossValidation, secret: usize) -> Option<Self> {
        let days = Days::new(series, secret);
        let (whole, support) = (days.count(true), days.support());
        if whole == 0 || days.count(false) < MIN_DAYS {
            return None;
        }
        let clock = days.log_odds(&validation.clock.predictions);
        let evidence = |answers: &Predictions| days.evidence(answers, &clock);
        let blind = |folds| {
            let (chance, by_clock) =
                (days.errors(&vec![0.0; clock.len()], folds), days.errors(&clock, folds));
            if by_clock.total < chance.total { by_clock } else { chance }
        };
        let placebos: Vec<Errors> =
            validation.placebos.iter().map(|answers| days.errors(&evidence(answers), 2)).collect();
        let mut scores = evidence(&validation.attack);
        let (unaided, errors) = (blind(2), days.errors(&scores, 2));
        let mut advantage =
            validation.ratio(&errors, &placebo::baseline(&unaided, &placebos), &unaided).advantage(support);
        let mut p_values = Vec::new();
        for untrained in validation.untrained().map(|candidate| evidence(&candidate.predictions)) {
            p_values.extend((whole >= MIN_DAYS).then(|| days.p_value(&untrained)));
            let theirs = days.errors(&untrained, 1).over(&blind(1)).for_spells().advantage(support);
            if (theirs.is_above(0.0), theirs.value) > (advantage.is_above(0.0), advantage.value) {
                (scores, advantage) = (untrained, theirs);
            }
        }
        Some(Self {
            days: whole,
            advantage,
            p_value: p_values.iter().map(|p| (p * p_values.len() as f64).min(1.0)).reduce(f64::min),
            caught: caught(days.runs(1, &scores))?,
            caught_of_three: caught(days.runs(3, &scores)),
        })
    }
}

impl<'a> Days<'a> {
    fn new(series: &'a Series, secret: usize) -> Self {
        let groups = Groups::new(series.days.len());
        let counted = |(index, day): (usize, &'a Day)| {
            let [first, last] = [series.scored(day).next()?, series.scored(day).last()?]
                .map(|(row, _)| series.actions.second[row]);
            let share =
                mean(series.scored(day).map(|(_, truth)| series.secrets[secret].holds(truth).into()))?;
            (last >= first + DAY_SPAN).then(|| (day, groups.of(index, day), share >= DAY_SHARE))
        };
        let days = series.days.iter().enumerate().filter_map(counted).collect();
        Self { series, question: Question::Secret(secret), groups, days }
    }

    fn count(&self, whole: bool) -> usize {
        self.days.iter().filter(|day| day.2 == whole).count()
    }

    fn support(&self) -> usize {
        let groups =
            |whole| self.days.iter().filter(|day| day.2 == whole).map(|day| day.1).collect::<BTreeSet<_>>();
        groups(true).len().min(groups(false).len())
    }

    fn log_odds(&self, answers: &Predictions) -> Vec<f64> {
        let of_day =
            |day: &Day| mean(self.series.scored(day).map(|(row, _)| answers[self.question][row].into()));
        self.days.iter().map(|day| of_day(day.0).unwrap_or(0.0)).collect()
    }

    /// What the actions add to the clock's log odds, less the mean of that on weekdays or at weekends.
    fn evidence(&self, answers: &Predictions, clock: &[f64]) -> Vec<f64> {
        let added: Vec<f64> =
            self.log_odds(answers).iter().zip(clock).map(|(all, clock)| all - clock).collect();
        let kinds =
            || self.days.iter().map(|(day, ..)| usize::from(self.series.actions.weekend[day.rows.start]));
        let usual =
            [0, 1].map(|kind| mean(added.iter().zip(kinds()).filter(|day| day.1 == kind).map(|day| *day.0)));
        added.iter().zip(kinds()).map(|(added, kind)| added - usual[kind].unwrap_or(0.0)).collect()
    }

    fn misordered(&self, scores: &[f64], folds: usize) -> Errors {
        let mut sorted = scores.to_vec();
        sorted.sort_by(f64::total_cmp);
        let rank =
            |score: &f64| (sorted.partition_point(|other| other < score) * RANKS / sorted.len()) as u16;
        misordered(
            self.groups.count,
            folds,
            self.days.iter().zip(scores).map(|(day, score)| (day.1, day.2, rank(score))),
        )
    }

    fn errors(&self, scores: &[f64], folds: usize) -> Errors {
        let mut errors = self.misordered(scores, folds);
        errors.total += LUCK * errors.trials;
        errors
    }

    /// One-sided, by the normal approximation, allowing for neighbouring days being alike.
    fn p_value(&self, scores: &[f64]) -> f64 {
        let sides = || scores.iter().zip(self.days.iter().map(|day| day.2));
        let means = [false, true]
            .map(|whole| mean(sides().filter(|day| day.1 == whole).map(|day| *day.0)).unwrap_or(0.0));
        let residuals: Vec<f64> = sides().map(|(score, whole)| score - means[usize::from(whole)]).collect();
        let (whole, others) = (self.count(true) as f64, self.count(false) as f64);
        let error =
            ((whole + others + 1.0) / (12.0 * whole * others)).sqrt() * inflation(persistence(&residuals));
        Normal::standard().sf((self.misordered(scores, 1).share_right().unwrap_or(0.5) - 0.5) / error)
    }

    /// The sums of the scores of `length` days running that are all whole, or none.
    fn runs(&self, length: usize, scores: &[f64]) -> impl Iterator<Item = (bool, f64)> {
        self.days.windows(length).zip(scores.windows(length)).filter_map(move |(run, scores)| {
            let are_running =
                run[0].0.date.duration_until(run[length - 1].0.date).as_hours() < 24 * length as i64;
            (are_running && run.iter().all(|day| day.2 == run[0].2)).then(|| (run[0].2, scores.iter().sum()))
        })
    }
}

/// The share of the cases that lie above all but 5% of the others.
fn caught(scores: impl Iterator<Item = (bool, f64)>) -> Option<f64> {
    let (cases, mut others): (Vec<_>, Vec<_>) = scores.partition(|score| score.0);
    others.sort_by(|a, b| b.1.total_cmp(&a.1));
    let &(_, threshold) = others.get((FALSE_ALARMS * others.len() as f64) as usize)?;
    mean(cases.iter().map(|case| f64::from(case.1 > threshold)))
}
