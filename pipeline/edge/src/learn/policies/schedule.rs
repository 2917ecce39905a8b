//! `schedule`: a programme that depends on the clock and on settings, and on nothing else.

use super::{Chosen, Memory, Parameter, Planning, Policy, Promise, Turn};

impl Parameter {
    /// The price of energy in a plan.
    pub const THRIFT: Self = Self {
        needs_planner: true,
        ..Self::new("thrift", "thrift", 1.0, "how much comfort a plan gives up for energy")
    };
}

pub(super) const POLICY: Policy = Policy {
    trade_offs: &[Parameter::THRIFT],
    planning: Planning::Always,
    ..Policy::new(
        Promise::ReadsNoSensor,
        "Follows a programme planned from the person's settings. No sensor reaches it.",
        |turn, _, _| (choose(turn), Memory::None),
    )
};

pub(super) fn choose(turn: &Turn) -> Chosen {
    let programme = turn.setup.programme(turn.shape, turn.required_planner());
    Chosen { action: programme.at(turn.outlook.clock()), reason: "programme" }
}
