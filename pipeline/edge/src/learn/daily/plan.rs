//! The best action for each state, within a budget of entropy.

use crate::learn::Choice;
use crate::learn::table::Table;

/// A revision can be seen, so a plan gives way only to one that is worth this much more.
const CLEAR_GAIN: f64 = 0.03;

/// What a bit must earn to be spent, budget or not.
const PRICE_PER_BIT: f64 = 0.02;

/// The entropy of a plan's actions in bits, when the states occur with `shares`, which sum to 1.
pub(super) fn entropy(plan: &[u8], shares: &[f64]) -> f64 {
    let share_of =
        |action| plan.iter().zip(shares).filter(|&(&a, _)| a == action).map(|(_, share)| share).sum();
    let surprise = |(&action, &share): (&u8, &f64)| {
        if share > 0.0 { -share * libm::log2(share_of(action)) } else { 0.0 }
    };
    plan.iter().zip(shares).map(surprise).sum()
}

/// `current` if it keeps the budget and nothing is clearly better, and else the best plan that keeps it.
pub(super) fn revise(
    current: Option<&[u8]>,
    worth: &Table<f64>,
    shares: &[f64],
    budget_bits: f64,
) -> Vec<u8> {
    let merit = |plan: &[u8]| {
        let bits = entropy(plan, shares);
        let earned = (0..)
            .zip(plan)
            .zip(shares)
            .map(|((state, &action), share)| share * worth[Choice { state, action }]);
        (bits <= budget_bits + 1e-9).then(|| earned.sum::<f64>() - PRICE_PER_BIT * bits)
    };
    let mut best = (f64::MIN, Vec::new());
    let mut consider = |plan: &[u8]| {
        if let Some(merit) = merit(plan).filter(|&merit| merit > best.0) {
            best = (merit, plan.to_vec());
        }
    };
    let everyone = usize::MAX >> (usize::BITS as usize - shares.len());
    // With no budget, only one group is possible.
    if budget_bits == 0.0 {
        consider(&vec![best_action(everyone, worth, shares); shares.len()]);
    } else {
        let actions: Vec<u8> = (0..=everyone).map(|group| best_action(group, worth, shares)).collect();
        each_grouping(everyone, &actions, &mut vec![0; shares.len()], &mut consider);
    }
    let good_enough = |plan: &&[u8]| merit(plan).is_some_and(|merit| merit + CLEAR_GAIN > best.0);
    current.filter(good_enough).map_or(best.1, <[u8]>::to_vec)
}

/// The best action for a group of states, one bit each, that must share it.
fn best_action(group: usize, worth: &Table<f64>, shares: &[f64]) -> u8 {
    let members = || (0..).zip(shares).filter(|&(state, _)| group >> state & 1 == 1);
    let earned =
        |&action: &u8| members().map(|(state, share)| share * worth[Choice { state, action }]).sum::<f64>();
    (0..worth.actions()).max_by(|a, b| earned(a).total_cmp(&earned(b))).unwrap_or(0)
}

/// Visits every way to split the states `left` into groups: 15 for four states, 4,140 for eight.
fn each_grouping(left: usize, actions: &[u8], plan: &mut [u8], visit: &mut impl FnMut(&[u8])) {
    if left == 0 {
        return visit(plan);
    }
    let first = 1 << left.trailing_zeros();
    for group in (first..=left).filter(|group| group & first != 0 && group & !left == 0) {
        (0..plan.len())
            .filter(|state| group >> state & 1 == 1)
            .for_each(|state| plan[state] = actions[group]);
        each_grouping(left & !group, actions, plan, visit);
    }
}

/// Counts as shares that sum to 1. A state that was never seen still has a little.
pub(super) fn shares(counts: &[f32], occurs: impl Fn(u8) -> bool) -> Vec<f64> {
    let weights =
        (0..).zip(counts).map(|(state, &count)| if occurs(state) { f64::from(count) + 0.5 } else { 0.0 });
    let total: f64 = weights.clone().sum();
    weights.map(|weight| weight / total).collect()
}
