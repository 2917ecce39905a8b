//! What each choice is expected to be worth.

use serde::{Deserialize, Serialize};

use crate::Shape;
use crate::learn::table::Table;
use crate::learn::{Choice, Turn};

/// A mean rests on at most this many rewards, so that it follows a person who changes.
const MEMORY: u8 = 100;

/// A seldom tried choice leans on its state's other actions, with the weight of this many rewards.
const PRIOR: f64 = 1.0;

/// The worth of an action that may not be sent, which is far below any reward.
const FORBIDDEN: f64 = -1000.0;

/// About the number of steps that the usual drift rests on.
const DRIFT_MEMORY: f32 = 120.0;

#[derive(Serialize, Deserialize)]
pub(super) struct Rewards {
    /// The mean reward of every choice, and how many it rests on.
    means: Table<(f32, u8)>,
    /// How far the world usually lies from the action, as a room lies below its set-point.
    drift: f32,
}

impl Rewards {
    pub fn new(shape: &Shape) -> Self {
        Self { means: Table::new(shape.states.len(), shape.actions.len()), drift: 0.0 }
    }

    pub fn fits(&self, shape: &Shape) -> bool {
        self.means.fits(shape.states.len(), shape.actions.len())
    }

    pub fn add(&mut self, choice: Choice, reward: f64, drift: Option<f64>) {
        self.drift += drift.map_or(0.0, |drift| (drift as f32 - self.drift) / DRIFT_MEMORY);
        let (mean, count) = &mut self.means[choice];
        *count = count.saturating_add(1).min(MEMORY);
        *mean += (reward as f32 - *mean) / f32::from(*count);
    }

    /// By the application's model where it has one, and else by the rewards so far.
    pub fn worth(&self, turn: &Turn) -> Table<f64> {
        let total = |&(mean, count): &(f32, u8)| (f64::from(mean) * f64::from(count), f64::from(count));
        let mut worth = Table::new(self.means.states().into(), self.means.actions().into());
        for state in 0..self.means.states() {
            let (sum, count) =
                self.means.row(state).iter().map(total).fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
            let usual = sum / f64::max(count, 1.0);
            for action in 0..self.means.actions() {
                let choice = Choice { state, action };
                let (sum, count) = total(&self.means[choice]);
                let expected = turn
                    .outlook
                    .worth(choice, self.drift.into())
                    .unwrap_or((sum + PRIOR * usual) / (count + PRIOR));
                worth[choice] = if turn.setup.allowed.contains(&action) { expected } else { FORBIDDEN };
            }
        }
        worth
    }
}
