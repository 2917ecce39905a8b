//! Placebos: each day's states beside the actions of the same weekday in another week.
//!
//! Such actions cannot leak the day's states, but they repeat each week and drift as the real ones do.
//! So what an attacker gains from them is what the calendar gives: an attacker who was trained on
//! yesterday and tomorrow recognises a holiday by any action that dates the days.

use statrs::statistics::Statistics;

use crate::series::{Day, Series};
use crate::stats::Errors;

/// What the calendar may give lies this many standard deviations beyond the mean placebo.
const MARGIN: f64 = 2.0;

/// A state that lasts this long spans days of both folds.
const SPELL_MILLIS: i64 = 72 * 3_600_000;

/// For each row, the row whose actions stand in for its own, if there is one.
pub(super) struct Placebo(pub Vec<Option<u32>>);

impl Placebo {
    /// Up to four, the farthest from the true pairing first. A log of one week has none.
    pub fn all(series: &Series) -> impl Iterator<Item = Self> {
        let mut weekdays: [Vec<&Day>; 7] = Default::default();
        series
            .days
            .iter()
            .for_each(|day| weekdays[day.date.weekday().to_monday_zero_offset() as usize].push(day));
        let weeks = weekdays.iter().map(Vec::len).max().unwrap_or(0);
        let mut shifts = Vec::new();
        for shift in [2, 3, 1, 4].map(|fifths| (fifths * weeks + 2) / 5) {
            shifts.extend(((1..weeks).contains(&shift) && !shifts.contains(&shift)).then_some(shift));
        }
        shifts.into_iter().map(move |shift| {
            let mut placebo = Self(vec![None; series.truth.len()]);
            for days in weekdays.iter().filter(|days| days.len() > 1) {
                let others = days.iter().cycle().skip(shift.min(days.len() - 1));
                days.iter().zip(others).for_each(|(day, other)| placebo.pair(series, day, other));
            }
            placebo
        })
    }

    /// Pairs each row of a day with the other day's row at about the same time.
    fn pair(&mut self, series: &Series, day: &Day, other: &Day) {
        let (second, mut nearest) = (&series.actions.second, other.rows.start);
        for row in day.rows.clone() {
            let distance = |other: usize| second[other].abs_diff(second[row]);
            while nearest + 1 < other.rows.end && distance(nearest + 1) <= distance(nearest) {
                nearest += 1;
            }
            let is_near = i64::from(distance(nearest)) * 1000 < series.actions.cadence.covering;
            self.0[row] = is_near.then_some(nearest as u32);
        }
    }

    /// The states, each at the row of its stand-in.
    pub fn moved(&self, states: &[Option<u8>]) -> Vec<Option<u8>> {
        let mut moved = vec![None; states.len()];
        for (other, state) in self.0.iter().zip(states).filter_map(|(other, state)| other.zip(*state)) {
            moved[other as usize] = Some(state);
        }
        moved
    }
}

/// Whether some state lasts for days, which one placebo is too few for.
pub(super) fn has_spells(series: &Series) -> bool {
    let steps: Vec<(usize, usize)> = series.all_scored(&series.days).collect();
    let time = |step: &(usize, usize)| series.actions.time[step.0];
    steps.chunk_by(|a, b| a.1 == b.1).any(|run| time(&run[run.len() - 1]) - time(&run[0]) >= SPELL_MILLIS)
}

/// The errors that an attacker must beat: the clock's, or if a placebo makes fewer, the fewest that the
/// calendar could well explain.
pub(super) fn baseline(clock: &Errors, placebos: &[Errors]) -> Errors {
    let best = placebos.iter().min_by(|a, b| a.total.total_cmp(&b.total));
    let Some(best) = best.filter(|best| best.total < clock.total) else { return clock.clone() };
    if placebos.len() < 3 || best.total == 0.0 {
        return best.clone();
    }
    let logs = || placebos.iter().map(|placebo| (placebo.total.min(clock.total) / best.total).ln());
    best.scaled((logs().mean() - MARGIN * logs().std_dev()).min(0.0).exp())
}
