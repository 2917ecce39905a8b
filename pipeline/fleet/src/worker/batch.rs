//! Decides when a worker commits: adaptive batching, with exponential backoff while commits fail.

use std::time::{Duration, Instant};

/// A batch with this many input and output records is committed without waiting for its interval.
pub const MAX_RECORDS: usize = 50_000;

/// Outputs wait this long for those of the other partitions, whose ticks and commits come at the same time.
const GATHERING: Duration = Duration::from_millis(2);

/// How long input that has made no output may wait. Live readings are so committed with the next tick.
const SILENT_WAIT: Duration = Duration::from_secs(1);

/// At this `kafka.commit_ms`, a worker rests after a commit for as long as that took.
const EVEN_INTERVAL: Duration = Duration::from_millis(200);

const FIRST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(2);

/// The work since the last commit. Outputs are committed as soon as no input is waiting, but slower commits are
/// spaced further apart. On a backlog there is one commit in each interval.
pub struct Batch {
    interval: Duration,
    opened: Option<Instant>,
    first_output: Option<Instant>,
    records: usize,
    not_before: Instant,
    /// The latest delay before a retry. `None` unless commits are failing.
    backoff: Option<Duration>,
}

impl Batch {
    pub fn new(interval: Duration) -> Self {
        Self {
            interval,
            opened: None,
            first_output: None,
            records: 0,
            not_before: Instant::now(),
            backoff: None,
        }
    }

    /// Notes a record, or anything else that must be committed.
    pub fn add(&mut self, now: Instant, outputs: usize) {
        self.opened.get_or_insert(now);
        self.first_output = self.first_output.or((outputs > 0).then_some(now));
        self.records += 1 + outputs;
    }

    /// Makes the batch due at once, so that it is committed before another record is taken.
    pub fn seal(&mut self, now: Instant) {
        self.add(now, MAX_RECORDS);
    }

    /// When the batch should be committed, or `None` if it is empty. `is_idle` says that no input is waiting.
    pub fn due(&self, is_idle: bool) -> Option<Instant> {
        let opened = self.opened?;
        Some(match self.first_output {
            _ if self.is_stuck() => self.not_before,
            _ if self.records >= MAX_RECORDS => opened,
            Some(first) if is_idle => self.not_before.max(first + GATHERING),
            Some(first) => first + self.interval.max(GATHERING),
            None => opened + self.interval.max(SILENT_WAIT),
        })
    }

    pub fn is_stuck(&self) -> bool {
        self.backoff.is_some()
    }

    pub fn committed(&mut self, started: Instant, ended: Instant) {
        let rest = (ended - started).mul_f64(self.interval.div_duration_f64(EVEN_INTERVAL));
        *self = Self { not_before: (ended + rest).min(started + self.interval), ..Self::new(self.interval) };
    }

    pub fn failed(&mut self, now: Instant) {
        let backoff = self.backoff.map_or(FIRST_RETRY, |last| LONGEST_RETRY.min(2 * last));
        self.opened.get_or_insert(now);
        (self.backoff, self.not_before) = (Some(backoff), now + backoff);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commits_follow_the_load() {
        let (mut batch, start) = (Batch::new(Duration::from_millis(100)), Instant::now());
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        let due = |batch: &Batch| {
            [true, false].map(|is_idle| batch.due(is_idle).map(|due| (due - start).as_millis()))
        };
        assert_eq!(due(&batch), [None; 2]);
        batch.add(at(0), 0);
        assert_eq!(due(&batch), [Some(1000); 2], "readings wait for a tick");
        batch.add(at(400), 5);
        assert_eq!(due(&batch), [Some(402), Some(500)]);

        for (took, next) in [(10, 515), (40, 560), (90, 600)] {
            batch.committed(at(500), at(500 + took));
            batch.add(at(500 + took), 1);
            assert_eq!(due(&batch)[0], Some(next));
        }
        batch.seal(at(595));
        assert_eq!(due(&batch), [Some(590); 2]);
        batch.failed(at(600));
        assert_eq!(due(&batch), [Some(650); 2]);
    }
}
