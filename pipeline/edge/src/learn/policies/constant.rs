//! `constant`: one action for all states, which is a daily plan with no entropy.

use super::{Memory, Policy, Promise};
use crate::learn::config::StateSet;
use crate::learn::daily::{self, Terms};

pub(super) const POLICY: Policy = Policy {
    has_memory: true,
    ..Policy::new(
        Promise::SameInEveryState,
        "Sends one action in all states, and revises it at most daily.",
        |turn, q, memory| {
            let terms = Terms::ByState { budget_bits: 0.0, hidden: StateSet::default() };
            let (chosen, daily) = daily::choose(terms, turn, q, memory.into_daily());
            (chosen, Memory::Daily(daily))
        },
    )
};
