//! An eavesdropper who takes a day whose actions are unlike the usual day's for a day away.

use super::Attack;
use super::summaries::{DAY_DISTANCE, Untrained};

pub(super) const ATTACK: Attack = Attack {
    name: "odd_days",
    description: "Takes an unusual day for a day away",
    remedy: Some("A holiday setting shows the holiday."),
    is_trained: false,
    reads_values: true,
    prepare: |seen| {
        seen.varies().then(|| Box::new(Untrained { summaries: seen.summaries(), place: DAY_DISTANCE }) as _)
    },
};
