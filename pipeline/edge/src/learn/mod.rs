//! How an action is chosen. Here states and actions are only indices, and comfort is only a reward.

mod information;
mod parabola;
mod planned;
mod policy;
mod q;
mod table;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use self::information::Information;
use self::parabola::Parabola;
use self::planned::Planner;
pub(crate) use self::policy::Policy;
pub use self::policy::{PolicyConfig, PolicyName};
pub use self::q::LearnerConfig;
use self::q::QTable;
use crate::key::Purpose;
use crate::{LocalTime, SecretKey, Shape};

/// A state, and the action that was sent in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Choice {
    pub state: u8,
    pub action: u8,
}

/// All that one decision may depend on, besides the learner itself.
pub(crate) struct Turn<'a> {
    pub user: &'a str,
    pub step: i64,
    pub state: u8,
    pub policy: Policy,
    pub config: &'a LearnerConfig,
    pub key: &'a SecretKey,
    pub shape: &'a Shape,
    /// What only a planned policy asks for.
    pub outlook: &'a dyn Outlook,
}

/// What a plan needs to know of the world.
pub(crate) trait Outlook {
    fn clock(&self) -> LocalTime;

    /// What a choice is expected to be worth, where the application has a model. With none, a plan
    /// rests on the rewards that exploration finds.
    fn worth(&self, choice: Choice, drift: f64) -> Option<f64>;

    /// How far the world has come to lie from what the last choice asked, where that is measured.
    fn drift(&self, last: Choice) -> Option<f64>;

    /// The fewest steps that `shield` keeps an action.
    fn dwell_steps(&self) -> u32;
}

impl Turn<'_> {
    fn stream(&self, purpose: Purpose) -> impl rand::Rng + use<> {
        self.key.stream(self.user, self.step, purpose)
    }
}

pub(crate) struct Outcome {
    pub choice: Choice,
    pub mi_bits: f64,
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
    /// Only while the policy is a planned one.
    planner: Option<Box<Planner>>,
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
        Self { q, information, growth: Parabola::default(), pending: None, planner: None }
    }

    /// Whether a restored learner's tables are whole.
    pub fn fits(&self, shape: &Shape) -> bool {
        let (states, actions) = (shape.states.len(), shape.actions.len());
        let inside =
            |choice: Choice| usize::from(choice.state) < states && usize::from(choice.action) < actions;
        self.q.fits(states, actions)
            && self.information.fits(states, actions)
            && self.pending().is_none_or(inside)
            && self.planner.as_ref().is_none_or(|planner| planner.fits(shape))
    }

    pub fn pending(&self) -> Option<Choice> {
        self.pending.map(|pending| pending.choice)
    }

    /// The mutual information after the last choice, if there was one.
    pub fn mi_bits(&self) -> Option<f64> {
        self.pending.map(|_| self.information.bits())
    }

    /// Settles the pending choice with `reward`, then makes the next.
    pub fn step(&mut self, turn: &Turn, reward: Option<f64>) -> Outcome {
        if let (Some(Pending { choice, leak_bits }), Some(reward)) = (self.pending, reward) {
            let zeta = turn.policy.zeta;
            let shaped = leak_bits.map_or(reward, |bits| (1.0 - zeta) * reward - zeta * bits);
            self.q.update(choice, shaped, turn.state, turn.config);
            self.planner
                .iter_mut()
                .for_each(|planner| planner.learn(choice, reward, turn.outlook.drift(choice)));
        }
        let choice = Choice { state: turn.state, action: self.choose(turn) };
        let mi_bits = self.count(choice, turn.config);
        let lambda_bits = match turn.policy.name {
            PolicyName::Adaparl => Some(self.growth.maximum() * turn.policy.lambda_percent / 100.0),
            PolicyName::Fixed => Some(0.0),
            _ => None,
        };
        let leak_bits = lambda_bits.filter(|&lambda| mi_bits >= lambda).map(|_| mi_bits);
        self.pending = Some(Pending { choice, leak_bits });
        Outcome { choice, mi_bits, lambda_bits }
    }

    fn choose(&mut self, turn: &Turn) -> u8 {
        let choice = || turn.stream(Purpose::Choice);
        self.planner = Planner::for_policy(self.planner.take(), turn);
        if let Some(planner) = &mut self.planner {
            let planned = planner.choose(turn);
            let has_model = turn.outlook.worth(Choice { state: 0, action: 0 }, 0.0).is_some();
            return if has_model {
                planned
            } else {
                self.q.explore(turn.config, &mut choice()).unwrap_or(planned)
            };
        }
        if turn.policy.name == PolicyName::Random {
            let mut coin = turn.stream(Purpose::Mask);
            if coin.random_bool(turn.policy.p) {
                return self.q.any_action(&mut coin);
            }
        }
        self.q.choose(turn.state, turn.config, &mut choice())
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
