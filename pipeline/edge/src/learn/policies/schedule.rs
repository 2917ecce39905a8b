//! `schedule`: a programme that depends on the clock and on settings, and on nothing else.

use super::{Chosen, Memory, Needs, Parameter, Policy, Promise, Turn};
use crate::learn::typed::Typed;

impl Parameter {
    /// The price of energy in a plan.
    pub const THRIFT: Self = Self {
        needs_planner: true,
        ..Self::new("thrift", "thrift", 1.0, "how much comfort a plan gives up for energy")
    };
}

pub(super) const POLICY: Policy = Policy {
    trade_offs: &[Parameter::THRIFT],
    needs: Needs::Programme,
    has_memory: true,
    ..Policy::new(
        Promise::ReadsNoSensor,
        "Follows a programme from the person's settings. No sensor reaches it.",
        |turn, _, memory| match &turn.parameters().typed {
            // Another policy's memory is left as it is, for when that is taken back.
            None => (choose(turn), memory),
            Some(Typed::ByTime(programme)) => (programmed(programme.at(turn.outlook.clock())), memory),
            Some(Typed::ByStage(actions)) => by_stage(actions, turn.step, &memory),
        },
    )
};

pub(super) fn choose(turn: &Turn) -> Chosen {
    let programme = turn.setup.programme(turn.shape, turn.required_planner());
    programmed(programme.at(turn.outlook.clock()))
}

fn programmed(action: u8) -> Chosen {
    Chosen { action, reason: "programme" }
}

/// A lecture is a run of steps with no gap, so its start needs no reading.
fn by_stage(actions: &[u8], step: i64, memory: &Memory) -> (Chosen, Memory) {
    let first = match *memory {
        Memory::Lecture { first, last } if last == step - 1 => first,
        _ => step,
    };
    (programmed(actions[(step - first) as usize % actions.len()]), Memory::Lecture { first, last: step })
}
