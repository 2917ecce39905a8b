//! `shield`: a stand-in for the states to hide, and a daily plan within a budget of entropy.

use super::{Chosen, Memory, Needs, Parameter, Policy, Promise, QTable, Turn};
use crate::learn::daily::{self, Terms};

impl Parameter {
    /// The most entropy in the plan.
    pub const BUDGET_BITS: Self =
        Self::new("budget_bits", "budget", 8.0, "the most bits that one action may tell");
}

pub(super) const POLICY: Policy = Policy {
    trade_offs: &[Parameter::BUDGET_BITS],
    needs: Needs::BuiltIn,
    has_memory: true,
    ..Policy::new(
        Promise::LimitedPerAction,
        "Puts a stand-in in place of the states to hide, and limits how far states differ.",
        choose,
    )
};

fn choose(turn: &Turn, q: &QTable, memory: Memory) -> (Chosen, Memory) {
    let terms =
        Terms::ByState { budget_bits: turn.parameters().budget_bits, hidden: turn.parameters().stand_in };
    let (chosen, daily) = daily::choose(terms, turn, q, memory.into_daily());
    (chosen, Memory::Daily(daily))
}
