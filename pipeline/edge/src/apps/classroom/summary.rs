//! The windows of a baseline or a stage, as running sums, and the test between two such.

use adaparl_schemas::EegWindow;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{Comparison, Fault};

/// The fewest that have a variance.
pub(super) const MIN_WINDOWS: u32 = 2;

/// Keeps t finite for a generated signal whose windows are all alike.
const MIN_VARIANCE: f64 = 1e-12;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Summary {
    usable: u32,
    flat: u32,
    saturated: u32,
    dimension: f64,
    /// Power is skewed, and its logarithm near enough to normal for a t-test.
    log_alpha: f64,
    log_alpha_squared_deviations: f64,
}

impl Summary {
    pub fn add(&mut self, window: Result<EegWindow, Fault>) {
        let count = match window {
            Ok(_) => &mut self.usable,
            Err(Fault::Saturated) => &mut self.saturated,
            Err(_) => &mut self.flat,
        };
        *count = count.saturating_add(1);
        let Ok(window) = window else { return };
        let (count, log_alpha) = (f64::from(self.usable), libm::log(window.alpha_power));
        let deviation = log_alpha - self.log_alpha;
        self.dimension += (window.dimension - self.dimension) / count;
        self.log_alpha += deviation / count;
        self.log_alpha_squared_deviations += deviation * (log_alpha - self.log_alpha);
    }

    /// This summary, unless it has too few usable windows or more faulty ones.
    pub fn usable(self) -> Result<Self, Fault> {
        let faulty = self.flat.saturating_add(self.saturated);
        if self.usable >= MIN_WINDOWS.max(faulty) {
            Ok(self)
        } else if faulty == 0 {
            Err(Fault::Missing)
        } else {
            Err(if self.saturated > self.flat { Fault::Saturated } else { Fault::Flat })
        }
    }

    /// Sets a usable stage beside a usable baseline.
    pub fn against(self, baseline: Self, fatigue_p: f64) -> Comparison {
        let [(ours, our_freedom), (theirs, their_freedom)] = [self, baseline].map(|summary| {
            let count = f64::from(summary.usable);
            let variance = (summary.log_alpha_squared_deviations / (count - 1.0)).max(MIN_VARIANCE);
            (variance / count, count - 1.0)
        });
        let both = ours + theirs;
        let t = (self.log_alpha - baseline.log_alpha) / both.sqrt();
        let freedom = both * both / (ours * ours / our_freedom + theirs * theirs / their_freedom);
        let p = StudentsT::new(0.0, 1.0, freedom).map_or(1.0, |null| null.sf(t));
        Comparison {
            windows: self.usable,
            dimension: self.dimension,
            baseline_dimension: baseline.dimension,
            alpha_power: libm::exp(self.log_alpha),
            baseline_alpha_power: libm::exp(baseline.log_alpha),
            t,
            p,
            alert: self.dimension > baseline.dimension,
            fatigued: p < fatigue_p,
        }
    }
}
