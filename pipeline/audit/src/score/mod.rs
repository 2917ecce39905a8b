//! One user's scores.

mod clustering;
mod cross_validation;
mod figures;
mod plot_data;
mod scorer;
mod utility;

use adaparl_schemas::Decision;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use self::cross_validation::CrossValidation;
pub use self::figures::{Figures, StateFigures, Verdict};
pub use self::plot_data::{Calendar, PlotData};
pub use self::utility::Utility;
pub(crate) use self::utility::mean;
use crate::log::{Log, Rows};
use crate::series::{Continuity, Series};
use crate::stats::{Contingency, DayGrid};
use crate::{Error, attacks};

/// Periods are whole weeks, and as short as this many of them allow.
const MAX_PERIODS: usize = 8;

/// How much of the audit to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// k-means on single actions, plug-in mutual information and utility. The verdict is left open.
    Cheap,
    /// Every attacker, the test, the intervals and the periods.
    Full,
}

/// All that the audit finds about one user. The figures of the whole time are at the top level.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UserScore {
    /// Whose they are.
    pub user: String,
    /// Whether they are scored against labels, and not against the inferred state.
    pub labelled: bool,
    /// How often the inferred state matches the label.
    pub inference_accuracy: Option<f64>,
    /// The figures of the whole time.
    #[serde(flatten)]
    pub figures: Figures,
    /// As `clustering_accuracy_known_k`, for k-means on windows of nine actions.
    pub window_clustering_accuracy: Option<f64>,
    /// The attacker behind `best_attack_accuracy`; `None` if none beats the clock.
    pub best_attacker: Option<String>,
    /// Each attacker's accuracy on days that it never saw. One with nothing to read is left out.
    pub attackers: Vec<(String, f64)>,
    /// Gaps and repeats.
    pub continuity: Continuity,
    /// The same figures for parts of the time, if it is longer than a week.
    pub periods: Vec<Period>,
}

/// The figures of some consecutive weeks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Period {
    /// Its place among the user's periods, from 0. A period without rows is left out.
    pub index: usize,
    /// The figures, from the attackers that were fitted to the whole time.
    #[serde(flatten)]
    pub figures: Figures,
}

/// Scores one user's decisions, in any order, by the clock of `time_zone`.
pub fn score_decisions(
    decisions: &[Decision],
    time_zone: &TimeZone,
    depth: Depth,
) -> Result<UserScore, Error> {
    Ok(Scored::new(Rows::from_decisions(decisions)?.into_log(time_zone)?.0, depth).score)
}

/// A score, with what it takes to draw its pictures.
pub(crate) struct Scored {
    pub score: UserScore,
    series: Series,
    validation: Option<CrossValidation>,
}

impl Scored {
    pub fn new(log: Log, depth: Depth) -> Self {
        let user = log.user.to_string();
        let series = Series::new(log);
        let can_attack = depth == Depth::Full && series.days.len() > 1 && series.states.len() > 1;
        let (validation, grid) =
            can_attack.then(|| (CrossValidation::run(&series), DayGrid::new(&series))).unzip();
        let figures = |days| Figures::new(&series, days, validation.as_ref().zip(grid.as_ref()));
        let whole = figures(0..series.days.len());
        let periods = if can_attack { periods(&series) } else { Vec::new() };
        let beats_clock = whole.best_attack_accuracy > whole.clock_accuracy;
        let score = UserScore {
            user,
            labelled: series.labelled,
            inference_accuracy: mean(
                series.facts.iter().flatten().filter_map(|fact| Some(f64::from(fact.label? == fact.state))),
            ),
            figures: whole,
            window_clustering_accuracy: (depth == Depth::Full).then(|| window_accuracy(&series)).flatten(),
            best_attacker: validation
                .as_ref()
                .and_then(|validation| validation.winner)
                .filter(|_| beats_clock)
                .map(String::from),
            attackers: validation
                .as_ref()
                .map(|validation| validation.accuracies.clone())
                .unwrap_or_default(),
            continuity: series.continuity,
            periods: periods
                .into_iter()
                .map(|(index, days)| Period { index, figures: figures(days) })
                .collect(),
        };
        Self { score, series, validation }
    }

    pub fn plot(&self) -> PlotData {
        PlotData::new(&self.score.user, &self.series, self.validation.as_ref())
    }
}

fn window_accuracy(series: &Series) -> Option<f64> {
    let states = series.states.len();
    let clusters = (states > 0).then(|| attacks::windows::clusters(&series.actions, states))??;
    let pairs = series.all_scored(&series.days).map(|(row, state)| (state, clusters[row]));
    Some(Contingency::of(states, states, pairs).matched_accuracy())
}

fn days_between(first: Date, last: Date) -> usize {
    (first.duration_until(last).as_hours() / 24) as usize
}

/// Each period's place and days, or none if there is only one.
fn periods(series: &Series) -> Vec<(usize, std::ops::Range<usize>)> {
    let since_start = |date| days_between(series.days[0].date, date);
    let span = since_start(series.days[series.days.len() - 1].date) + 1;
    let length = 7 * span.div_ceil(7 * MAX_PERIODS);
    let start = |index: usize| series.days.partition_point(|day| since_start(day.date) < index * length);
    let count = if span > length { span.div_ceil(length) } else { 0 };
    (0..count)
        .map(|index| (index, start(index)..start(index + 1)))
        .filter(|(_, days)| !days.is_empty())
        .collect()
}
