//! `schedule`: a programme that depends on the clock and on settings, and on nothing else.

use super::{Chosen, Memory, Parameter, Planning, Policy, Promise};
use crate::learn::programme::Programme;
use crate::learn::{Planner, Setup};
use crate::{LocalTime, PolicyName};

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
        |turn, _, _| (choose(turn.setup, turn.required_planner(), turn.outlook.clock()), Memory::None),
    )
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

/// The action at a time, if the policy is `schedule`, and so known ahead.
pub(crate) fn programmed(setup: &Setup, planner: Option<&dyn Planner>, clock: LocalTime) -> Option<u8> {
    planner
        .filter(|_| setup.parameters.name == PolicyName::Schedule)
        .map(|planner| choose(setup, planner, clock).action)
}
