//! An eavesdropper who cannot read the messages, and sees only when they come and how long they are.

use super::boosting::BoostedTrees;
use super::features::{self, Feature};
use crate::series::Overheard;

pub(super) fn attacker(heard: &Overheard) -> Option<BoostedTrees> {
    let mut seen: Vec<Feature> = [1, 5].into_iter().flat_map(|span| features::waits(heard, span)).collect();
    seen.extend([features::lateness(heard), heard.size.clone()]);
    if !seen.iter().any(features::varies) {
        return None;
    }
    seen.extend(features::clock(heard));
    Some(BoostedTrees::new(seen, Vec::new()))
}
