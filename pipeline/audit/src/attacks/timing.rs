//! An eavesdropper who cannot read the messages, and sees only when they come and how long they are.

use super::Attack;
use super::boosting::BoostedTrees;
use super::features::{self, Feature};
use crate::series::ActionSeries;

pub(super) const ATTACK: Attack = Attack {
    name: "timing",
    description: "Sees only timing, gaps and sizes",
    remedy: Some(
        "When messages are sent, or their size, tells the most here. Send one of equal size at every step.",
    ),
    is_trained: true,
    reads_values: false,
    prepare: |seen| Some(Box::new(attacker(seen.actions)?)),
};

fn attacker(actions: &ActionSeries) -> Option<BoostedTrees> {
    let mut seen: Vec<Feature> =
        [1, 5, 15].into_iter().flat_map(|span| features::waits(actions, span)).collect();
    seen.extend([features::lateness(actions), actions.size.clone()]);
    if !seen.iter().any(features::varies) {
        return None;
    }
    seen.extend(features::clock(actions));
    Some(BoostedTrees::new(seen, Vec::new()))
}
