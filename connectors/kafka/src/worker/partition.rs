//! One partition's users, and what they have made since the last commit.

use adaparl_edge::{Counts, Outbox, Task};
use adaparl_schemas::SmolStr;

use crate::Topic;

pub struct Partition {
    pub number: i32,
    pub task: Box<dyn Task>,
    /// The input's next offset.
    pub next: i64,
    /// What `next` was at the last commit.
    saved: i64,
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
    pub fn new(number: i32, task: Box<dyn Task>, next: i64, committed: Option<i64>) -> Self {
        let (outbox, detours, counted) = (Outbox::default(), Vec::new(), task.counts());
        Self {
            number,
            task,
            next,
            saved: next,
            committed,
            is_flowing: false,
            outbox,
            detours,
            erased: None,
            counted,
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

    pub fn has_changed(&self) -> bool {
        self.next != self.saved
    }

    pub fn mark_committed(&mut self) {
        (self.saved, self.committed, self.erased) = (self.next, Some(self.next), None);
        // A backlog may come a partition at a time, and each would otherwise keep room for a whole batch.
        self.outbox = Outbox::default();
        self.detours.clear();
    }
}
