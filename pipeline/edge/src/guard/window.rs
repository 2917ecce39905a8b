//! Pauses the thermostat for an open window. The contact is debounced, and the pause ends after a limit even if the
//! window is never heard to shut.

use serde::{Deserialize, Serialize};

use super::Rules;

/// A window that is shut again sooner pauses nothing: someone may only be leaning out.
const LEANING_OUT: i64 = 30_000;

/// All of one valve's windows, taken as one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Window {
    #[default]
    Shut,
    /// The pause lasts from `since` to `until`.
    Open { since: i64, until: i64 },
    /// It is still open after the limit, which raises an alert.
    Overdue,
    /// It is still open, and someone has asked for the heat all the same.
    Dismissed,
}

impl Window {
    pub fn after(self, rules: &Rules, by_contact: bool, by_valve: bool, now: i64) -> Self {
        let from = |since| Self::Open { since, until: since + rules.airing };
        match self {
            _ if !by_contact && !by_valve => Self::Shut,
            // A valve that detects an open window by itself needs no debouncing.
            Self::Shut if by_valve => from(now),
            Self::Shut => from(now + LEANING_OUT),
            Self::Open { since, .. } if since > now && by_valve => from(now),
            // The clock was set back.
            Self::Open { since, .. } if since > now + LEANING_OUT => from(now),
            Self::Open { until, .. } if now >= until => Self::Overdue,
            other => other,
        }
    }

    pub fn dismiss(&mut self) {
        if *self != Self::Shut {
            *self = Self::Dismissed;
        }
    }

    /// Whether it is open, and no longer pauses anything.
    pub fn is_over(self) -> bool {
        matches!(self, Self::Overdue | Self::Dismissed)
    }

    /// The end of the pause, if it is on. A manual change made after the window was opened overrides the pause.
    pub fn pause(self, held_since: Option<i64>, now: i64) -> Option<i64> {
        match self {
            Self::Open { since, until } if since <= now && held_since < Some(since - LEANING_OUT) => {
                Some(until)
            }
            _ => None,
        }
    }
}
