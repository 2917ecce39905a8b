//! Turns votes of "too cold" and "too warm" into a floor or a ceiling on the set-point. Set-points are in Celsius.

use serde::{Deserialize, Serialize};

use super::{Rules, SetPoints};
use crate::apps::thermostat::Season;

/// How far one vote moves the set-point, and how far a series of them does.
const STEP: f64 = 1.0;
const LIMIT: f64 = 2.0;

/// A series of votes. "Too cold" makes its target a floor and "too warm" a ceiling, so that a programme can still go
/// further that way.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Votes {
    /// The set-point before the first of them.
    pub origin: f64,
    pub target: SetPoints,
    pub is_floor: bool,
    pub is_ceiling: bool,
    /// When the last one came.
    pub arrived: i64,
}

impl Votes {
    /// Adds a vote at a device that is set to `current`.
    pub fn add(
        earlier: Option<Self>,
        (rules, season): (&Rules, Season),
        is_for_warmer: bool,
        current: SetPoints,
        now: i64,
    ) -> Self {
        // Once the controls have gone past the target, a new series starts from there.
        let series = earlier.filter(|votes| rules.same(votes.target.main, current.main));
        let origin = series.map_or(rules.nearest(season, current.main), |votes| votes.origin);
        // A coarse device must move too.
        let (step, direction) = (STEP.max(rules.resolution()), if is_for_warmer { 1.0 } else { -1.0 });
        let left = (LIMIT.max(step) - direction * (current.main - origin)).max(0.0);
        let target = rules.fit(season, current.map(|end| end + direction * step.min(left)));

        let mut moves =
            [Some((current.main, target.main)), current.high.zip(target.high)].into_iter().flatten();
        Self {
            origin,
            // A hand may have gone beyond the limits, which then leave only the wrong way to go.
            target: if moves.all(|(from, to)| direction * (to - from) > -1e-6) { target } else { current },
            is_floor: is_for_warmer || series.is_some_and(|votes| votes.is_floor),
            is_ceiling: !is_for_warmer || series.is_some_and(|votes| votes.is_ceiling),
            arrived: now,
        }
    }

    pub fn bound(self, planned: SetPoints) -> SetPoints {
        let bound = |planned: f64, target: f64| {
            let is_beyond = if planned < target { self.is_floor } else { self.is_ceiling };
            if is_beyond { target } else { planned }
        };
        let high = planned.high.map(|high| self.target.high.map_or(high, |target| bound(high, target)));
        SetPoints { main: bound(planned.main, self.target.main), high }
    }
}
