//! An earlier report, as a gate.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{BenchReport, Conditions, Run, Verdict};

/// What one run of a build differs from the next by, however small its figures: in milliseconds, and CPU seconds.
const LATENCY_NOISE: f64 = 30.0;
const CPU_NOISE: f64 = 0.2;

/// How a report compares with its baseline.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    /// How much worse a figure may be.
    pub tolerance_percent: u32,
    /// A sentence for each that is worse than that.
    pub regressions: Vec<String>,
}

impl Gate {
    pub(crate) fn findings(&self) -> Vec<String> {
        match self.regressions.is_empty() {
            true => vec![format!("No figure is over {}% worse than the baseline's.", self.tolerance_percent)],
            false => self.regressions.iter().map(|regression| format!("Regression: {regression}.")).collect(),
        }
    }
}

/// A report that was made under the same conditions.
pub struct Baseline(BenchReport);

impl Baseline {
    /// Reads a `bench.json`, or says why it cannot be compared with a run under `conditions`.
    pub fn read(text: &[u8], conditions: &Conditions) -> Result<Self, String> {
        let report: BenchReport = serde_json::from_slice(text).map_err(|cause| {
            format!("it is no bench.json that records its conditions ({cause}): make a new baseline")
        })?;
        let conditions = Conditions { varied_homes: report.conditions.varied_homes, ..conditions.clone() };
        let (Value::Object(old), new) = (json!(report.conditions), json!(conditions)) else {
            unreachable!("a struct")
        };
        let differing = old.iter().filter(|(key, value)| new[key] != **value);
        let differences = Vec::from_iter(
            differing.map(|(key, value)| format!("{key} is {value} there, and {} here", new[key])),
        );
        if differences.is_empty() {
            Ok(Self(report))
        } else {
            Err(format!("it cannot be compared: {}", differences.join("; ")))
        }
    }

    /// Whether its homes were [varied](Conditions::varied_homes). Those of the run that it judges must be made alike.
    pub fn has_varied_homes(&self) -> bool {
        self.0.conditions.varied_homes
    }

    /// Sets a new report beside it.
    pub fn judge(&self, new: &BenchReport, tolerance_percent: u32) -> Gate {
        let (factor, mut regressions) = (1.0 + f64::from(tolerance_percent) / 100.0, Vec::new());
        if let Some((old, new)) = self.0.capacity.as_ref().zip(new.capacity.as_ref()) {
            let (old, new) = (old.homes_per_worker, new.homes_per_worker);
            regressions.extend(
                (new as f64 * factor < old as f64)
                    .then(|| format!("a worker takes {new} homes, against {old}")),
            );
            return Gate { tolerance_percent, regressions };
        }
        // An overloaded run's latency is only the length of its queue.
        for (old, new) in self.0.runs.iter().zip(&new.runs).filter(|(old, _)| old.verdict == Verdict::Kept) {
            let at = format!("at {:.0} a second", old.offered_per_second);
            regressions
                .extend((new.verdict != Verdict::Kept).then(|| format!("{at}, the rate is no longer kept")));
            let figures = |run: &Run| {
                let ms = run.latency_ms.as_ref();
                [
                    ms.map(|ms| ms.p50),
                    ms.map(|ms| ms.p99),
                    run.worker_cpu_seconds,
                    run.worker_memory_bytes.map(|bytes| bytes as f64 / 1e6),
                ]
            };
            let kinds = [
                ("p50", "ms", LATENCY_NOISE),
                ("p99", "ms", LATENCY_NOISE),
                ("CPU", "s", CPU_NOISE),
                ("memory", "MB", 0.0),
            ];
            for ((name, unit, noise), (old, new)) in
                kinds.into_iter().zip(figures(old).into_iter().zip(figures(new)))
            {
                let worse = old.zip(new).filter(|(old, new)| *new > old * factor + noise);
                regressions.extend(
                    worse.map(|(old, new)| format!("{at}, {name} is {new:.1} {unit}, against {old:.1}")),
                );
            }
        }
        Gate { tolerance_percent, regressions }
    }
}
