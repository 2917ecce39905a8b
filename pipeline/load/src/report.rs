//! What a benchmark measured: as a table, and as JSON.

use std::fmt::{self, Display, Formatter};

use adaparl_report::thousands;
use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

use crate::{Capacity, Contention, Gate};

/// A benchmark's conditions and its runs.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BenchReport {
    /// The version of adaparl that made the load.
    pub version: String,
    /// What must be the same for two reports to be compared.
    #[serde(flatten)]
    pub conditions: Conditions,
    /// How many readings a step had, on average.
    pub readings_per_step: f64,
    /// The first step that no user has had.
    pub next_step: i64,
    /// One for each rate that was offered.
    pub runs: Vec<Run>,
    /// What a search found.
    #[serde(flatten)]
    pub capacity: Option<Capacity>,
    /// How it compares with a baseline.
    pub gate: Option<Gate>,
}

/// All that bears on the figures, but for the build.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(Default))]
pub struct Conditions {
    /// The stages between the load and the actions.
    pub stages: String,
    /// The policy.
    pub policy: String,
    /// How many users there were.
    pub users: u64,
    /// `simulated`, or the hashes of the recordings.
    pub load: String,
    /// Whether the users had their own times, and the roles of simulated sensors were left to be guessed.
    #[serde(default)]
    pub varied_homes: bool,
    /// How long the users had been learning.
    pub age_days: u32,
    /// The share of the steps that went to the hot users.
    pub hot_percent: u64,
    /// Whether the workers ticked by the wall clock.
    pub live: bool,
    /// Whether they were someone else's. Their `commit_ms` and their machine are then not known.
    pub attached: bool,
    /// How many workers there were.
    pub workers: usize,
    /// The topics' partitions.
    pub partitions: i32,
    /// `kafka.commit_ms`.
    pub commit_ms: u64,
    /// How long each rate was timed.
    pub seconds: u32,
    /// How long it ran before that.
    pub warm_up: u32,
    /// The rates that were asked for. A search starts at the first.
    pub rates: Vec<u32>,
    /// The limit of a search.
    pub max_p99_ms: Option<f64>,
    /// The processor and the memory.
    pub machine: String,
}

/// Whether a rate was kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It was.
    Kept,
    /// It was, but with a p99 over the search's limit.
    OverLimit,
    /// The pipeline, or the generator on the same machine, fell ever further behind.
    Overloaded,
    /// Actions were lost or repeated.
    NotExact,
}

/// The latency of the steps that were due in one second of a run, in milliseconds.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[expect(missing_docs, reason = "they are percentiles")]
pub struct Second {
    pub second: u32,
    pub p50: f64,
    pub p99: f64,
}

/// What one rate gave.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    /// Whether it was kept.
    pub verdict: Verdict,
    /// The steps that fell due each second.
    pub offered_per_second: f64,
    /// The timed steps' actions, over the time from the first step's being due to the last action.
    pub achieved_per_second: f64,
    /// All steps, with those of the warm-up.
    pub steps: u64,
    /// Steps that got no action.
    pub lost: u64,
    /// Actions beyond the first for a step.
    pub repeated: u64,
    /// The most steps that were due and had no action yet.
    pub max_lag: u64,
    /// `None` if no timed step got an action.
    pub latency_ms: Option<Latency>,
    /// For all the steps, where the benchmark ran its own worker.
    pub worker_cpu_seconds: Option<f64>,
    /// That worker's resident memory at the end.
    pub worker_memory_bytes: Option<u64>,
    /// What else used the generator's machine, where the system tells.
    pub contention: Option<Contention>,
    /// From the start of the warm-up.
    pub timeline: Vec<Second>,
}

/// From a step's being due to a `read_committed` reader's having its action, in milliseconds.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[expect(missing_docs, reason = "they are percentiles")]
pub struct Latency {
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
    /// The latency at each quantile, closer together towards the tail.
    pub quantiles: Vec<(f64, f64)>,
}

impl Latency {
    pub(crate) fn of(microseconds: &Histogram<u64>) -> Option<Self> {
        let at = |quantile| microseconds.value_at_quantile(quantile) as f64 / 1000.0;
        let resolved = (0..).map(|tenths| 10f64.powf(f64::from(tenths) / 10.0));
        let quantiles = resolved
            .take_while(|&one_in| one_in <= microseconds.len() as f64)
            .map(|one_in| 1.0 - 1.0 / one_in);
        let quantiles = quantiles.map(|quantile| (quantile, at(quantile))).collect();
        let [p50, p90, p99, p999, max] = [0.5, 0.9, 0.99, 0.999, 1.0].map(at);
        (!microseconds.is_empty()).then_some(Self { p50, p90, p99, p999, max, quantiles })
    }
}

pub(crate) const COLUMNS: [&str; 14] = [
    "offered/s",
    "achieved/s",
    "verdict",
    "p50 ms",
    "p90 ms",
    "p99 ms",
    "p99.9 ms",
    "max ms",
    "max lag",
    "lost",
    "repeated",
    "CPU µs/step",
    "memory MB",
    "others' CPU %",
];

impl Verdict {
    fn words(self) -> &'static str {
        match self {
            Self::Kept => "kept",
            Self::OverLimit => "over limit",
            Self::Overloaded => "overloaded",
            Self::NotExact => "not exact",
        }
    }
}

impl Run {
    /// Marks a kept rate as over the limit, unless its p99 is within `limit_ms`.
    pub fn hold_to(&mut self, limit_ms: f64) {
        if self.verdict == Verdict::Kept && self.latency_ms.as_ref().is_none_or(|ms| ms.p99 > limit_ms) {
            self.verdict = Verdict::OverLimit;
        }
    }

    /// Its result in one line, for while the benchmark goes on.
    pub fn summary(&self) -> String {
        let achieved = thousands(self.achieved_per_second.round() as u64);
        let mut line = format!("{}: achieved {achieved} a second", self.verdict.words());
        if let Some(ms) = &self.latency_ms {
            line += &format!(", p50 {:.1} ms, p99 {:.1} ms", ms.p50, ms.p99);
        }
        if let Some(busy) = self.contention.filter(|contention| contention.is_busy) {
            line +=
                &format!(", on a busy machine: other processes took {:.0}% of its CPU", busy.others_percent);
        }
        line
    }

    pub(crate) fn cells(&self) -> Vec<String> {
        let latencies = self.latency_ms.as_ref().map(|ms| [ms.p50, ms.p90, ms.p99, ms.p999, ms.max]);
        let cost = self.worker_cpu_seconds.map(|seconds| 1e6 * seconds / self.steps as f64);
        let tenths = |value: Option<f64>| value.map_or("-".to_owned(), |value| format!("{value:.1}"));
        let rates =
            [self.offered_per_second, self.achieved_per_second].map(|rate| thousands(rate.round() as u64));
        let mut cells = Vec::from(rates);
        cells.push(self.verdict.words().to_owned());
        cells.extend((0..5).map(|index| tenths(latencies.map(|all| all[index]))));
        cells.extend([self.max_lag, self.lost, self.repeated].map(thousands));
        cells.extend([cost, self.worker_memory_bytes.map(|bytes| bytes as f64 / 1e6)].map(tenths));
        cells.push(self.contention.map_or("-".to_owned(), |shares| format!("{:.0}", shares.others_percent)));
        cells
    }
}

impl BenchReport {
    /// Whether it has an answer that can be relied on, and no regression.
    pub fn has_passed(&self) -> bool {
        self.runs.iter().any(|run| run.verdict == Verdict::Kept)
            && self.gate.iter().all(|gate| gate.regressions.is_empty())
    }

    /// The verdict, in sentences.
    pub(crate) fn findings(&self) -> Vec<String> {
        let rate = |per_second: f64| thousands(per_second.round() as u64);
        let mut findings =
            Vec::from_iter(self.capacity.iter().map(|capacity| capacity.finding(&self.conditions)));
        let kept =
            self.runs.iter().filter(|run| run.verdict == Verdict::Kept).map(|run| run.offered_per_second);
        if self.capacity.is_none() {
            findings.extend(
                kept.reduce(f64::max)
                    .map(|most| format!("It kept up with a load of {} steps a second.", rate(most))),
            );
            findings.extend(self.runs.iter().filter(|run| run.verdict == Verdict::Overloaded).map(|run| {
                let [offered, achieved] = [run.offered_per_second, run.achieved_per_second].map(rate);
                format!(
                    "It could not keep {offered} steps a second: it was overloaded, and achieved {achieved}."
                )
            }));
        }
        let contention = Vec::from_iter(self.runs.iter().filter_map(|run| run.contention));
        findings.extend(Contention::warning(&contention));
        findings.extend(
            self.runs
                .iter()
                .any(|run| run.verdict == Verdict::NotExact)
                .then(|| "Actions were lost or repeated.".into()),
        );
        findings.extend(self.gate.iter().flat_map(Gate::findings));
        findings
    }
}

impl Display for BenchReport {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let rows: Vec<_> =
            [COLUMNS.map(String::from).into()].into_iter().chain(self.runs.iter().map(Run::cells)).collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        for row in &rows {
            let cells: Vec<_> =
                row.iter().enumerate().map(|(column, cell)| format!("{cell:>0$}", width(column))).collect();
            writeln!(out, "{}", cells.join("  "))?;
        }
        self.findings().iter().try_for_each(|finding| write!(out, "\n{finding}"))
    }
}
