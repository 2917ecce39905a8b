//! Tracks from the latest decisions whether the resident is away or up, for a home with a set-back or a boost.

use serde::{Deserialize, Serialize};

use super::Rules;
use crate::apps::thermostat::State;
use crate::clock::DAY;

/// A home whose sensors have failed looks empty for ever, so a set-back ends. A longer absence is a holiday.
pub(super) const LONGEST_SET_BACK: i64 = DAY;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Presence {
    #[default]
    AsleepOrUnknown,
    Up,
    AwaySince(i64),
    /// The decisions say "away", and someone has shown that to be wrong.
    Contradicted,
}

impl Presence {
    /// The presence after a decision for `state`, whose step was due at `due`.
    pub fn after(self, state: Option<State>, due: i64) -> Self {
        match (state, self) {
            (Some(State::Away) | None, Self::Contradicted) | (Some(State::Away), Self::AwaySince(_)) => self,
            (Some(State::Away), _) => Self::AwaySince(due),
            (Some(State::Working | State::Relaxed), _) => Self::Up,
            (Some(State::Sleeping) | None, _) => Self::AsleepOrUnknown,
        }
    }

    /// Ends an absence, because someone has voted, turned the dial or pressed Resume.
    pub fn contradict(&mut self) {
        if let Self::AwaySince(_) = self {
            *self = Self::Contradicted;
        }
    }

    /// The end of the set-back, if it is on.
    pub fn set_back(self, rules: &Rules, now: i64) -> Option<i64> {
        let Self::AwaySince(left) = self else { return None };
        let start = left + rules.setback_after;
        let until = start + LONGEST_SET_BACK;
        (rules.setback.is_some() && (start..until).contains(&now)).then_some(until)
    }
}
