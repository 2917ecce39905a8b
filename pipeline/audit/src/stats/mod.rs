//! The auditor's statistics. Neighbouring steps are strongly correlated, so tests and intervals work on whole days:
//! a permutation test finds a leak, and a block jackknife bounds its size.

mod cells;
mod contingency;
mod jackknife;
mod permutation;
pub(crate) mod ranks;
mod stacking;

pub(crate) use cells::{CELLS, Cells, Grid};
pub(crate) use contingency::Contingency;
pub use jackknife::Advantage;
pub(crate) use jackknife::{Errors, Groups, student};
pub(crate) use permutation::{Trial, daily_p_value, p_value};
pub(crate) use stacking::stacked;

/// The chance that a 95% interval misses on one side.
pub(crate) const LEVEL: f64 = 0.025;
/// The significance level of the permutation test. It is the least that five weeks of data allow: the true pairing
/// of days must then beat all 30 others.
pub(crate) const TEST_LEVEL: f64 = 1.0 / 30.0;
/// With fewer users, their spread says too little to bound a mean by.
pub(crate) const MIN_USERS_FOR_SPREAD: usize = 8;

/// Smooths a probability before its log odds are taken, so that they stay finite at 0 and 1.
const DOUBT: f32 = 0.002;

pub(crate) fn log_odds(chance: f32) -> f32 {
    ((chance + DOUBT) / (1.0 - chance + DOUBT)).ln()
}

pub(crate) fn chance(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds.max(-80.0)).exp())
}

pub(crate) fn dot(first: &[f32], second: &[f32]) -> f32 {
    lanes_sum(first, second, |a, b| a * b)
}

/// The sum of `term` over pairs of values. Eight sums are kept apart, which compiles to vector code.
#[inline(always)]
pub(crate) fn lanes_sum(first: &[f32], second: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let length = first.len().min(second.len());
    let ((firsts, first), (seconds, second)) =
        (first[..length].as_chunks::<8>(), second[..length].as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (first, second) in firsts.iter().zip(seconds) {
        sums = std::array::from_fn(|lane| sums[lane] + term(first[lane], second[lane]));
    }
    sums.into_iter().chain(first.iter().zip(second).map(|(&a, &b)| term(a, b))).sum()
}
