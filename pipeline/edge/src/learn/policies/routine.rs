//! `routine`: `schedule`, with times that are learnt under differential privacy. In the classroom, a plan by the hour.

use super::{Chosen, Memory, Needs, Parameter, Policy, Promise, QTable, Turn, schedule};
use crate::learn::daily::{self, Terms};
use crate::learn::routine::Routine;

impl Parameter {
    /// The privacy of each week.
    pub const EPSILON: Self = Self {
        needs_planner: true,
        ..Self::new(
            "epsilon",
            "ε",
            10.0,
            "how much each week may tell: less is more private, and learns more slowly",
        )
    };
}

pub(super) const POLICY: Policy = Policy {
    trade_offs: &[Parameter::EPSILON, Parameter::THRIFT],
    needs: Needs::BuiltIn,
    has_memory: true,
    ..Policy::new(Promise::EachWeek, "Follows a programme whose times it learns slowly.", choose)
};

fn choose(turn: &Turn, q: &QTable, memory: Memory) -> (Chosen, Memory) {
    let Some(planner) = turn.planner else {
        let (chosen, daily) = daily::choose(Terms::ByHour, turn, q, memory.into_daily());
        return (chosen, Memory::Daily(daily));
    };
    let mut routine = match memory {
        Memory::Routine(routine) => routine,
        Memory::Habit(habit) => Box::new(Routine::new(turn, habit.times(turn.shape, planner))),
        _ => Box::new(Routine::new(turn, None)),
    };
    routine.step(turn);
    let learnt = routine.action(turn, planner).map(|action| Chosen { action, reason: "habit" });
    (learnt.unwrap_or_else(|| schedule::choose(turn)), Memory::Routine(routine))
}
