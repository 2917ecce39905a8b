//! Tells a home that has gone quiet from one whose telemetry has stopped: a failure detector with an adaptive timeout.
//!
//! A thermometer goes on reporting in an empty home. When it stops, and everything else does too, the state is unknown.

use serde::{Deserialize, Serialize};

use crate::clock::{DAY, HOUR, MINUTE};

/// Measurements are steady once there have been so many, over so long, and never further apart than this.
const STEADY: (u16, i64, i64) = (12, 3 * HOUR, 2 * HOUR);
/// They have stopped after this many of their longest gaps, and no sooner than this.
const OVERDUE: (i64, i64) = (3, 45 * MINUTE);
/// The longest gap is forgotten over about this long.
const MEMORY: i64 = 14 * DAY;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Heartbeat {
    /// The first and the last measurement.
    span: Option<(i64, i64)>,
    count: u16,
    longest_gap: i64,
}

impl Heartbeat {
    /// A measurement has come.
    pub fn beat(&mut self, now: i64) {
        let (first, last) = self.span.unwrap_or((now, now));
        // One outage must not hide the next, and a sensor that has become slower must still be followed.
        let gap = if self.is_steady() { (now - last).min(self.timeout()) } else { now - last }.clamp(0, DAY);
        self.longest_gap = gap.max(self.longest_gap - self.longest_gap * gap / MEMORY);
        (self.span, self.count) =
            (Some((first.min(now), now)), self.count.saturating_add(u16::from(gap > 0)));
    }

    fn is_steady(&self) -> bool {
        self.count >= STEADY.0
            && self.span.is_some_and(|(first, last)| last - first >= STEADY.1)
            && self.longest_gap <= STEADY.2
    }

    fn timeout(&self) -> i64 {
        (OVERDUE.0 * self.longest_gap).max(OVERDUE.1)
    }

    /// Whether the telemetry has stopped, where any sensor was last `heard`. If others have outlasted the thermometer, only it has.
    pub fn has_stopped(&self, heard: i64, now: i64) -> bool {
        let stopped_together = self.span.is_some_and(|(_, last)| heard - last <= self.timeout());
        now - heard > self.timeout() && self.is_steady() && stopped_together
    }

    pub fn redate(&mut self, moved: &dyn Fn(i64) -> i64) {
        self.span = self.span.map(|(first, last)| (moved(first), moved(last)));
    }
}
