//! One partition's users, and what they have made since the last commit.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use adaparl_edge::{Counts, Outbox, Task};
use adaparl_schemas::{Record, SensorEvent, SmolStr};

use super::stored::Stored;
use crate::Topic;

/// Kafka compacts only closed segments, and closes one only as it appends. So that an erased snapshot goes, an
/// idle partition writes its bookmark again, at intervals that double after each erasure or restore.
const REFRESH: RangeInclusive<Duration> = Duration::from_secs(2)..=Duration::from_secs(3600);

pub struct Partition {
    pub number: i32,
    pub task: Box<dyn Task>,
    /// The input's next offset.
    pub next: i64,
    /// What `next` was at the last commit.
    saved: i64,
    /// The latest timestamp among the input so far, unless some was skipped since.
    pub input_time: Option<i64>,
    /// When to commit even with no input, and how long after the last commit that is.
    refresh: Option<(Instant, Duration)>,
    is_refreshing: bool,
    /// The group's offset, as far as we know.
    pub committed: Option<i64>,
    pub is_flowing: bool,
    pub outbox: Outbox,
    pub detours: Vec<Detour>,
    /// The user whom the last record erased.
    pub erased: Option<SmolStr>,
    counted: Counts,
}

/// An input record that the task did not get, on its way elsewhere.
pub struct Detour {
    pub topic: Topic,
    pub partition: i32,
    pub key: Option<Vec<u8>>,
    pub value: Vec<u8>,
}

impl Partition {
    pub fn new(number: i32, stored: Stored, next: i64) -> Self {
        let resend = |request: &SensorEvent| Detour {
            topic: Topic::SensorEvents,
            partition: number,
            key: Some(request.user.as_bytes().to_vec()),
            value: request.encode(),
        };
        Self {
            number,
            next,
            saved: next,
            input_time: stored.mark.filter(|mark| mark.next_offset == next).and_then(|mark| mark.input_time),
            refresh: stored.next().map(|_| (Instant::now() + *REFRESH.start(), *REFRESH.start())),
            is_refreshing: false,
            committed: stored.committed(),
            is_flowing: false,
            outbox: Outbox::default(),
            detours: stored.skipped_requests().map(resend).collect(),
            erased: None,
            counted: stored.task.counts(),
            task: stored.task,
        }
    }

    pub fn outputs(&self) -> usize {
        self.outbox.iter().len() + self.detours.len()
    }

    /// The task's counts at the last call, and now.
    pub fn recount(&mut self) -> (Counts, Counts) {
        let now = self.task.counts();
        (std::mem::replace(&mut self.counted, now), now)
    }

    pub fn refresh_if_due(&mut self, now: Instant) -> bool {
        self.is_refreshing |= self.refresh.is_some_and(|(due, _)| now >= due);
        self.is_refreshing
    }

    pub fn has_changed(&self) -> bool {
        self.next != self.saved || self.is_refreshing
    }

    pub fn mark_committed(&mut self) {
        let last = self.refresh.filter(|_| self.erased.is_none()).map_or(*REFRESH.start(), |(_, wait)| wait);
        let wait =
            if std::mem::take(&mut self.is_refreshing) { (2 * last).min(*REFRESH.end()) } else { last };
        self.refresh = Some((Instant::now() + wait, wait));
        (self.saved, self.committed, self.erased) = (self.next, Some(self.next), None);
        // A backlog may come a partition at a time, and each would otherwise keep room for a whole batch.
        self.outbox = Outbox::default();
        self.detours.clear();
    }
}
