//! `schedule`: a programme that depends on the clock and on settings, and on nothing else.

use super::{Chosen, Memory, Planning, Policy};
use crate::LocalTime;
use crate::learn::programme::Programme;
use crate::learn::{Planner, Setup};

pub(super) const POLICY: Policy = Policy {
    trade_offs: &["thrift"],
    planning: Planning::Always,
    ..Policy::new(|turn, _, _| {
        (choose(turn.setup, turn.required_planner(), turn.outlook.clock()), Memory::None)
    })
};

/// Its arguments are the guarantee: none of them holds anything that a sensor said.
pub(super) fn choose(setup: &Setup, planner: &dyn Planner, clock: LocalTime) -> Chosen {
    let plan = || {
        Programme::new(
            planner,
            setup.parameters.times.map(|times| times.day(planner)),
            setup.parameters.thrift,
        )
    };
    Chosen { action: setup.programme.get_or_init(plan).action(clock), reason: "programme" }
}
