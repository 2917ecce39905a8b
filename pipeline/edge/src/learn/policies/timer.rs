//! `timer`, a yardstick: one action from waking until bed, and another for the night.

use super::{Chosen, Memory, Needs, Policy, Promise, QTable, Turn};
use crate::learn::programme::kind_of_day;

pub(super) const POLICY: Policy = Policy {
    needs: Needs::Planner,
    ..Policy::new(Promise::ReadsNoSensor, "A yardstick: one set-point by day and one by night.", choose)
};

fn choose(turn: &Turn, _: &QTable, _: Memory) -> (Chosen, Memory) {
    let (planner, clock) = (turn.required_planner(), turn.outlook.clock());
    let in_bed = turn.parameters().times[kind_of_day(clock)].is_in_bed(clock.hour());
    let action = turn.shape.nearest_action(planner.awake_and_asleep()[usize::from(in_bed)]);
    (Chosen { action, reason: "programme" }, Memory::None)
}
