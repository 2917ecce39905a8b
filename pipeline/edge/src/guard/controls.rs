//! Keeps the learner's latest action and the cloud's answer to it, which is called a control. Stale, repeated and
//! implausible controls are refused. Set-points are in Celsius.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::Rules;
use crate::apps::thermostat::Season;

/// How far the clock of whoever dates the steps may be from ours.
const CLOCK_SKEW: i64 = 60_000;
/// Every set-point that `[thermostat]` allows. None of them lies here when it is read in the other unit.
const PLAUSIBLE: RangeInclusive<f64> = 4.0..=35.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Controls {
    pub action: Option<Proposal>,
    pub control: Option<Proposal>,
    /// Whether a later control was refused as implausible.
    has_refused: bool,
    /// The season that they are planned for, and when that last changed.
    season: Option<Season>,
    replanned: Option<i64>,
    /// Whether someone is waiting for the next change.
    pub is_awaited: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Proposal {
    pub due: i64,
    pub set_point: f64,
}

impl Controls {
    /// Stores the learner's action. Returns false, and stores nothing, for the last step or one shortly before it.
    pub fn take_action(&mut self, rules: &Rules, due: i64, action: f64) -> bool {
        // A step far in the future must not shut out the real ones after it.
        let is_old = self
            .action
            .is_some_and(|last| (0..=rules.control_life()).contains(&last.due.saturating_sub(due)));
        if !is_old {
            self.action = Some(Proposal { due, set_point: rules.action_unit.to_celsius(action) });
        }
        !is_old
    }

    /// Stores a control. Returns `None` if it is stale, a repeat or implausible, and otherwise whether someone was
    /// waiting for it.
    pub fn take_control(&mut self, rules: &Rules, due: i64, value: f64, now: i64) -> Option<bool> {
        let timely = now - rules.control_life()..=now + CLOCK_SKEW;
        let is_superseded = self.control.is_some_and(|last| timely.contains(&last.due) && due <= last.due);
        if !timely.contains(&due) || is_superseded {
            return None;
        }
        let set_point = rules.action_unit.to_celsius(value);
        // The cloud's limits can make an action in the wrong unit look plausible.
        self.has_refused = !PLAUSIBLE.contains(&set_point) || self.has_implausible_action();
        if self.has_refused {
            return None;
        }
        let last = self.control.replace(Proposal { due, set_point });
        let has_changed = last.is_some_and(|last| last.set_point != set_point);
        let was_awaited = has_changed && self.is_awaited;
        if was_awaited {
            self.is_awaited = false;
        }
        Some(was_awaited)
    }

    /// Moves to the time `now`, in a home that plans for `season`. Returns whether the season has changed.
    pub fn advance(&mut self, season: Season, now: i64) -> bool {
        // If the clock was set back, a control from its future is dropped.
        self.control.take_if(|control| control.due > now + CLOCK_SKEW);
        let has_changed = self.season.replace(season).is_some_and(|before| before != season);
        self.replanned = if has_changed { Some(now) } else { self.replanned.map(|time| time.min(now)) };
        has_changed
    }

    pub fn season(&self) -> Season {
        self.season.unwrap_or_default()
    }

    fn has_implausible_action(&self) -> bool {
        self.action.is_some_and(|action| !PLAUSIBLE.contains(&action.set_point))
    }

    pub fn are_implausible(&self) -> bool {
        self.has_refused || self.has_implausible_action()
    }

    /// Whether the last decision still tells what the person does.
    pub fn has_fresh_action(&self, rules: &Rules, now: i64) -> bool {
        self.action.is_some_and(|action| now - action.due <= rules.control_life())
    }

    /// The control, if it still stands.
    pub fn fresh(&self, rules: &Rules, now: i64) -> Option<Proposal> {
        self.control
            .filter(|control| now - control.due <= rules.control_life() && !self.has_implausible_action())
    }

    /// The latest control, if it is known to have been planned for `season`. A set-point for cooling would overheat a home.
    pub fn planned_for(&self, season: Season) -> Option<f64> {
        let is_after_change =
            |control: &Proposal| self.replanned.is_none_or(|time| control.due > time + CLOCK_SKEW);
        self.control
            .filter(|control| season == self.season() && is_after_change(control))
            .map(|control| control.set_point)
    }
}
