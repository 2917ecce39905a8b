//! `follow`, a yardstick: the best action for the present state, with no privacy.

use super::{Chosen, Memory, Planning, Policy, Promise, QTable, Turn};

pub(super) const POLICY: Policy = Policy {
    planning: Planning::Always,
    ..Policy::new(
        Promise::Nothing,
        "A yardstick: the best action for the present state, with no privacy.",
        choose,
    )
};

fn choose(turn: &Turn, _: &QTable, _: Memory) -> (Chosen, Memory) {
    let shares: Vec<f32> =
        (0..turn.shape.states.len() as u8).map(|state| (state == turn.state).into()).collect();
    (Chosen { action: turn.required_planner().steady(&shares), reason: "plan" }, Memory::None)
}
