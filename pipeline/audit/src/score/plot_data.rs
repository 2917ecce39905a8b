//! The data behind one user's pictures, of a size that does not grow with the rows.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::clustering::Clustering;
use super::utility::values;
use crate::log::{Act, Fact};
use crate::series::{ActionSeries, DAY_SECONDS, Day, Series};

const CURVE_POINTS: usize = 240;
const CALENDAR_DAYS: usize = 35;
/// The most cells across the hours that a calendar shows.
const CELLS: usize = 144;
/// The most shades of action in it.
const SHADES: usize = 8;

/// The PMV histogram has this many bins from −3 to 3. The outer two take all beyond.
const VOTE_BINS: usize = 24;

/// What the report draws for one user.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PlotData {
    /// Whom it shows.
    pub user: String,
    /// The learner's own mutual information: days since the start, and bits.
    pub mi_bits: Vec<(f64, f64)>,
    /// Its bound λ, in the same form.
    pub lambda_bits: Vec<(f64, f64)>,
    /// k-means' inertia for k from 1.
    pub inertia: Vec<f64>,
    /// Steps at home by predicted mean vote, in quarters of a vote from −3 to 3.
    pub pmv_histogram: Vec<u64>,
    /// The last five weeks by day and hour.
    pub calendar: Calendar,
    /// For each state whose action differs steadily from the others' at the same hour, the median difference.
    #[serde(default)]
    pub shifts: std::collections::BTreeMap<String, f64>,
}

/// States by day and time of day: a string for each day, with a character for each cell.
///
/// The character `0` + n is the user's state n. `-` is a cluster that matches no state, and a space is no data.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Calendar {
    /// The days.
    pub dates: Vec<Date>,
    /// When the first cell starts, in seconds since midnight.
    pub start_second: usize,
    /// The length of a cell.
    pub cell_seconds: usize,
    /// The true states.
    pub truth: Vec<String>,
    /// k-means' clusters, each as the state that it is matched with.
    pub clusters: Vec<String>,
    /// The strongest attacker's predictions.
    pub attack: Vec<String>,
    /// The main signal, where `0` + n is shade n.
    #[serde(default)]
    pub actions: Vec<String>,
    /// Each shade's actions.
    #[serde(default)]
    pub shades: Vec<String>,
}

impl PlotData {
    pub(super) fn new(user: &str, series: &Series, guesses: Option<&[u8]>) -> Self {
        if series.days.is_empty() {
            return Self { user: user.to_owned(), ..Self::default() };
        }
        let mut pmv_histogram = vec![0; VOTE_BINS];
        for vote in values(&adaparl_schemas::Summary::TIME_IN_COMFORT, series, &series.days) {
            // A vote of exactly 0.5 is comfortable, so it belongs to the bin below.
            let vote = if vote == 0.5 { 0.49 } else { vote };
            pmv_histogram[(((vote + 3.0) / 6.0 * VOTE_BINS as f64) as usize).min(VOTE_BINS - 1)] += 1;
        }
        let clustering = Clustering::new(series, &series.days);
        Self {
            user: user.to_owned(),
            mi_bits: curve(series, |fact| fact.mi_bits),
            lambda_bits: curve(series, |fact| fact.lambda_bits),
            inertia: clustering.inertia.clone(),
            pmv_histogram,
            shifts: crate::report::shifts(series),
            calendar: Calendar::new(series, &clustering, guesses),
        }
    }
}

fn curve(series: &Series, value: fn(&Fact) -> Option<f32>) -> Vec<(f64, f64)> {
    let facts = series.facts.iter().step_by(series.facts.len().div_ceil(CURVE_POINTS)).flatten();
    let day = |fact: &Fact| (fact.time - series.actions.time[0]) as f64 / (1000 * DAY_SECONDS) as f64;
    facts.filter_map(|fact| Some((day(fact), value(fact)?.into()))).collect()
}

impl Calendar {
    fn new(series: &Series, clustering: &Clustering, guesses: Option<&[u8]>) -> Self {
        let (actions, days) =
            (&series.actions, &series.days[series.days.len().saturating_sub(CALENDAR_DAYS)..]);
        let step = (actions.cadence.covering as usize / 1000).clamp(1, DAY_SECONDS);
        let seconds = || series.all_scored(days).map(|(row, _)| actions.second[row] as usize);
        let span = seconds().max().unwrap_or(0) - seconds().min().unwrap_or(0) + 1;
        let cell_seconds = step * span.div_ceil(CELLS * step);
        let shades = actions.symbols.min(SHADES);
        let shade = |row: usize| usize::from(actions.symbol[row]) * shades / actions.symbols;
        let cell = |row: usize| actions.second[row] as usize / cell_seconds;
        let cells = || series.all_scored(days).map(|(row, _)| cell(row));
        let (first, last) = (cells().min().unwrap_or(0), cells().max().unwrap_or(0));
        let draw = |state_at: &dyn Fn(usize) -> Option<u8>| {
            let line = |day: &Day| {
                let mut line = vec![' '; last + 1 - first];
                for (row, _) in series.scored(day) {
                    line[cell(row) - first] = state_at(row).map_or('-', |state| char::from(b'0' + state));
                }
                String::from_iter(line)
            };
            days.iter().map(line).collect()
        };
        let elbow = clustering.elbow;
        let (clusters, matching) = (clustering.clusters(elbow), clustering.against_truth(elbow).matching());
        Self {
            dates: days.iter().map(|day| day.date).collect(),
            start_second: first * cell_seconds,
            cell_seconds,
            actions: draw(&|row| Some(shade(row) as u8)),
            shades: (0..shades)
                .map(|own| name(actions, (0..actions.rows()).filter(|&row| shade(row) == own)))
                .collect(),
            truth: draw(&|row| series.truth[row]),
            clusters: draw(&|row| matching[clusters(row)].map(|state| state as u8)),
            attack: guesses
                .map(|guesses| {
                    draw(&|row| Some(guesses[series.steps.partition_point(|step| step.row() < row)]))
                })
                .unwrap_or_default(),
        }
    }
}

/// The action of these rows, or the range of them.
fn name(actions: &ActionSeries, rows: impl Iterator<Item = usize> + Clone) -> String {
    let levels = rows.map(|row| actions.level[row]);
    let [low, high] =
        [levels.clone().min(), levels.max()].map(|level| match actions.levels[level.unwrap_or(0) as usize] {
            Act::Number(number) => ((number * 100.0).round() / 100.0).to_string(),
            Act::Name(name) => actions.names[usize::from(name)].to_string(),
            Act::Silent => "nothing".to_owned(),
        });
    if low == high { low } else { format!("{low} to {high}") }
}
