//! What a process has done so far, for probes and metrics. None of it is about any one user.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use adaparl_edge::Counts;
use adaparl_monitor::{Monitored, Pulse, Sheet, Timed, metric};

use crate::Topic;

/// One [`StageStatus`] for each thread that a process runs.
pub type Status = Vec<Arc<StageStatus>>;

/// The partitions that a stage owns, each with its next offset once the stage knows it.
pub(crate) type Positions = BTreeMap<i32, Option<i64>>;

/// One stage's counters, which only grow, and gauges.
#[derive(Debug)]
pub struct StageStatus {
    /// `infer`, `decide`, `archive-actions`, `archive-decisions` or `cloud`: also its group's name.
    pub name: &'static str,
    /// Whether it has joined its group, has restored every partition, and can commit.
    pub ready: AtomicBool,
    /// Records taken in.
    pub records: AtomicU64,
    /// Records refused.
    pub dead_letters: AtomicU64,
    /// Transactions committed, or files written.
    pub commits: Timed,
    /// Commits that failed, and were tried again.
    pub aborts: AtomicU64,
    /// Partitions restored.
    pub restores: Timed,
    pub(crate) input: Topic,
    pub(crate) pulse: Pulse,
    /// What a lookout last found: the offsets that wait, and whether Kafka failed to answer.
    pub(crate) lag: AtomicU64,
    pub(crate) is_cut_off: AtomicBool,
    positions: Mutex<Positions>,
    counts: Mutex<Counts>,
}

impl StageStatus {
    pub(crate) fn new(name: &'static str, input: Topic, pulse: Pulse) -> Self {
        Self {
            name,
            ready: AtomicBool::default(),
            records: AtomicU64::default(),
            dead_letters: AtomicU64::default(),
            commits: Timed::default(),
            aborts: AtomicU64::default(),
            restores: Timed::default(),
            input,
            pulse,
            lag: AtomicU64::default(),
            is_cut_off: AtomicBool::default(),
            positions: Mutex::default(),
            counts: Mutex::default(),
        }
    }

    /// Notes a turn of the stage's loop, and logs when the stage becomes ready.
    pub(crate) fn report(&self, positions: Positions, ready: bool) {
        self.pulse.beat();
        let partitions = positions.len();
        let changed = std::mem::replace(&mut *lock(&self.positions), positions).len() != partitions;
        if (!self.ready.swap(ready, Relaxed) || changed) && ready {
            tracing::info!(partitions, "{} is ready", self.name);
        }
    }

    pub(crate) fn positions(&self) -> Positions {
        lock(&self.positions).clone()
    }

    /// Takes each task's counts as they were at the last call and as they are now. Tasks come and go
    /// with their partitions, so the counters are kept by their growth.
    pub(crate) fn count(&self, tasks: impl Iterator<Item = (Counts, Counts)>) {
        let mut all = lock(&self.counts);
        (all.users, all.users_by_mi) = Default::default();
        for (before, now) in tasks {
            all.users += now.users;
            all.users_by_mi += now.users_by_mi;
            all.late_readings += now.late_readings - before.late_readings;
            all.skipped_steps += now.skipped_steps - before.skipped_steps;
            all.repeats += now.repeats - before.repeats;
        }
    }
}

impl Monitored for StageStatus {
    fn stage(&self) -> &'static str {
        self.name
    }

    fn is_alive(&self) -> bool {
        self.pulse.is_alive()
    }

    fn is_ready(&self) -> bool {
        self.ready.load(Relaxed) && !self.is_cut_off.load(Relaxed) && self.is_alive()
    }

    fn measure(&self, sheet: &mut Sheet) {
        sheet.numbers(&[
            (metric::RECORDS, &self.records),
            (metric::DEAD_LETTERS, &self.dead_letters),
            (metric::LAG, &self.lag),
            (metric::COMMIT_FAILURES, &self.aborts),
        ]);
        sheet.number(metric::PARTITIONS, lock(&self.positions).len() as u64);
        sheet.times(metric::COMMIT_SECONDS, &self.commits);
        sheet.times(metric::RESTORE_SECONDS, &self.restores);

        let counts = *lock(&self.counts);
        match self.input {
            Topic::SensorEvents => {
                sheet.number(metric::LATE_READINGS, counts.late_readings);
                sheet.number(metric::SKIPPED_STEPS, counts.skipped_steps);
            }
            Topic::Observations => sheet.users_by_mi(&counts.users_by_mi),
            _ => return,
        }
        sheet.number(metric::USERS, counts.users);
        sheet.number(metric::REPEATS, counts.repeats);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
