//! The policies that follow a plan, revised at most once a day: `constant`, `routine` and `shield`.

mod plan;
mod routine;
mod shield;
mod stand_in;
mod worth;

use serde::{Deserialize, Serialize};

use self::routine::Routine;
use self::shield::Shield;
use self::worth::Rewards;
use super::policy::StateSet;
use super::{Choice, PolicyName, Turn};
use crate::Shape;

/// How much of a habit's weight is left after a day.
const DAILY_FADE: f32 = 0.95;

#[derive(Serialize, Deserialize)]
pub(super) struct Planner {
    rewards: Rewards,
    /// The local day that the plan was made for.
    day: Option<i64>,
    kind: Kind,
}

#[derive(Serialize, Deserialize)]
enum Kind {
    Routine(Routine),
    Shield(Shield),
}

impl Planner {
    /// The planner that the turn's policy needs: `old` if it still serves, and none for Q-learning.
    pub fn for_policy(old: Option<Box<Self>>, turn: &Turn) -> Option<Box<Self>> {
        let terms = match turn.policy.name {
            PolicyName::None | PolicyName::Random | PolicyName::Fixed | PolicyName::Adaparl => return None,
            PolicyName::Routine => None,
            PolicyName::Constant => Some((0.0, StateSet::default())),
            PolicyName::Shield => Some((turn.policy.budget_bits, turn.policy.stand_in)),
        };
        let fresh = || match terms {
            None => Kind::Routine(Routine::new(turn.shape)),
            Some(_) => Kind::Shield(Shield::new(turn.shape)),
        };
        let mut planner = old.unwrap_or_else(|| {
            Box::new(Self { rewards: Rewards::new(turn.shape), day: None, kind: fresh() })
        });
        if matches!(planner.kind, Kind::Shield(_)) != terms.is_some() {
            (planner.kind, planner.day) = (fresh(), None);
        }
        // Someone who asks for more privacy does not wait until midnight.
        if let (Kind::Shield(shield), Some((budget_bits, hidden))) = (&mut planner.kind, terms)
            && shield.set_terms(budget_bits, hidden, turn.shape)
        {
            planner.day = None;
        }
        Some(planner)
    }

    pub fn fits(&self, shape: &Shape) -> bool {
        self.rewards.fits(shape)
            && match &self.kind {
                Kind::Routine(routine) => routine.fits(shape),
                Kind::Shield(shield) => shield.fits(shape),
            }
    }

    pub fn learn(&mut self, choice: Choice, reward: f64, drift: Option<f64>) {
        self.rewards.add(choice, reward, drift);
    }

    pub fn choose(&mut self, turn: &Turn) -> u8 {
        let clock = turn.outlook.clock();
        if self.day < Some(clock.day()) {
            self.day = Some(clock.day());
            let worth = self.rewards.worth(turn.outlook);
            match &mut self.kind {
                Kind::Routine(routine) => routine.revise(&worth),
                Kind::Shield(shield) => shield.revise(&worth),
            }
        }
        match &mut self.kind {
            Kind::Routine(routine) => routine.choose(turn.state, clock),
            Kind::Shield(shield) => shield.choose(turn, clock),
        }
    }
}

#[cfg(test)]
mod tests;
