//! `routine`: `schedule`, with the person's habit in place of two times, once that habit is old enough.

use super::{Chosen, Memory, Parameter, Planning, Policy, Promise, QTable, Turn, schedule};
use crate::learn::daily::{self, Terms};
use crate::learn::habit::Habit;
use crate::learn::programme::Programme;

pub(super) const POLICY: Policy = Policy {
    trade_offs: &[Parameter::THRIFT],
    planning: Planning::IfPossible,
    has_memory: true,
    ..Policy::new(
        Promise::Delay,
        "Follows a programme planned from a habit that it learns weeks late.",
        choose,
    )
};

fn choose(turn: &Turn, q: &QTable, memory: Memory) -> (Chosen, Memory) {
    let Some(planner) = turn.planner else {
        let (chosen, daily) = daily::choose(Terms::ByHour, turn, q, memory.into_daily());
        return (chosen, Memory::Daily(daily));
    };
    let (clock, setup, parameters) = (turn.outlook.clock(), turn.setup, turn.parameters());
    let mut habit = match memory {
        Memory::Habit(habit) => habit,
        // In version 1, `routine` was a daily plan by the hour.
        other => Box::new(match other.into_daily().as_ref().and_then(|daily| daily.hourly_steps()) {
            Some(steps) => Habit::inherit(steps, turn.shape, clock.day()),
            None => Habit::new(turn.shape.states.len(), clock.day()),
        }),
    };
    habit.count(turn.is_known.then_some(turn.state), clock, parameters.delay_days, planner);
    if !habit.is_learnt() {
        return (schedule::choose(setup, planner, clock), Memory::Habit(habit));
    }
    let programme = match habit.plan {
        Some((fingerprint, programme)) if fingerprint == setup.fingerprint => programme,
        _ => {
            let days = [0, 1].map(|kind| habit.day(kind, &parameters.times[kind].day(planner)));
            habit.plan.insert((setup.fingerprint, Programme::new(planner, days, parameters.thrift))).1
        }
    };
    (Chosen { action: programme.action(clock), reason: "habit" }, Memory::Habit(habit))
}
