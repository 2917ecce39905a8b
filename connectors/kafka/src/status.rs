//! What a process has done so far, for probes and metrics. None of it is about any one user.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// One [`StageStatus`] for each thread that a process runs.
pub type Status = Vec<Arc<StageStatus>>;

/// One stage's counters, which only grow, and gauges.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct StageStatus {
    /// `infer`, `decide`, `archive-actions`, `archive-decisions` or `cloud`.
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
    /// Gauge: the partitions that it owns.
    pub partitions: AtomicU64,
    /// Gauge: the users in its memory.
    pub users: AtomicU64,
    /// Gauge: the offsets that wait in its partitions.
    pub lag: AtomicU64,
}

/// How often something happened, and how long it took in all.
#[derive(Debug, Default)]
pub struct Timed {
    /// How often.
    pub count: AtomicU64,
    /// How long.
    pub micros: AtomicU64,
}

impl StageStatus {
    pub(crate) fn new(name: &'static str) -> Arc<Self> {
        Arc::new(Self { name, ..Self::default() })
    }

    /// Sets the gauges of ownership, and logs when the stage becomes ready.
    pub(crate) fn report(&self, partitions: usize, ready: bool) {
        let changed = self.partitions.swap(partitions as u64, Relaxed) != partitions as u64;
        if (!self.ready.swap(ready, Relaxed) || changed) && ready {
            tracing::info!(partitions, "{} is ready", self.name);
        }
    }
}

impl Timed {
    pub(crate) fn add(&self, started: Instant) {
        self.count.fetch_add(1, Relaxed);
        self.micros.fetch_add(started.elapsed().as_micros() as u64, Relaxed);
    }
}
