//! How long something takes.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use prometheus_client::metrics::histogram::Histogram;

/// From a quick commit to the restore of a large partition.
const BOUNDS_SECONDS: [f64; 15] =
    [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0];

/// How often something happened, and how long it took.
#[derive(Debug)]
pub struct Timed {
    /// How often.
    pub count: AtomicU64,
    /// How long.
    pub seconds: Histogram,
}

impl Default for Timed {
    fn default() -> Self {
        Self { count: AtomicU64::new(0), seconds: Histogram::new(BOUNDS_SECONDS) }
    }
}

impl Timed {
    /// Counts something that has just ended.
    pub fn add(&self, started: Instant) {
        self.count.fetch_add(1, Relaxed);
        self.seconds.observe(started.elapsed().as_secs_f64());
    }
}
