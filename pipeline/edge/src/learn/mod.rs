//! How an action is chosen. Here states and actions are only indices, and comfort is only a reward.

mod config;
mod daily;
mod information;
mod memory;
mod parabola;
mod policies;
mod programme;
mod q;
mod routine;
mod table;
mod tally;
mod turn;
mod typed;

use serde::{Deserialize, Serialize};

pub(crate) use self::config::Parameters;
pub use self::config::PolicyConfig;
use self::information::Information;
use self::memory::Memory;
use self::parabola::Parabola;
pub use self::policies::{Parameter, PolicyName, Promise, local_epsilon};
pub(crate) use self::programme::{Planner, Programme, Times};
pub use self::q::LearnerConfig;
pub(crate) use self::q::PAPERS_ALPHA;
use self::q::QTable;
pub use self::routine::Learnt;
use self::turn::Chosen;
pub(crate) use self::turn::{Choice, Outlook, Setup, Turn};
pub use self::typed::TypedProgramme;
use crate::Shape;

pub(crate) struct Outcome {
    pub choice: Choice,
    pub reason: &'static str,
    pub mi_bits: Option<f64>,
    pub lambda_bits: Option<f64>,
}

/// One user's learner: Algorithm 1 of the adaPARL paper (Taherisadr, Stavroulakis and Elmalaki, 2023),
/// with counts and running sums in place of its histories.
#[derive(Serialize, Deserialize)]
pub(crate) struct Learner {
    q: QTable,
    information: Information,
    /// Fitted to the series of mutual information.
    growth: Parabola,
    pending: Option<Pending>,
    memory: Memory,
}

/// A choice whose reward comes with the next observation.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Pending {
    choice: Choice,
    /// The mutual information after the choice, if that had reached λ.
    leak_bits: Option<f64>,
}

impl Learner {
    pub fn new(shape: &Shape) -> Self {
        let (states, actions) = (shape.states.len(), shape.actions.len());
        let (q, information) = (QTable::new(states, actions), Information::new(states, actions));
        Self { q, information, growth: Parabola::default(), pending: None, memory: Memory::None }
    }

    /// Whether a restored learner's tables are whole.
    pub fn fits(&self, shape: &Shape) -> bool {
        let (states, actions) = (shape.states.len(), shape.actions.len());
        let inside =
            |choice: Choice| usize::from(choice.state) < states && usize::from(choice.action) < actions;
        self.q.fits(states, actions)
            && self.information.fits(states, actions)
            && self.pending().is_none_or(inside)
            && self.memory.fits(shape)
    }

    pub fn pending(&self) -> Option<Choice> {
        self.pending.map(|pending| pending.choice)
    }

    /// The week that `routine` has open.
    pub fn open_week(&self) -> Option<i64> {
        if let Memory::Routine(routine) = &self.memory { Some(routine.week()) } else { None }
    }

    /// The mutual information after the last choice in a known state, if there was one.
    pub fn mi_bits(&self) -> Option<f64> {
        (self.information.total() > 0).then(|| self.information.bits())
    }

    /// Settles the pending choice, then makes the next. Q and the mutual information carry on under every policy.
    ///
    /// `sent` is the action that this step had when it was first decided, perhaps under another key.
    pub fn step(&mut self, turn: &Turn, sent: Option<u8>) -> Outcome {
        let parameters = turn.parameters();
        if let (Some(Pending { choice, leak_bits }), Some((_, reward))) = (self.pending, turn.settled) {
            let zeta = parameters.zeta;
            let shaped = leak_bits.map_or(reward, |bits| (1.0 - zeta) * reward - zeta * bits);
            self.q.update(choice, shaped, turn);
        }
        let policy = parameters.name.policy();
        // A policy with no memory leaves another's as it is, for when it is taken back.
        let memory = if policy.has_memory { std::mem::take(&mut self.memory) } else { Memory::None };
        let (Chosen { action, reason }, memory) = (policy.choose)(turn, &self.q, memory);
        if policy.has_memory {
            self.memory = memory;
        }
        let choice = Choice { state: turn.state, action: sent.unwrap_or(turn.setup.limit(action)) };
        if !turn.is_known {
            self.pending = None;
            return Outcome { choice, reason, mi_bits: self.mi_bits(), lambda_bits: None };
        }
        let mi_bits = self.count(choice, turn.config);
        let lambda_bits = policy.lambda_bits.map(|lambda| lambda(parameters, &self.growth));
        let leak_bits = lambda_bits.filter(|&lambda| mi_bits >= lambda).map(|_| mi_bits);
        self.pending = Some(Pending { choice, leak_bits });
        Outcome { choice, reason, mi_bits: Some(mi_bits), lambda_bits }
    }

    /// Adds a choice to the running mutual information, and that to its fitted curve.
    fn count(&mut self, choice: Choice, config: &LearnerConfig) -> f64 {
        if config.memory_steps > 0 && self.information.total() >= config.memory_steps {
            self.information.halve();
            self.growth.halve();
        }
        let bits = self.information.add(choice);
        self.growth.add(bits);
        bits
    }
}

#[cfg(test)]
mod literal;
#[cfg(test)]
mod rig;
