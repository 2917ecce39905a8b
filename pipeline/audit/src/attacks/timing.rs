//! An eavesdropper who cannot read the messages, and sees only when they come and how long they are.

use super::Attack;
use super::boosting::BoostedTrees;
use super::features::{self, Feature};
use crate::series::ActionSeries;

pub(crate) const ATTACK: Attack = Attack {
    name: "timing",
    description: "Sees only timing, gaps and sizes",
    prepare: |actions| Some(Box::new(attacker(actions)?)),
};

fn attacker(actions: &ActionSeries) -> Option<BoostedTrees> {
    let mut seen: Vec<Feature> = [1, 5].into_iter().flat_map(|span| features::waits(actions, span)).collect();
    seen.extend([features::lateness(actions), actions.size.clone()]);
    if !seen.iter().any(features::varies) {
        return None;
    }
    seen.extend(features::clock(actions));
    Some(BoostedTrees::new(seen, Vec::new()))
}
