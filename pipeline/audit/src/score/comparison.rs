//! The strongest attacker against its baseline, on one question.

use serde::{Deserialize, Serialize};

use super::candidates::{Question, best};
use super::cross_validation::CrossValidation;
use super::placebo;
use super::scorer::Scorer;
use crate::stats::{Advantage, Errors};

/// Attackers who are trained on half of a month fall short of the long run. Where there may be something
/// to learn, the high end allows that the log of the ratio of errors may grow by this factor.
const LEARNING: f64 = 1.7;
/// There may be, if the permutation test's p-value is at most this.
const SUSPECT: f64 = 0.15;
const LUCKY_GAIN: f64 = 0.1;

/// The sizes of the leaks that are planted.
const PLANTED_SIZES: [f64; 6] = [0.05, 0.1, 0.2, 0.3, 0.5, 0.8];
const PLANTED_SPELL_MILLIS: i64 = 2 * 3_600_000;

/// A positive control: what the audit made of a leak that was planted in the user's own data.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Control {
    /// The advantage that the leak gives in the long run.
    pub size: f64,
    /// The advantage that was measured.
    #[serde(flatten)]
    pub found: Advantage,
}

pub(super) struct Comparison<'a> {
    scorer: &'a Scorer<'a>,
    question: Question,
    support: usize,
    pub attack_answers: &'a [u16],
    pub clock_answers: &'a [u16],
    clock: Errors,
    /// The clock's errors, or what placebos leave of them.
    pub baseline: Errors,
    pub attack: Errors,
    pub advantage: Advantage,
}

impl<'a> Comparison<'a> {
    /// With too few days for the test, there are no intervals.
    pub fn new(
        scorer: &'a Scorer,
        validation: &'a CrossValidation,
        question: Question,
        is_testable: bool,
        p_value: Option<f64>,
    ) -> Self {
        let errors = |answers: &[u16]| scorer.errors(question, answers);
        let support = if is_testable { scorer.support(question) } else { 0 };
        let (clock_answers, mut answers) =
            (&validation.clock.predictions[question], &validation.attack[question]);
        let (clock, mut attack) = (errors(clock_answers), errors(answers));
        let placebos: Vec<Errors> =
            validation.placebos.iter().map(|answers| errors(&answers[question])).collect();
        let mut baseline = placebo::baseline(&clock, &placebos);
        let mut advantage = validation.ratio(&attack, &baseline, &clock).advantage(support);
        for untrained in validation.untrained().map(|candidate| &candidate.predictions[question]) {
            let theirs = errors(untrained);
            let shown = theirs.over(&clock).for_spells().advantage(support);
            if shown.is_above(0.0) && shown.value > advantage.value {
                (answers, attack, baseline, advantage) = (untrained, theirs, clock.clone(), shown);
            }
        }
        // One lucky placebo must not hide a leak, so the high end is set against the weakest.
        let weakest = placebos.iter().max_by(|a, b| a.total.total_cmp(&b.total));
        let weakest = weakest.filter(|weakest| weakest.total < clock.total).unwrap_or(&clock);
        let is_suspect = advantage.is_above(0.0) || p_value.is_none_or(|p| p <= SUSPECT);
        let learning = if is_suspect { LEARNING } else { 1.0 };
        let can_leak = !validation.candidates.is_empty() || !validation.of_programmes.is_empty();
        if let Some([_, high]) = advantage.interval.as_mut().filter(|_| can_leak) {
            // The best attacker on all days, whom the choice by the other fold may have missed.
            let rival = best(&validation.candidates, |candidate| candidate.merit(question).iter().sum());
            let rival = rival.map(|index| errors(&validation.candidates[index].predictions[question]));
            // The best of many gains a little by luck, even where the test sees less than chance would give.
            let is_luck = |it: &Errors| p_value > Some(0.5) && it.total > (1.0 - LUCKY_GAIN) * weakest.total;
            let rival = rival.filter(|it| !is_luck(it));
            // With more days, an attacker might have learnt to read the actions that it never saw.
            let hindsight = errors(&scorer.corrected(question, answers, |row, _| validation.unseen[row]));
            let ratios = rival.into_iter().chain([hindsight]).map(|errors| errors.over(weakest));
            let highs = ratios.filter_map(|ratio| ratio.magnified(learning).advantage(support).interval);
            // One more day could show all, however alike the days so far were.
            let one_more_day = advantage.value + (1.0 - advantage.value) / (support + 1) as f64;
            *high = highs.map(|[_, high]| high).fold(high.max(one_more_day), f64::max);
        }
        Self {
            scorer,
            question,
            support,
            attack_answers: answers,
            clock_answers,
            clock,
            baseline,
            attack,
            advantage,
        }
    }

    /// The baseline's accuracy or AUC, and the attacker's, who is free to ignore the actions.
    pub fn shares_right(&self) -> Option<(f64, f64)> {
        let baseline = self.baseline.share_right()?;
        Some((baseline, self.attack.share_right()?.max(baseline)))
    }

    /// Each planted leak is a signal that shows the state outright in some spells of two hours.
    /// It is read only where the other fold has shown the same state, as an attacker must learn it.
    pub fn controls(&self) -> Vec<Control> {
        let Self { scorer, question, .. } = *self;
        let control = |size: f64| {
            // A pair is ordered if either of its steps is shown.
            let share = if question == Question::State { size } else { 1.0 - (1.0 - size).sqrt() };
            let is_shown = |row: usize| {
                // Multiples of the golden ratio spread the spells evenly over days and hours.
                let spell = scorer.series.actions.time[row].div_euclid(PLANTED_SPELL_MILLIS) as u32;
                f64::from(spell.wrapping_mul(0x9E37_79B9)) < share * f64::from(u32::MAX)
            };
            let mut shown = [0u64; 2];
            for day in scorer.days {
                let steps = scorer.series.scored(day).filter(|&(row, _)| is_shown(row));
                steps.for_each(|(_, state)| shown[day.fold] |= 1 << state);
            }
            let is_read = |row, state: usize| is_shown(row) && (shown[0] & shown[1]) >> state & 1 == 1;
            let errors = scorer.errors(question, &scorer.corrected(question, self.clock_answers, is_read));
            let found = errors.over(&self.clock).advantage(self.support);
            let short = |share: f64| (share * 1000.0).round() / 1000.0;
            Control {
                size,
                found: Advantage {
                    value: short(found.value),
                    interval: found.interval.map(|ends| ends.map(short)),
                    ..found
                },
            }
        };
        PLANTED_SIZES.into_iter().filter(|_| self.advantage.interval.is_some()).map(control).collect()
    }
}
