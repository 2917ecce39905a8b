//! `routine`: `schedule`, with the person's habit in place of two times, once that habit is old enough.

use super::{Chosen, Memory, Needs, Parameter, Policy, Promise, QTable, Turn, schedule};
use crate::learn::daily::{self, Terms};
use crate::learn::habit::Habit;

pub(super) const POLICY: Policy = Policy {
    trade_offs: &[Parameter::THRIFT],
    needs: Needs::BuiltIn,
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
        return (schedule::choose(turn), Memory::Habit(habit));
    }
    if habit.plan.as_ref().is_none_or(|(fingerprint, _)| *fingerprint != setup.fingerprint) {
        let times = [0, 1].map(|kind| habit.times(kind, parameters.times[kind], planner));
        habit.plan = Some((setup.fingerprint, setup.plan(turn.shape, planner, times)));
    }
    let action = habit.plan.as_ref().map_or(0, |(_, programme)| programme.at(clock));
    (Chosen { action, reason: "habit" }, Memory::Habit(habit))
}
