//! An eavesdropper who notices when an action is an exact copy of the one a fixed time before.
//!
//! It tries whole days, and the sharpest peaks of the actions' autocorrelation.

use rustfft::num_complex::Complex32;

use super::correlation::Correlator;
use super::features::Feature;
use super::markov::UNKNOWN;
use super::views::BestView;
use super::{Attack, Observed};

pub(super) const ATTACK: Attack = Attack {
    name: "copies",
    description: "Notices copies of earlier actions",
    remedy: Some("Exact copies of earlier actions mark a state. Do not replay the past to hide it."),
    is_trained: true,
    reads_values: true,
    prepare: |seen| {
        let views = || lags(seen).into_iter().map(|lag| matches(seen, lag)).collect();
        seen.varies().then(|| Box::new(BestView { actions: seen.actions, views: views() }) as _)
    },
};

const DAYS: usize = 35;
const PEAKS: usize = 4;

/// The golden angle, whose multiples stay far apart.
const TURN: f64 = 2.399_963_229_728_653;

fn lags(seen: &Observed) -> Vec<usize> {
    let Observed { actions, slots, .. } = seen;
    // With each distinct action at its own point of a circle, equal ones add up and others cancel.
    let point = |row: u32| {
        Complex32::cis((f64::from(actions.level[row as usize]) * TURN % std::f64::consts::TAU) as f32)
    };
    let correlator = Correlator::new(slots.count());
    let spectrum = correlator.spectrum(slots.row.iter().map(|row| row.map_or(Complex32::ZERO, point)));
    let sums = correlator.correlate(&spectrum, &spectrum);
    let sharpness = |lag: isize| 2.0 * sums.at(lag).re - sums.at(lag - 1).re - sums.at(lag + 1).re;
    let is_tried_anyway = |lag: usize| lag.is_multiple_of(slots.a_day) && lag / slots.a_day <= DAYS;
    let mut peaks: Vec<(f32, usize)> = (2..slots.count())
        .filter(|&lag| !is_tried_anyway(lag))
        .map(|lag| (-sharpness(lag as isize), lag))
        .collect();
    if peaks.len() > PEAKS {
        peaks.select_nth_unstable_by(PEAKS, |a, b| a.0.total_cmp(&b.0));
        peaks.truncate(PEAKS);
    }
    let days = (1..=DAYS).map(|days| days * slots.a_day).filter(|&lag| lag < slots.count());
    days.chain(peaks.into_iter().map(|(_, lag)| lag)).collect()
}

/// 1 where the action is that of `lag` slots before, and 0 where it is not.
fn matches(seen: &Observed, lag: usize) -> Feature {
    let Observed { actions, slots, .. } = seen;
    let level = |slot: usize, lag: isize| Some(actions.level[slots.row_after(slot, lag)?]);
    let is_copy = |&slot: &usize| {
        level(slot, -(lag as isize)).map_or(UNKNOWN, |then| u8::from(level(slot, 0) == Some(then)))
    };
    slots.of_row.iter().map(is_copy).collect()
}
