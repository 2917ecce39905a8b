//! Schedules snapshots, and tracks the offset at which a recovery would start. This is incremental checkpointing.
//!
//! Changed users wait in a queue. After every `kafka.snapshot_every` changes, the user who has waited longest is
//! saved. So snapshots are spread evenly, and a recovery processes at most that many changes for each user.

use std::collections::VecDeque;

use adaparl_edge::Unsaved;
use adaparl_kafka::KafkaConfig;

/// The most snapshots that one partition adds to a transaction because they are overdue, or because it takes no
/// more input.
pub const MAX_FORCED_SNAPSHOTS: usize = 4000;

/// Says how many of one partition's unsaved users each commit must save.
pub struct SnapshotSchedule {
    every: u64,
    longest_wait_ms: i64,
    /// How many of the task's changes have already been counted towards a snapshot.
    counted: u64,
    marks: VecDeque<Mark>,
}

/// A position in the queue of unsaved users. Those from `number` on joined it no earlier than `offset` and `time`.
struct Mark {
    number: u64,
    offset: i64,
    time: i64,
}

impl SnapshotSchedule {
    pub fn new(config: &KafkaConfig) -> Self {
        let every = config.snapshot_every.into();
        let longest_wait_ms = i64::from(config.snapshot_seconds) * 1000;
        Self { every, longest_wait_ms, counted: 0, marks: VecDeque::new() }
    }

    /// Notes that the task has had all input before `offset`.
    pub fn mark(&mut self, Unsaved { queue, .. }: &Unsaved, offset: i64, time: i64) {
        if self.marks.back().is_some_and(|last| last.number == queue.end) {
            self.marks.pop_back();
        }
        self.marks.push_back(Mark { number: queue.end, offset, time });
        while self.marks.get(1).is_some_and(|second| second.number <= queue.start) {
            self.marks.pop_front();
        }
    }

    /// Resets the count of changes since the last snapshot. A recovery calls this, because its changes were counted
    /// before the crash.
    pub fn reset_change_count(&mut self, unsaved: &Unsaved) {
        self.counted = unsaved.changes;
    }

    /// How many users have waited too long.
    pub fn overdue(&self, Unsaved { queue, .. }: &Unsaved, now: i64) -> usize {
        let recent = self.marks.iter().find(|mark| now - mark.time < self.longest_wait_ms);
        (recent.map_or(queue.end, |mark| mark.number).saturating_sub(queue.start) as usize)
            .min(MAX_FORCED_SNAPSHOTS)
    }

    /// How many users to save now.
    pub fn take_due(&mut self, unsaved: &Unsaved, now: i64) -> usize {
        let earned = (unsaved.changes - self.counted) / self.every;
        self.counted += earned * self.every;
        self.overdue(unsaved, now).max(earned as usize)
    }

    /// An offset at or before every change that has no snapshot, if there is any.
    pub fn recovery_start(&self, Unsaved { queue, .. }: &Unsaved) -> Option<i64> {
        if queue.is_empty() {
            return None;
        }
        let passed = self.marks.iter().take_while(|mark| mark.number <= queue.start).last();
        passed.map(|mark| mark.offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snapshots_follow_the_changes_and_an_idle_user_does_not_hold_the_start_back() {
        let config = KafkaConfig { snapshot_every: 4, snapshot_seconds: 60, ..KafkaConfig::default() };
        let (mut snapshots, unsaved) =
            (SnapshotSchedule::new(&config), |changes, queue| Unsaved { changes, queue });
        snapshots.mark(&unsaved(0, 0..0), 100, 0);
        assert_eq!(snapshots.take_due(&unsaved(9, 0..3), 1000), 2);
        snapshots.mark(&unsaved(9, 2..3), 109, 1000);
        assert_eq!(snapshots.recovery_start(&unsaved(9, 2..3)), Some(100));
        assert_eq!(snapshots.take_due(&unsaved(12, 2..5), 2000), 1);
        snapshots.mark(&unsaved(12, 3..5), 112, 2000);
        assert_eq!(snapshots.recovery_start(&unsaved(12, 3..5)), Some(109));
        assert_eq!([60_999, 61_000].map(|now| snapshots.take_due(&unsaved(12, 3..5), now)), [0, 2]);
        assert_eq!(snapshots.recovery_start(&unsaved(12, 5..5)), None);
    }
}
