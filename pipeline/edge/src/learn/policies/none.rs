//! `none`: plain Q-learning.

use super::{Chosen, Memory, Policy, Promise, QTable, Turn};
use crate::key::Purpose;

pub(super) const POLICY: Policy =
    Policy::new(Promise::Nothing, "Learns the best action for each state, with no privacy.", choose);

pub(super) fn choose(turn: &Turn, q: &QTable, _: Memory) -> (Chosen, Memory) {
    (q.choose(turn, &mut turn.stream(Purpose::Choice)), Memory::None)
}
