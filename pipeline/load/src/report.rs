//! What a benchmark measured: as a table, as JSON and as a page.

use std::fmt::{self, Display, Formatter};

use adaparl_report::{Axis, Chart, Mark, Serde, Trace, colour, context, thousands};
use hdrhistogram::Histogram;
use serde::Serialize;

/// A benchmark's settings and its runs.
#[derive(Debug, Clone, Serialize)]
pub struct BenchReport {
    /// The version of adaparl that made the load.
    pub version: &'static str,
    /// The stages between the load and the actions.
    pub stages: &'static str,
    /// How many users there were.
    pub users: u64,
    /// The share of the steps that went to the hot users.
    pub hot_percent: u64,
    /// The first step that no user has had.
    pub next_step: i64,
    /// One for each rate.
    pub runs: Vec<Run>,
}

/// What one rate gave.
#[derive(Debug, Clone, Serialize)]
pub struct Run {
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
}

/// From a step's being due to a `read_committed` reader's having its action, in milliseconds.
#[derive(Debug, Clone, Serialize)]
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

const COLUMNS: [&str; 12] = [
    "offered/s",
    "achieved/s",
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
];

impl Run {
    fn cells(&self) -> Vec<String> {
        let latencies = self.latency_ms.as_ref().map(|ms| [ms.p50, ms.p90, ms.p99, ms.p999, ms.max]);
        let cost = self.worker_cpu_seconds.map(|seconds| 1e6 * seconds / self.steps as f64);
        let tenths = |value: Option<f64>| value.map_or("-".to_owned(), |value| format!("{value:.1}"));
        let rates =
            [self.offered_per_second, self.achieved_per_second].map(|rate| thousands(rate.round() as u64));
        let mut cells = Vec::from(rates);
        cells.extend((0..5).map(|index| tenths(latencies.map(|all| all[index]))));
        cells.extend([self.max_lag, self.lost, self.repeated].map(thousands));
        cells.extend([cost, self.worker_memory_bytes.map(|bytes| bytes as f64 / 1e6)].map(tenths));
        cells
    }
}

impl BenchReport {
    /// One self-contained page.
    pub fn html(&self) -> Result<String, adaparl_report::Error> {
        let timed = || self.runs.iter().filter_map(|run| Some((run, run.latency_ms.as_ref()?)));
        let milliseconds = || Axis::new("milliseconds").from_zero();
        let nines = |nines: f64| {
            let percentile = 100.0 * (1.0 - 0.1f64.powf(nines));
            if nines.fract() == 0.0 {
                format!("{percentile:.0$}", (nines as usize).saturating_sub(2))
            } else {
                String::new()
            }
        };
        let tails = timed().zip(colour::PALETTE.iter().cycle()).map(|((run, latency), &colour)| {
            let points = latency.quantiles.iter().map(|&(quantile, ms)| (-(1.0 - quantile).log10(), ms));
            Trace::new(
                &format!("{} a second", thousands(run.offered_per_second as u64)),
                colour,
                Mark::Line,
                points,
            )
        });
        let tails = Chart {
            x: Axis { label: nines, ..Axis::new("percentile").from_zero() },
            y: milliseconds(),
            traces: tails.collect(),
        };
        let by_rate = |name, colour, pick: fn(&Latency) -> f64| {
            let points = timed().map(|(run, latency)| (run.offered_per_second / 1000.0, pick(latency)));
            Trace::new(name, colour, Mark::LineWithPoints, points)
        };
        let sweep = Chart {
            x: Axis::new("thousands of steps offered a second").from_zero(),
            y: milliseconds(),
            traces: vec![by_rate("p50", colour::BLUE, |ms| ms.p50), by_rate("p99", colour::RED, |ms| ms.p99)],
        };
        let context = context! {
            report => Serde(self),
            columns => Serde(COLUMNS),
            rows => Serde(self.runs.iter().map(Run::cells).collect::<Vec<_>>()),
            tails => tails.html()?,
            sweep => sweep.html()?,
        };
        adaparl_report::render(include_str!("../templates/bench.html"), context)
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
        Ok(())
    }
}
