//! What each choice is expected to be worth.

use serde::{Deserialize, Serialize};

use crate::Shape;
use crate::learn::table::Table;
use crate::learn::{Choice, Outlook};

/// A mean rests on at most this many rewards, so that it follows a person who changes.
const MEMORY: u8 = 100;

/// A seldom tried choice leans on its state's other actions, with the weight of this many rewards.
const PRIOR: f64 = 1.0;

/// The mean reward of every choice, and how many it rests on.
#[derive(Serialize, Deserialize)]
pub(super) struct Rewards(Table<(f32, u8)>);

impl Rewards {
    pub fn new(shape: &Shape) -> Self {
        Self(Table::new(shape.states.len(), shape.actions.len()))
    }

    pub fn fits(&self, shape: &Shape) -> bool {
        self.0.fits(shape.states.len(), shape.actions.len())
    }

    pub fn add(&mut self, choice: Choice, reward: f64) {
        let (mean, count) = &mut self.0[choice];
        *count = count.saturating_add(1).min(MEMORY);
        *mean += (reward as f32 - *mean) / f32::from(*count);
    }

    /// By the application's model where it has one, and else by the rewards so far.
    pub fn worth(&self, outlook: &dyn Outlook) -> Table<f64> {
        let total = |&(mean, count): &(f32, u8)| (f64::from(mean) * f64::from(count), f64::from(count));
        let mut worth = Table::new(self.0.states().into(), self.0.actions().into());
        for state in 0..self.0.states() {
            let (sum, count) =
                self.0.row(state).iter().map(total).fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
            let usual = sum / f64::max(count, 1.0);
            for action in 0..self.0.actions() {
                let choice = Choice { state, action };
                let (sum, count) = total(&self.0[choice]);
                worth[choice] = outlook.worth(choice).unwrap_or((sum + PRIOR * usual) / (count + PRIOR));
            }
        }
        worth
    }
}
