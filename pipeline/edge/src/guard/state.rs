//! The states of the guard's state machine, and the safety invariant that every transition must keep.

use serde::{Deserialize, Serialize};

use super::plan::LONGEST_HOLIDAY;
use super::presence::LONGEST_SET_BACK;
use super::rules::LONGEST_AIRING;

/// What decides the thermostat's set-point. The guard is in the first of these states whose condition holds.
///
/// Each state in which the guard itself lowers the heat carries the time at which it ends.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "`until` is when the state ends by itself")]
pub enum GuardState {
    /// Shadow mode: set-points are only proposed, and nothing is written.
    Shadow,
    /// Nothing is written, since a set-point might do harm. An alert says why.
    Standby,
    /// The thermostat is switched off, and is left so.
    Off,
    /// Someone chose a preset such as Away, so nothing is written.
    Preset,
    /// Heating or cooling is paused for an open window.
    Airing { until: i64 },
    /// A set-point that someone chose by hand is kept.
    Held { until: Option<i64> },
    /// The home is kept at a holiday's lowest temperature.
    Holiday { until: i64 },
    /// The Awake temperature, ahead of the return from a holiday.
    Returning { until: i64 },
    /// The fallback set-point, since the thermometer or the cloud is silent.
    Fallback,
    /// The cloud's controls are followed, with a set-back for an empty home.
    SetBack { until: i64 },
    /// The cloud's controls are followed.
    #[default]
    Active,
}

impl GuardState {
    /// Its name in the status.
    pub fn name(self) -> &'static str {
        match self {
            Self::Shadow => "shadow",
            Self::Standby => "standby",
            Self::Off => "off",
            Self::Preset | Self::Airing { .. } => "paused",
            Self::Held { .. } => "held",
            Self::Holiday { .. } | Self::Returning { .. } => "holiday",
            Self::Fallback => "fallback",
            Self::SetBack { .. } | Self::Active => "active",
        }
    }

    /// When it ends by itself.
    pub fn until(self) -> Option<i64> {
        match self {
            Self::Airing { until }
            | Self::Holiday { until }
            | Self::Returning { until }
            | Self::SetBack { until } => Some(until),
            Self::Held { until } => until,
            Self::Shadow | Self::Standby | Self::Off | Self::Preset | Self::Fallback | Self::Active => None,
        }
    }

    /// Whether the guard itself lowers the heat in it.
    pub fn lowers(self) -> bool {
        matches!(self, Self::Airing { .. } | Self::Holiday { .. } | Self::SetBack { .. })
    }

    /// Whether a guard that stops for good first puts the heat back. A holiday is the household's own wish, and stays.
    pub fn is_undone_by_a_stop(self) -> bool {
        matches!(self, Self::Airing { .. } | Self::SetBack { .. })
    }

    /// Whether the transition keeps the safety rule: a state that lowers the heat ends within its limit, and none but
    /// a holiday, whose end the household sets, may put off its own end.
    pub(super) fn may_become(self, next: Self, now: i64) -> bool {
        let ends_within = |until: i64, limit| (1..=limit).contains(&(until - now));
        match (self, next) {
            (Self::Airing { until: before }, Self::Airing { until })
            | (Self::SetBack { until: before }, Self::SetBack { until })
                if until > before =>
            {
                false
            }
            (_, Self::Airing { until }) => ends_within(until, LONGEST_AIRING),
            (_, Self::SetBack { until }) => ends_within(until, LONGEST_SET_BACK),
            (_, Self::Holiday { until }) => ends_within(until, LONGEST_HOLIDAY),
            _ => true,
        }
    }

    /// Whether someone is waiting for the transition, so that its write does not wait for the dwell.
    pub(super) fn hurries_to(self, next: Self) -> bool {
        let is_prompt =
            |state| matches!(state, Self::Airing { .. } | Self::Holiday { .. } | Self::Returning { .. });
        let has_changed = std::mem::discriminant(&self) != std::mem::discriminant(&next);
        has_changed && (self.lowers() || self == Self::Preset || is_prompt(self) || is_prompt(next))
    }
}

#[cfg(test)]
mod tests {
    use super::GuardState::{Active, Airing, SetBack};
    use crate::DAY;

    #[test]
    fn a_pause_that_is_over_endless_or_prolonged_is_refused() {
        assert!(
            Active.may_become(Airing { until: 10 }, 0)
                && Airing { until: 10 }.may_become(Airing { until: 10 }, 9)
        );
        assert!(!Airing { until: 10 }.may_become(Airing { until: 10 }, 10));
        assert!(!Airing { until: 10 }.may_become(Airing { until: 11 }, 0));
        assert!(!Active.may_become(SetBack { until: 2 * DAY }, 0));
    }
}
