//! Numbers about the actions around each row that mean the same in every home, since each is in
//! standard deviations of the home's own.

use std::ops::Range;

use super::features::less_usual;
use super::logistic::{self, Regression};
use super::{Attack, Attacker, TrainingSet, replay};
use crate::series::ActionSeries;

pub(super) const ATTACK: Attack = Attack {
    name: "departures",
    description: "Notices departures from the usual week",
    remedy: None,
    is_trained: true,
    reads_values: true,
    prepare: |seen| seen.varies().then(|| Box::new(Regression(seen.summaries())) as _),
};

pub(crate) const COUNT: usize = 8;

/// The place of the day's likeness to other days.
pub(super) const DAY_LIKENESS: usize = 0;
/// The place of the day's distance from the usual day.
pub(super) const DAY_DISTANCE: usize = 1;

/// One odd hour in a flat month would otherwise lie hundreds of deviations out.
const MOST_DEVIATIONS: f32 = 4.0;

pub(crate) type Summary = [f32; COUNT];

/// An attacker who needs no training: one of the summaries adds to the log odds of an absence.
pub(super) struct Untrained<'a> {
    pub summaries: &'a [Summary],
    pub place: usize,
}

impl Attacker for Untrained<'_> {
    fn predict(&self, training: &TrainingSet) -> Vec<f32> {
        /// What one standard deviation adds.
        const WEIGHT: f32 = 0.7;
        let Some(absence) = training.absence else { return training.clock.clone() };
        let mut weights = vec![[0.0; COUNT]; training.states];
        weights[absence][self.place] = WEIGHT;
        logistic::predict(self.summaries, &weights, &training.clock)
    }
}

pub(super) fn of(actions: &ActionSeries) -> Vec<Summary> {
    let symbol = |row: usize| f32::from(actions.symbol[row]);
    let rows = || 0..actions.rows();
    let likeness = replay::likeness(actions);
    let departure = less_usual(actions, rows().map(|row| Some(symbol(row))), false);
    let changed = |row: usize| Some(f32::from(symbol(row) != symbol(row.checked_sub(1)?)));
    let changes = less_usual(actions, rows().map(changed), false);
    let distance = less_usual(actions, departure.iter().map(|departure| Some(departure.abs())), false);
    let mean =
        |values: &[f32], minutes: i64| standardised(moving_mean(&actions.time, values, minutes * 60_000));
    let by_day = |values: &[f32]| {
        let of_day = |rows: Range<usize>| std::iter::repeat_n(values[rows.clone()].iter().sum(), rows.len());
        standardised(actions.days().flat_map(of_day).collect())
    };
    let columns = [
        by_day(&likeness),
        by_day(&distance),
        mean(&likeness, 120),
        mean(&departure, 0),
        mean(&departure, 45),
        mean(&departure, 720),
        mean(&changes, 90),
        mean(&distance, 90),
    ];
    rows().map(|row| columns.each_ref().map(|column| column[row])).collect()
}

/// Over the rows within `reach` milliseconds on each side.
fn moving_mean(times: &[i64], values: &[f32], reach: i64) -> Vec<f32> {
    let (mut start, mut end, mut sum) = (0, 0, 0.0f64);
    let mean = |&time: &i64| {
        while times.get(end).is_some_and(|&later| later <= time + reach) {
            (sum, end) = (sum + f64::from(values[end]), end + 1);
        }
        while times[start] < time - reach {
            (sum, start) = (sum - f64::from(values[start]), start + 1);
        }
        sum as f32 / (end - start) as f32
    };
    times.iter().map(mean).collect()
}

/// The values' mean is about 0 already.
fn standardised(mut values: Vec<f32>) -> Vec<f32> {
    let spread = (values.iter().map(|value| value * value).sum::<f32>() / values.len() as f32).sqrt();
    let scale = if spread > 1e-5 { spread.recip() } else { 0.0 };
    values.iter_mut().for_each(|value| *value = (*value * scale).clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS));
    values
}
