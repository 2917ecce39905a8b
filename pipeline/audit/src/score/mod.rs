//! One user's scores.

mod breakdown;
mod candidates;
mod clustering;
mod comparison;
mod cross_validation;
mod figures;
mod placebo;
mod plot_data;
mod rare;
mod scorer;
mod utility;
mod verdict;
mod whole_days;

use std::collections::BTreeMap;

use adaparl_schemas::Decision;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

pub use self::breakdown::SignalFigures;
pub use self::comparison::Control;
use self::cross_validation::CrossValidation;
pub(crate) use self::cross_validation::{EXTERNAL, Knowledge, Prediction};
pub use self::figures::{Figures, StateFigures};
pub use self::plot_data::{Calendar, PlotData};
pub use self::utility::Utility;
pub(crate) use self::utility::mean;
pub use self::verdict::Verdict;
pub(crate) use self::verdict::is_any_above;
pub use self::whole_days::WholeDays;
use crate::attacks::{OtherHomes, windows};
use crate::error::Error;
use crate::log::{Log, Rows};
use crate::options::View;
use crate::series::{ActionSeries, Continuity, Series};
use crate::stats::{Contingency, DayGrid};

/// In a log of over twice as many days, the latest weeks get attackers who were trained on these alone.
const RETRAINING_DAYS: usize = 28;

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
    /// The policy that their decisions name. Several are joined by `+`.
    #[serde(default)]
    pub policy: Option<String>,
    /// Whether they are scored against labels, and not against the inferred state.
    pub labelled: bool,
    /// Whether they are scored against nothing better than adaparl's own inference.
    #[serde(default)]
    pub inferred: bool,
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
    /// The steps at which adaparl did not know the state. Unless they have a label, they are not scored.
    #[serde(default)]
    pub unknown_steps: u64,
    /// Whether no step has a state or a label, as in a home that never sent a reading.
    #[serde(default)]
    pub never_heard: bool,
    /// Gaps and repeats.
    pub continuity: Continuity,
    /// The same figures for parts of the time, if it is longer than a week.
    pub periods: Vec<Period>,
    /// The figures of the last two weeks, if the log has three.
    #[serde(default)]
    pub latest: Option<Figures>,
    /// What each signal gives away by itself, if there are several.
    #[serde(default)]
    pub signals: Vec<SignalFigures>,
    /// How much of the user's usual day the actions show to someone who does not know it, from 0 to 1.
    #[serde(default)]
    pub habit_shown: Option<f64>,
    /// For a user with no labels, each state's advantage as an attacker from other homes expects it.
    #[serde(default)]
    pub estimates: BTreeMap<String, f64>,
}

impl UserScore {
    /// The greatest advantage that bears on the secret, or with none on any state.
    pub(crate) fn exposure(&self, secret: Option<&str>) -> Option<f64> {
        let shown =
            self.advantages(secret).into_iter().filter(|it| it.interval.is_some_and(|[low, _]| low > 0.0));
        shown.chain(self.figures.advantage_for(secret)).map(|advantage| advantage.value).reduce(f64::max)
    }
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
    let (log, _) = Rows::from_decisions(decisions)?.into_log(time_zone, View::Actions)?;
    let knowledge = Knowledge { user: &log.user, other_homes: &OtherHomes::default(), external: &[] };
    Ok(Scored::new(&log, depth, knowledge).score)
}

/// A score, with what it takes to draw its pictures.
pub(crate) struct Scored {
    pub score: UserScore,
    series: Series,
    validation: Option<CrossValidation>,
}

impl Scored {
    pub fn new(log: &Log, depth: Depth, knowledge: Knowledge) -> Self {
        let (series, is_full) = (Series::new(log), depth == Depth::Full);
        let actions = most_telling(&series);
        let attacks = attack(&series, actions, knowledge, is_full);
        let validation = attacks.as_ref().map(|(validation, _)| validation);
        let figures = |days| {
            Figures::new(&series, actions, days, validation.zip(attacks.as_ref().map(|(_, grid)| grid)))
        };
        let whole = figures(0..series.days.len());
        let periods = validation.map(|_| periods(&series)).unwrap_or_default();
        let latest = match series.days.len() {
            _ if validation.is_none() => None,
            days if days <= 2 * RETRAINING_DAYS => series.latest_days().map(figures),
            days => {
                retrained(&Series::from_row(log, series.days[days - RETRAINING_DAYS].rows.start), knowledge)
            }
        };
        let beats_clock = whole.best_attack_accuracy > whole.clock_accuracy;
        let lacks_labels =
            is_full && (series.inferred || series.days.is_empty()) && series.actions.rows() > 0;
        let mut score = UserScore {
            user: log.user.to_string(),
            policy: log.policy.clone(),
            labelled: series.labelled,
            inferred: series.inferred,
            inference_accuracy: mean(
                series.facts.iter().flatten().filter_map(|fact| Some(f64::from(fact.label? == fact.state?))),
            ),
            window_clustering_accuracy: is_full.then(|| window_accuracy(&series, actions)).flatten(),
            best_attacker: validation
                .and_then(CrossValidation::winner)
                .filter(|_| beats_clock)
                .map(String::from),
            attackers: validation.map(|validation| validation.accuracies(whole.steps)).unwrap_or_default(),
            figures: whole,
            unknown_steps: log.facts.iter().filter(|fact| fact.state.is_none()).count() as u64,
            never_heard: !log.facts.is_empty() && log.states.is_empty(),
            continuity: series.continuity,
            periods: periods
                .into_iter()
                .map(|(index, days)| Period { index, figures: figures(days) })
                .collect(),
            latest,
            signals: validation
                .map(|validation| breakdown::by_signal(&series, validation))
                .unwrap_or_default(),
            habit_shown: validation.and_then(|validation| {
                let signals = series.signals().chain(&series.joint);
                signals
                    .filter_map(|actions| breakdown::habit_shown(&series, actions, validation))
                    .reduce(f64::max)
            }),
            estimates: if lacks_labels {
                breakdown::estimates(&series, knowledge.other_homes)
            } else {
                BTreeMap::new()
            },
        };
        score.judge(None);
        Self { score, series, validation: attacks.map(|(validation, _)| validation) }
    }

    pub fn plot(&self) -> PlotData {
        PlotData::new(&self.score.user, &self.series, self.validation.as_ref())
    }
}

fn attack(
    series: &Series,
    actions: &ActionSeries,
    knowledge: Knowledge,
    is_wanted: bool,
) -> Option<(CrossValidation, DayGrid)> {
    let is_possible = series.days.len() > 1 && series.states.len() > 1;
    (is_wanted && is_possible)
        .then(|| (CrossValidation::run(series, knowledge), DayGrid::new(series, actions)))
}

/// The figures of the latest weeks of a series, by attackers who know no other.
fn retrained(series: &Series, knowledge: Knowledge) -> Option<Figures> {
    let actions = most_telling(series);
    let (validation, grid) = attack(series, actions, knowledge, true)?;
    Some(Figures::new(series, actions, series.latest_days()?, Some((&validation, &grid))))
}

/// The signal, or the signals' combination, that has the most mutual information with the state.
fn most_telling(series: &Series) -> &ActionSeries {
    let bits = |actions: &&ActionSeries| {
        let pairs = series.all_scored(&series.days).map(|(row, state)| (state, actions.symbol[row].into()));
        Contingency::of(series.states.len(), actions.symbols, pairs).mi_bits()
    };
    let signals: Vec<&ActionSeries> = series.contents().chain(&series.joint).collect();
    signals[candidates::best(&signals, bits).unwrap_or(0)]
}

fn window_accuracy(series: &Series, actions: &ActionSeries) -> Option<f64> {
    let states = series.states.len();
    let clusters = (states > 0).then(|| windows::clusters(actions, states))??;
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
