//! Whether a busy machine, and not the load, set a run's latency.

use serde::{Deserialize, Serialize};

/// Below this share, other processes are the usual background of a machine.
const NOTABLE_PERCENT: f64 = 15.0;
/// With more than this share idle, a thread that wakes usually finds a free core.
const SPARE_PERCENT: f64 = 25.0;

/// How the machine's CPU time was shared during one run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Contention {
    /// The share of processes other than the generator, the workers and the brokers.
    pub others_percent: f64,
    /// The share that no process used.
    pub idle_percent: f64,
    /// Whether other processes took a notable share and left little idle, so that the benchmark waited for a core.
    pub is_busy: bool,
}

impl Contention {
    /// From two shares of the time of all cores: that of every process, and that of the benchmark's own.
    pub fn new(used_percent: f64, own_percent: f64) -> Self {
        let others_percent = (used_percent - own_percent).max(0.0);
        let idle_percent = (100.0 - used_percent).max(0.0);
        let is_busy = others_percent >= NOTABLE_PERCENT && idle_percent <= SPARE_PERCENT;
        Self { others_percent, idle_percent, is_busy }
    }

    /// A warning, if the machine was busy in any of these runs.
    pub(crate) fn warning(runs: &[Self]) -> Option<String> {
        let busy = || runs.iter().filter(|run| run.is_busy);
        let most = busy().map(|run| run.others_percent).reduce(f64::max)?;
        Some(format!(
            "The machine was busy in {} of {} runs: other processes took up to {most:.0}% of its CPU. Latency is then \
             higher and capacity lower than the load alone would make them, so measure again on an idle machine.",
            busy().count(),
            runs.len()
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machine_is_busy_only_if_others_take_the_cores_that_the_benchmark_needs() {
        let is_busy = |used, own| Contention::new(used, own).is_busy;
        assert!(is_busy(100.0, 10.0), "others fill it");
        assert!(is_busy(90.0, 60.0), "others take what the load leaves");
        assert!(!is_busy(100.0, 95.0), "the load itself fills it");
        assert!(!is_busy(55.0, 5.0), "others leave cores free");
        // The two shares are read at slightly different moments.
        assert_eq!(Contention::new(40.0, 41.0).others_percent, 0.0);
    }

    #[test]
    fn the_warning_counts_the_busy_runs() {
        let [quiet, busy] = [Contention::new(60.0, 2.0), Contention::new(98.0, 50.0)];
        assert_eq!(Contention::warning(&[quiet]), None);
        let warning = Contention::warning(&[quiet, busy, quiet]).unwrap();
        assert!(warning.contains("1 of 3 runs") && warning.contains("up to 48%"), "{warning}");
    }
}
