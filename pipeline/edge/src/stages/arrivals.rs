//! Gives each reading a time on the ticks' clock, even if its device's clock is wrong, by estimating clock skew.
//!
//! The log has no time of arrival, only the order of readings and ticks. So a reading keeps its own time
//! where that can be true, and otherwise its clock's skew is estimated, which keeps the intervals between
//! readings. A time past the current step stands until the next tick shows an outage, or a fast clock.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::recent::RecentReadings;
use crate::apps::Arrival;
use crate::clock::SECOND;

/// How many wrong clocks one user may have at once.
const MAX_SKEWS: usize = 4;
/// Timestamps in this range are taken for seconds. As milliseconds they would lie in 1970, and as seconds they lie
/// in 2001 or later.
const UNIX_SECONDS: Range<i64> = 1_000_000_000..30_000_000_000;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Arrivals {
    /// What to add to the time of each wrong clock, the last used first.
    skews: Vec<i64>,
    /// The latest reading since the last tick.
    latest: Option<Placed>,
    /// The first reading past the current step's end.
    resumed: Option<i64>,
    recent: RecentReadings,
}

/// A reading's time by the ticks' clock, and what was added to its own to get that.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Placed {
    now: i64,
    skew: i64,
}

/// A reading that has been given a time, and has not yet been accepted.
pub(super) struct Pending {
    pub arrival: Arrival,
    placed: Placed,
    /// The known skew that it refines.
    replaces: i64,
    fingerprint: u32,
}

/// Moves the instants that an application remembers, so that they agree with a tick.
pub(super) struct Redating {
    until: i64,
    shift: i64,
    bounds: RangeInclusive<i64>,
}

impl Redating {
    pub fn apply(&self, time: i64) -> i64 {
        let moved = if time <= self.until { time + self.shift } else { time };
        moved.clamp(*self.bounds.start(), *self.bounds.end())
    }
}

/// Converts a timestamp to milliseconds if it seems to be in seconds.
pub(super) fn in_milliseconds(dated: i64) -> i64 {
    if UNIX_SECONDS.contains(&dated) { dated * SECOND } else { dated }
}

impl Arrivals {
    /// For a user whose earlier readings are not on record.
    pub fn with_unknown_past() -> Self {
        Self { recent: RecentReadings::saturated(), ..Self::default() }
    }

    /// The time of the latest reading since the last tick.
    pub fn latest(&self) -> Option<i64> {
        self.latest.map(|latest| latest.now)
    }

    fn present(&self, step: &RangeInclusive<i64>) -> i64 {
        self.latest().map_or(*step.start(), |latest| latest.max(*step.start()))
    }

    /// Gives a time to a reading that its device has `dated`. `step` is the step under way, once a tick has come.
    pub fn place(
        &self,
        record: &[u8],
        dated: i64,
        is_correction: bool,
        step: Option<&RangeInclusive<i64>>,
    ) -> Pending {
        let (placed, replaces) = match step.filter(|step| !step.contains(&dated)) {
            Some(step) if is_correction => (Placed { now: self.present(step), skew: 0 }, 0),
            Some(step) => self.correct(in_milliseconds(dated), step),
            None => (Placed { now: dated, skew: 0 }, 0),
        };
        let fingerprint = RecentReadings::fingerprint(record);
        let arrival =
            Arrival { dated, now: placed.now, came_before: self.recent.holds(fingerprint), is_correction };
        Pending { arrival, placed, replaces, fingerprint }
    }

    /// Takes the clock, right or known to be wrong, by which the reading lies nearest to the present.
    fn correct(&self, dated: i64, step: &RangeInclusive<i64>) -> (Placed, i64) {
        let (start, length) = (*step.start(), step.end() - step.start());
        let present = self.present(step);
        let fitting = [0].iter().chain(&self.skews).filter(|&skew| dated + skew >= start - length);
        match fitting.min_by_key(|&skew| (dated + skew - present).abs()) {
            Some(0) => (Placed { now: dated.max(start), skew: 0 }, 0),
            Some(&known) => {
                let now = start.max(dated + known);
                (Placed { now, skew: now - dated }, known)
            }
            None => (Placed { now: present, skew: present - dated }, 0),
        }
    }

    /// Notes a reading that was no repeat.
    pub fn accept(&mut self, reading: Pending, step: Option<&RangeInclusive<i64>>) {
        let Pending { placed, replaces, fingerprint, .. } = reading;
        self.learn(replaces, placed.skew);
        self.latest = self.latest.filter(|latest| latest.now > placed.now).or(Some(placed));
        if step.is_some_and(|step| placed.now > *step.end()) {
            self.resumed = Some(self.resumed.map_or(placed.now, |first| first.min(placed.now)));
        }
        self.recent.insert(fingerprint, step.map_or(0, |step| *step.start()));
    }

    fn learn(&mut self, old: i64, new: i64) {
        if new != 0 {
            self.skews.retain(|&skew| skew != old);
            self.skews.insert(0, new);
            self.skews.truncate(MAX_SKEWS);
        }
    }

    /// Takes a tick at `now`, after one at `before`. `None` if all that is remembered agrees with it.
    pub fn tick(&mut self, before: Option<i64>, now: i64, step_length: i64) -> Option<Redating> {
        let (latest, resumed) = (self.latest.take(), self.resumed.take());
        let mut redating = Redating { until: i64::MAX, shift: 0, bounds: i64::MIN..=now };
        match before.map(|before| before + step_length) {
            // All that came before the first tick counts in its step.
            None => {
                let stale = latest.filter(|latest| latest.now < now - step_length);
                redating.shift = stale.map_or(0, |latest| now - latest.now);
                redating.bounds = now - step_length..=now;
            }
            // Time goes back, and the user's memory with it.
            Some(expected) if now < expected => return Some(Redating { shift: now - expected, ..redating }),
            // Sensors may have gone unheard in an outage, so its silence counts only once one has spoken.
            Some(expected) => {
                (redating.until, redating.shift) = (expected, resumed.unwrap_or(now).min(now) - expected)
            }
        }
        let ahead = latest.filter(|latest| latest.now > now);
        // A right clock is a little ahead whenever a reading gets in between a step's end and its tick.
        if let Some(fast) = ahead.filter(|latest| latest.skew != 0 || latest.now > now + step_length) {
            self.learn(fast.skew, fast.skew - (fast.now - now));
        }
        (before.is_none() || ahead.is_some() || redating.shift != 0).then_some(redating)
    }
}
