//! Tabular Q-learning with a decaying ε-greedy choice.

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::table::Table;
use super::{Choice, Chosen, Turn};
use crate::{BadSetting, within};

/// The paper's learning rate.
pub(crate) const PAPERS_ALPHA: f64 = 0.01;

/// The config's `[learner]`. The defaults are the paper's, but for `memory_steps`: the paper never forgets.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LearnerConfig {
    /// The learning rate. `None` is the application's default.
    pub alpha: Option<f64>,
    /// The discount.
    pub gamma: f64,
    /// The share of random choices at the start.
    pub epsilon_max: f64,
    /// The share of random choices in the end.
    pub epsilon_min: f64,
    /// How fast that share falls, per update.
    pub epsilon_decay: f64,
    /// When the mutual information counts this many steps, their weight is halved, so that λ still
    /// follows a change of behaviour after years. 0 never forgets.
    pub memory_steps: u32,
}

impl Default for LearnerConfig {
    fn default() -> Self {
        Self {
            alpha: None,
            gamma: 0.001,
            epsilon_max: 0.9,
            epsilon_min: 0.1,
            epsilon_decay: 0.01,
            memory_steps: 14_400,
        }
    }
}

impl LearnerConfig {
    pub(crate) fn check(self) -> Result<Self, BadSetting> {
        within("learner.alpha", self.alpha.unwrap_or_default(), 0.0..=1.0)?;
        within("learner.gamma", self.gamma, 0.0..=1.0)?;
        within("learner.epsilon_max", self.epsilon_max, 0.0..=1.0)?;
        within("learner.epsilon_min", self.epsilon_min, 0.0..=self.epsilon_max)?;
        within("learner.epsilon_decay", self.epsilon_decay, 0.0..=1.0)?;
        if self.memory_steps > 0 {
            within("learner.memory_steps", self.memory_steps, 100..=100_000_000)?;
        }
        Ok(self)
    }

    fn epsilon(&self, updates: u32) -> f64 {
        let left = libm::exp(-self.epsilon_decay * f64::from(updates));
        self.epsilon_min + (self.epsilon_max - self.epsilon_min) * left
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct QTable {
    pub values: Table<f32>,
    updates: u32,
}

impl QTable {
    pub fn new(states: usize, actions: usize) -> Self {
        Self { values: Table::new(states, actions), updates: 0 }
    }

    pub fn fits(&self, states: usize, actions: usize) -> bool {
        self.values.fits(states, actions) && self.values.cells.iter().all(|value| value.is_finite())
    }

    /// Settles the last choice, which led to the turn's state.
    pub fn update(&mut self, choice: Choice, reward: f64, turn: &Turn) {
        let target = reward + turn.config.gamma * f64::from(self.best(turn));
        let value = f64::from(self.values[choice]);
        self.values[choice] =
            (value + turn.config.alpha.unwrap_or(turn.shape.default_alpha) * (target - value)) as f32;
        self.updates = self.updates.saturating_add(1);
    }

    pub fn choose(&self, turn: &Turn, random: &mut impl Rng) -> Chosen {
        if let Some(explored) = self.explore(turn, random) {
            return explored;
        }
        let best = self.best(turn);
        let tied = || turn.setup.allowed.clone().zip(self.allowed(turn)).filter(|&(_, &value)| value == best);
        let pick = random.random_range(0..tied().count() as u32);
        Chosen { action: tied().nth(pick as usize).map_or(0, |(action, _)| action), reason: "learnt" }
    }

    /// With probability ε, any allowed action. The state has no say in it.
    pub fn explore(&self, turn: &Turn, random: &mut impl Rng) -> Option<Chosen> {
        let explores = random.random::<f64>() < turn.config.epsilon(self.updates);
        explores.then(|| Chosen { action: turn.any_action(random), reason: "explored" })
    }

    /// The values of the allowed actions in the turn's state.
    fn allowed(&self, turn: &Turn) -> &[f32] {
        &self.values.row(turn.state)
            [usize::from(*turn.setup.allowed.start())..=usize::from(*turn.setup.allowed.end())]
    }

    fn best(&self, turn: &Turn) -> f32 {
        self.allowed(turn).iter().copied().fold(f32::MIN, f32::max)
    }
}
