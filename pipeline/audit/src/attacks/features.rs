//! What can be read off the actions around a row, each as a small whole number.

use crate::series::{ActionSeries, DAY_SECONDS};

/// Every feature lies below this.
pub(crate) const BINS: usize = 64;

/// A value for each row.
pub(crate) type Feature = Vec<u8>;

pub(crate) fn varies(feature: &Feature) -> bool {
    feature.windows(2).any(|pair| pair[0] != pair[1])
}

/// The half hour of the day, and whether it is the weekend.
pub(crate) fn clock(actions: &ActionSeries) -> [Feature; 2] {
    [half_hours(actions, 0), actions.weekend.iter().map(|&weekend| weekend.into()).collect()]
}

/// The half hour of the day, by a clock that is `shift` seconds fast.
pub(crate) fn half_hours(actions: &ActionSeries, shift: u32) -> Feature {
    actions.second.iter().map(|second| ((second + shift) / 1800) as u8).collect()
}

/// The action `offset` rows away.
pub(crate) fn neighbour(actions: &ActionSeries, offset: isize) -> Feature {
    let at = |row: usize| actions.symbol[row.saturating_add_signed(offset).min(actions.rows() - 1)];
    (0..actions.rows()).map(at).collect()
}

/// The stretch of equal actions that each row lies in. Lengths are on a log scale, three bins to a doubling.
#[derive(Default)]
pub(crate) struct Runs {
    pub elapsed: Feature,
    pub remaining: Feature,
    pub length: Feature,
    pub action_before: Feature,
    pub action_after: Feature,
}

pub(crate) fn runs(actions: &ActionSeries) -> Runs {
    // Counts stop at a day, and a run that the log cuts off counts as long: otherwise a count
    // would be a calendar, and tell of the date rather than of the action.
    let longest = (DAY_SECONDS as i64 * 1000 / actions.cadence.usual).clamp(2, 1 << 16) as usize;
    let scale: Vec<u8> = (0..=longest).map(|rows| (3.0 * (rows.max(1) as f32).log2()) as u8).collect();
    let (mut runs, mut start) = (Runs::default(), 0);
    for run in actions.symbol.chunk_by(|a, b| a == b) {
        let end = start + run.len();
        let bin = |rows: usize, cut_off: bool| scale[if cut_off { longest } else { rows.min(longest) }];
        let (first, last) = (start == 0, end == actions.rows());
        runs.elapsed.extend((1..=run.len()).map(|rows| bin(rows, first)));
        runs.remaining.extend((1..=run.len()).rev().map(|rows| bin(rows, last)));
        runs.length.resize(end, bin(run.len(), first || last));
        runs.action_before.resize(end, actions.symbol[start.saturating_sub(1)]);
        runs.action_after.resize(end, actions.symbol[end.min(actions.rows() - 1)]);
        start = end;
    }
    runs
}

/// Moving means of one quantity.
pub(crate) struct Moving {
    sums: Vec<u32>,
}

impl Moving {
    pub fn actions(actions: &ActionSeries) -> Self {
        Self::of(actions.symbol.iter().map(|&symbol| symbol.into()))
    }

    /// Of how far each action lies from the one before, up to `most` symbols.
    pub fn jumps(actions: &ActionSeries, most: u8) -> Self {
        let before = neighbour(actions, -1);
        Self::of(actions.symbol.iter().zip(before).map(|(now, before)| now.abs_diff(before).min(most).into()))
    }

    fn of(values: impl Iterator<Item = u32>) -> Self {
        let mut sums = vec![0];
        values.for_each(|value| sums.push(sums[sums.len() - 1] + value));
        Self { sums }
    }

    /// The mean from `before` rows back to `after` rows on, in `bins` equal parts of its range.
    pub fn mean(&self, before: usize, after: usize, bins: u8) -> Feature {
        let rows = self.sums.len() - 1;
        let mean = |row: usize| {
            let (start, end) = (row.saturating_sub(before), (row + after + 1).min(rows));
            (self.sums[end] - self.sums[start]) as f32 / (end - start) as f32
        };
        let means: Vec<f32> = (0..rows).map(mean).collect();
        let (low, high) = means.iter().fold((f32::MAX, 0.0f32), |(low, high), &m| (low.min(m), high.max(m)));
        let scale = if high > low { f32::from(bins) / (high - low) } else { 0.0 };
        means.iter().map(|mean| (((mean - low) * scale) as u8).min(bins - 1)).collect()
    }
}

/// The time that `span` messages take, before and after each row, against the usual on a log scale.
pub(crate) fn waits(actions: &ActionSeries, span: usize) -> [Feature; 2] {
    let usual = actions.cadence.usual * span as i64;
    let bin = |wait: i64| {
        let doublings = if wait == usual { 0.0 } else { (wait as f32 / usual as f32).log2() };
        (4.0 * doublings + 32.5).clamp(0.0, (BINS - 1) as f32) as u8
    };
    let between: Feature = actions.time.windows(span + 1).map(|times| bin(times[span] - times[0])).collect();
    let edge = vec![bin(usual); actions.rows() - between.len()];
    [[&edge[..], &between].concat(), [&between[..], &edge].concat()]
}

/// The time since the last whole step of the clock, to the extent that it differs between rows.
pub(crate) fn lateness(actions: &ActionSeries) -> Feature {
    let Some(&first) = actions.time.first().filter(|_| actions.cadence.regular) else {
        return vec![0; actions.rows()];
    };
    // Steps are whole seconds, which the median wait misses by a little when messages are late.
    let step = ((actions.cadence.usual + 500) / 1000 * 1000).max(1000);
    let bin = |time: &i64| {
        let late = (time - first + step / 2).rem_euclid(step) - step / 2;
        let doublings = i64::from((late.unsigned_abs() + 1).ilog2()).min(31);
        (32 + late.signum() * doublings) as u8
    };
    actions.time.iter().map(bin).collect()
}

/// Each value less the mean of those at its time of day, on weekdays or at weekends or, `by_weekday`, on
/// its own day of the week. A missing value gives 0.
pub(super) fn less_usual(
    actions: &ActionSeries,
    values: impl Iterator<Item = Option<f32>>,
    by_weekday: bool,
) -> Vec<f32> {
    let seconds = ((actions.cadence.covering + 500) as usize / 1000).clamp(300, DAY_SECONDS);
    let slots = DAY_SECONDS.div_ceil(seconds);
    let cell = |row: usize| {
        let kind = if by_weekday { actions.weekday[row] } else { actions.weekend[row].into() };
        usize::from(kind) * slots + (actions.second[row] / seconds as u32) as usize
    };
    let values: Vec<_> = values.enumerate().map(|(row, value)| Some((cell(row), value?))).collect();
    let mut sums = vec![(0.0, 0.0); 7 * slots];
    values
        .iter()
        .flatten()
        .for_each(|&(cell, value)| sums[cell] = (sums[cell].0 + value, sums[cell].1 + 1.0f32));
    values
        .into_iter()
        .map(|known| known.map_or(0.0, |(cell, value)| value - sums[cell].0 / sums[cell].1))
        .collect()
}
