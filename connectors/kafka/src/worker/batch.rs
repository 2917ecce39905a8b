//! When to commit.

use std::time::{Duration, Instant};

/// Records in and out, past which a batch does not wait for its interval.
const MAX_RECORDS: usize = 50_000;

/// Under a backlog, a batch gathers for at least this long, however short the interval.
const MIN_GATHERING: Duration = Duration::from_millis(5);

const FIRST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(2);

/// The work since the last commit. A record after a quiet spell commits at once, and a stream of
/// them once in each interval.
pub struct Batch {
    interval: Duration,
    opened: Option<Instant>,
    records: usize,
    not_before: Instant,
    /// The last wait, while commits fail.
    backoff: Option<Duration>,
}

impl Batch {
    pub fn new(interval: Duration) -> Self {
        Self { interval, opened: None, records: 0, not_before: Instant::now(), backoff: None }
    }

    pub fn add(&mut self, now: Instant, records: usize) {
        self.opened.get_or_insert(now);
        self.records += records;
    }

    /// Makes it due before another record is taken.
    pub fn seal(&mut self) {
        self.records = MAX_RECORDS;
    }

    pub fn earliest_commit(&self) -> Option<Instant> {
        self.opened.map(|_| self.not_before)
    }

    pub fn is_due(&self, now: Instant, is_idle: bool) -> bool {
        let Some(opened) = self.opened else { return false };
        if self.is_stuck() {
            return now >= self.not_before;
        }
        let has_gathered = is_idle || now >= opened + self.interval.max(MIN_GATHERING);
        self.records >= MAX_RECORDS || (now >= self.not_before && has_gathered)
    }

    pub fn is_stuck(&self) -> bool {
        self.backoff.is_some()
    }

    pub fn committed(&mut self, started: Instant) {
        *self = Self { not_before: started + self.interval, ..Self::new(self.interval) };
    }

    pub fn failed(&mut self, now: Instant) {
        let backoff = self.backoff.map_or(FIRST_RETRY, |last| LONGEST_RETRY.min(2 * last));
        (self.backoff, self.not_before) = (Some(backoff), now + backoff);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_record_commits_at_once_and_a_stream_once_an_interval() {
        let mut batch = Batch::new(Duration::from_millis(100));
        let start = Instant::now();
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        assert!(!batch.is_due(at(0), true));
        batch.add(at(0), 1);
        assert!(batch.is_due(at(0), true) && !batch.is_due(at(99), false) && batch.is_due(at(100), false));
        batch.committed(at(0));
        batch.add(at(1), 1);
        assert!(!batch.is_due(at(99), true) && batch.is_due(at(100), true));
        batch.seal();
        assert!(batch.is_due(at(2), false));
        batch.failed(at(2));
        assert!(!batch.is_due(at(51), true) && batch.is_due(at(52), false));
    }
}
