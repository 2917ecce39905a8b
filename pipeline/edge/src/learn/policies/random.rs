//! `random`: randomised response. With probability `p`, a uniform one of the allowed actions is sent in place of Q-learning's.

use rand::RngExt;

use super::{Chosen, Memory, Parameter, Policy, Promise, QTable, Turn, none};
use crate::key::Purpose;

impl Parameter {
    /// The share of actions that are replaced.
    pub const P: Self = Self::new("p", "p", 1.0, "the chance that an action is random");
}

pub(super) const POLICY: Policy = Policy {
    trade_offs: &[Parameter::P],
    ..Policy::new(
        Promise::LimitedPerAction,
        "Learns the best action, and sometimes sends a random one: the higher `policy.p`, the less any action tells.",
        choose,
    )
};

fn choose(turn: &Turn, q: &QTable, memory: Memory) -> (Chosen, Memory) {
    let mut coin = turn.stream(Purpose::Mask);
    if coin.random_bool(turn.parameters().p) {
        return (Chosen { action: turn.any_action(&mut coin), reason: "masked" }, Memory::None);
    }
    none::choose(turn, q, memory)
}

/// The ε of local differential privacy that `random` gives each action: whatever the state and the past,
/// an action's probability lies between p / actions and 1 − p + p / actions. `actions` counts those that
/// are allowed. Infinite for a `p` of 0.
pub fn local_epsilon(p: f64, actions: usize) -> f64 {
    libm::log(1.0 + actions as f64 * (1.0 - p) / p)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::rig::{ACTIONS, Rig};
    use crate::{PolicyConfig, PolicyName};

    #[test]
    fn no_action_is_likelier_in_one_state_than_epsilon_allows() {
        let mut rig = Rig::new(1, &PolicyConfig::named(PolicyName::Random));
        let mut counts = [[0.0; ACTIONS]; 2];
        for step in 0..40_000 {
            counts[step % 2][usize::from(rig.step(3 * (step % 2) as u8).choice.action)] += 1.0;
        }
        let ratios = counts[0].iter().zip(counts[1]).map(|(one, other)| f64::ln(one / other).abs());
        let (measured, bound) = (ratios.fold(0.0, f64::max), local_epsilon(0.5, ACTIONS));
        assert!((bound - f64::ln(8.0)).abs() < 1e-12);
        assert!((bound - 0.5..bound).contains(&measured), "{measured} against {bound}");
    }
}
