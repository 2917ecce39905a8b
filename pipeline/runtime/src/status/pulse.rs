//! Whether a loop still turns.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The time of a loop's last turn.
#[derive(Debug)]
pub struct Pulse {
    born: Instant,
    beaten_after_ms: AtomicU64,
    patience: Duration,
}

impl Pulse {
    /// For most loops: over twice the longest time-out of a write to Kafka.
    pub const PATIENCE: Duration = Duration::from_secs(300);

    /// A pulse that has just beaten, for a loop whose longest sound turn is shorter than `patience`.
    pub fn new(patience: Duration) -> Self {
        Self { born: Instant::now(), beaten_after_ms: AtomicU64::new(0), patience }
    }

    /// Notes a turn.
    pub fn beat(&self) {
        self.beaten_after_ms.store(self.born.elapsed().as_millis() as u64, Relaxed);
    }

    /// Whether the last turn was recent.
    pub fn is_alive(&self) -> bool {
        self.born.elapsed() < Duration::from_millis(self.beaten_after_ms.load(Relaxed)) + self.patience
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_is_alive_only_while_it_turns() {
        let pulse =
            Pulse { born: Instant::now() - Duration::from_secs(9), ..Pulse::new(Duration::from_secs(8)) };
        assert!(!pulse.is_alive());
        pulse.beat();
        assert!(pulse.is_alive());
    }
}
