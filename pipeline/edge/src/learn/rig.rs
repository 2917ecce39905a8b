//! A learner in a toy world, for tests.

use jiff::tz::TimeZone;

use super::*;
use crate::{LocalTime, SecretKey};

pub const STATES: usize = 4;
pub const ACTIONS: usize = 7;
pub const STEPS_A_DAY: usize = 240;

/// Each state likes the actions around twice its index, so neighbours share one.
pub fn reward(choice: Choice) -> f64 {
    if choice.action.abs_diff(choice.state * 2) <= 1 { 1.0 } else { -1.0 }
}

pub struct Rig {
    pub learner: Learner,
    pub key: SecretKey,
    pub world: World,
    setup: Setup,
    shape: Shape,
}

pub struct World {
    pub has_model: bool,
    pub dwell_steps: u32,
    step: i64,
}

impl Outlook for World {
    fn clock(&self) -> LocalTime {
        LocalTime::new(self.step * 360_000, &TimeZone::UTC)
    }

    fn drift(&self, _: Choice) -> Option<f64> {
        None
    }

    fn worth(&self, choice: Choice, _: f64) -> Option<f64> {
        self.has_model.then(|| reward(choice))
    }

    fn dwell_steps(&self) -> u32 {
        self.dwell_steps
    }
}

impl Rig {
    pub fn new(seed: u64, policy: &PolicyConfig) -> Self {
        let shape = Shape {
            app: "toy",
            states: &["a", "b", "c", "d"],
            actions: (0..ACTIONS as u8).map(f64::from).collect(),
            step_length: 360_000,
            action_names: &[],
            default_alpha: PAPERS_ALPHA,
            default_lambda_percent: 80.0,
            default_stand_in: &[],
            assumed_state: 0,
        };
        let (learner, setup) =
            (Learner::new(&shape), Setup::new(policy, (&shape, 0..=ACTIONS as u8 - 1), None).unwrap());
        let world = World { has_model: false, dwell_steps: 1, step: 0 };
        Self { learner, key: SecretKey::from_seed(seed), world, setup, shape }
    }

    pub fn step(&mut self, state: u8) -> Outcome {
        let Self { learner, key, world, setup, shape } = self;
        let config = &LearnerConfig::default();
        let settled = learner.pending().map(|last| (last, reward(last)));
        let turn = Turn {
            user: "u",
            step: world.step,
            time: world.step * 360_000,
            is_in_bed: None,
            state,
            is_known: true,
            settled,
            setup,
            config,
            key,
            shape,
            planner: None,
            outlook: world,
        };
        let outcome = learner.step(&turn, None);
        world.step += 1;
        outcome
    }

    pub fn actions(&mut self, states: &[u8]) -> Vec<u8> {
        states.iter().map(|&state| self.step(state).choice.action).collect()
    }
}
