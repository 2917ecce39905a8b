//! `follow`, a yardstick: the best action for the present state, with no privacy.

use super::{Chosen, Memory, Needs, Policy, Promise, QTable, Turn};

pub(super) const POLICY: Policy = Policy {
    needs: Needs::Planner,
    ..Policy::new(
        Promise::Nothing,
        "A yardstick: the best action for the present state, with no privacy.",
        choose,
    )
};

fn choose(turn: &Turn, _: &QTable, _: Memory) -> (Chosen, Memory) {
    let action = turn.shape.nearest_action(turn.required_planner().steady(turn.state));
    (Chosen { action, reason: "plan" }, Memory::None)
}
