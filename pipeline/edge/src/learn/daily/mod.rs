//! Plans that are revised at most once a day: those of `constant` and `shield`, and of `routine` in an
//! application that cannot plan ahead.

mod hourly;
mod plan;
mod shield;
mod stand_in;
mod worth;

use serde::{Deserialize, Serialize};

use self::hourly::Hourly;
use self::shield::Shield;
use self::worth::Rewards;
use super::config::StateSet;
use super::{Choice, Chosen, QTable, Turn};
use crate::Shape;
use crate::key::Purpose;

/// How much of a habit's weight is left after a day.
const DAILY_FADE: f32 = 0.95;

/// What a plan looks its action up by.
#[derive(Clone, Copy)]
pub(super) enum Terms {
    ByHour,
    ByState { budget_bits: f64, hidden: StateSet },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Daily {
    rewards: Rewards,
    /// The local day that the plan was made for.
    day: Option<i64>,
    kind: Kind,
}

#[derive(Serialize, Deserialize)]
enum Kind {
    Routine(Hourly),
    Shield(Shield),
}

/// Decides by a plan on `terms`, going on from `old` as far as that still serves.
pub(super) fn choose(terms: Terms, turn: &Turn, q: &QTable, old: Option<Box<Daily>>) -> (Chosen, Box<Daily>) {
    let mut daily = Daily::on(terms, old, turn.shape);
    if let Some((choice, reward)) = turn.settled {
        daily.rewards.add(choice, reward, turn.outlook.drift(choice));
    }
    let planned = daily.choose(turn);
    let has_model = turn.outlook.worth(Choice { state: 0, action: 0 }, 0.0).is_some();
    let explored = if has_model { None } else { q.explore(turn, &mut turn.stream(Purpose::Choice)) };
    (explored.unwrap_or(planned), daily)
}

impl Daily {
    fn on(terms: Terms, old: Option<Box<Self>>, shape: &Shape) -> Box<Self> {
        let fresh = || match terms {
            Terms::ByHour => Kind::Routine(Hourly::new(shape)),
            Terms::ByState { .. } => Kind::Shield(Shield::new(shape)),
        };
        let mut daily =
            old.unwrap_or_else(|| Box::new(Self { rewards: Rewards::new(shape), day: None, kind: fresh() }));
        if matches!(daily.kind, Kind::Routine(_)) != matches!(terms, Terms::ByHour) {
            (daily.kind, daily.day) = (fresh(), None);
        }
        // Someone who asks for more privacy does not wait until midnight.
        if let (Kind::Shield(shield), Terms::ByState { budget_bits, hidden }) = (&mut daily.kind, terms)
            && shield.set_terms(budget_bits, hidden, shape)
        {
            daily.day = None;
        }
        daily
    }

    pub fn fits(&self, shape: &Shape) -> bool {
        self.rewards.fits(shape)
            && match &self.kind {
                Kind::Routine(hourly) => hourly.fits(shape),
                Kind::Shield(shield) => shield.fits(shape),
            }
    }

    fn choose(&mut self, turn: &Turn) -> Chosen {
        let clock = turn.outlook.clock();
        if self.day != Some(clock.day()) {
            self.day = Some(clock.day());
            let worth = self.rewards.worth(turn);
            match &mut self.kind {
                Kind::Routine(hourly) => hourly.revise(&worth),
                Kind::Shield(shield) => shield.revise(&worth),
            }
        }
        match &mut self.kind {
            Kind::Routine(hourly) => {
                Chosen { action: hourly.choose(turn.is_known.then_some(turn.state), clock), reason: "plan" }
            }
            Kind::Shield(shield) => shield.choose(turn, clock),
        }
    }
}

#[cfg(test)]
mod tests;
