//! Boosted trees on the clock, the action, its run, its neighbours and moving means.
//!
//! A long flat stretch can give an absence away although each of its actions is innocent.

use super::Attack;
use super::boosting::BoostedTrees;
use super::features::{self, Moving, Runs};
use crate::series::ActionSeries;

const MEAN_BINS: u8 = 32;

pub(super) const ATTACK: Attack = Attack {
    name: "run_lengths",
    description: "Learns run lengths and neighbours (boosted trees)",
    remedy: None,
    is_trained: true,
    reads_values: true,
    prepare: |seen| seen.varies().then(|| Box::new(attacker(seen.actions)) as _),
};

fn attacker(actions: &ActionSeries) -> BoostedTrees {
    let Runs { elapsed, remaining, length, action_before, action_after } = features::runs(actions);
    let (levels, changes) = (Moving::actions(actions), Moving::jumps(actions, 1));
    let jumps = Moving::jumps(actions, u8::MAX);
    let [half_hour, weekend] = features::clock(actions);

    let mut context = vec![elapsed, remaining, length, action_before, action_after];
    context.extend([-2, -1, 1, 2].map(|offset| features::neighbour(actions, offset)));
    let spans = [(2, 2), (5, 5), (15, 15), (45, 45), (4, 0), (0, 4), (15, 0), (0, 15)];
    context.extend(spans.map(|(before, after)| levels.mean(before, after, MEAN_BINS)));
    context.extend([5, 20].map(|reach| changes.mean(reach, reach, MEAN_BINS / 2)));
    context.push(jumps.mean(5, 5, MEAN_BINS / 2));
    context.extend(features::waits(actions, 1));
    // Shifted half hours let a tree cut the day at any ten minutes.
    context.extend([600, 1200].map(|shift| features::half_hours(actions, shift)));
    BoostedTrees::new(vec![actions.symbol.clone(), half_hour, weekend], context)
}
