//! Which users get a snapshot, and where a replay would have to start.
//!
//! Every few changes pay for one snapshot, of the user who has waited longest. So snapshots are spread evenly,
//! and a replay is never longer than those few changes for each user.

use std::collections::VecDeque;

use adaparl_edge::Unsaved;
use adaparl_kafka::KafkaConfig;

/// The most snapshots that one partition adds to a transaction for any other reason.
pub const MAX_UNPAID: usize = 4000;

pub struct Sweep {
    every: u64,
    longest_wait_ms: i64,
    /// The changes that have paid already.
    paid: u64,
    marks: VecDeque<Mark>,
}

/// The users from this number on joined the queue no earlier than this offset and time.
struct Mark {
    number: u64,
    offset: i64,
    time: i64,
}

impl Sweep {
    pub fn new(config: &KafkaConfig) -> Self {
        let (every, longest_wait_ms) =
            (config.snapshot_every.into(), i64::from(config.snapshot_seconds) * 1000);
        Self { every, longest_wait_ms, paid: 0, marks: VecDeque::new() }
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

    /// Forgives the changes so far, as those of a replay, which paid the first time.
    pub fn forgive(&mut self, unsaved: &Unsaved) {
        self.paid = unsaved.changes;
    }

    /// How many users have waited too long.
    pub fn overdue(&self, Unsaved { queue, .. }: &Unsaved, now: i64) -> usize {
        let recent = self.marks.iter().find(|mark| now - mark.time < self.longest_wait_ms);
        (recent.map_or(queue.end, |mark| mark.number).saturating_sub(queue.start) as usize).min(MAX_UNPAID)
    }

    /// How many users to save now.
    pub fn take_due(&mut self, unsaved: &Unsaved, now: i64) -> usize {
        let earned = (unsaved.changes - self.paid) / self.every;
        self.paid += earned * self.every;
        self.overdue(unsaved, now).max(earned as usize)
    }

    /// An offset at or before every change that has no snapshot, if there is any.
    pub fn replay_start(&self, Unsaved { queue, .. }: &Unsaved) -> Option<i64> {
        let passed = self.marks.iter().take_while(|mark| mark.number <= queue.start).last();
        passed.filter(|_| !queue.is_empty()).map(|mark| mark.offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snapshots_follow_the_changes_and_an_idle_user_does_not_hold_the_start_back() {
        let config = KafkaConfig { snapshot_every: 4, snapshot_seconds: 60, ..KafkaConfig::default() };
        let (mut sweep, unsaved) = (Sweep::new(&config), |changes, queue| Unsaved { changes, queue });
        sweep.mark(&unsaved(0, 0..0), 100, 0);
        assert_eq!(sweep.take_due(&unsaved(9, 0..3), 1000), 2);
        sweep.mark(&unsaved(9, 2..3), 109, 1000);
        assert_eq!(sweep.replay_start(&unsaved(9, 2..3)), Some(100));
        assert_eq!(sweep.take_due(&unsaved(12, 2..5), 2000), 1);
        sweep.mark(&unsaved(12, 3..5), 112, 2000);
        assert_eq!(sweep.replay_start(&unsaved(12, 3..5)), Some(109));
        assert_eq!([60_999, 61_000].map(|now| sweep.take_due(&unsaved(12, 3..5), now)), [0, 2]);
        assert_eq!(sweep.replay_start(&unsaved(12, 5..5)), None);
    }
}
