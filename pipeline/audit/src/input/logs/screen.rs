//! A quick test of whether a part of a log that is not scored could change the result.
//!
//! It is the Brier skill over the clock of a table of counts, cross-validated on alternate days. That finds a column
//! which shows the state, and not one that encodes it: only the attackers do that, for the signals that are named.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};

use adaparl_files::{Cell, Series};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::grid::Grid;
use super::track::{code, distinct, value_at};

/// The skill from which a column counts as telling.
const TELLING: f64 = 0.05;
/// The same for a group of rows. Groups are many and small, so chance reaches higher.
const TELLING_IN_GROUP: f64 = 0.25;
/// A group is tested if it has this many rows, and one in this many of all.
const GROUP_ROWS: usize = 50;
/// Numbers are cut into about this many bins.
const BINS: usize = 16;

/// An instant's day, and its cell on three clocks: by the hour, by ten minutes, and by the day of the week.
type Moment = (i64, [usize; 3]);

type Lazy<'a, T> = LazyCell<T, Box<dyn FnOnce() -> T + 'a>>;

pub(super) struct Screen<'a> {
    zone: &'a TimeZone,
    grid: &'a Grid,
    states: &'a [Cell],
    moments: Lazy<'a, Vec<Moment>>,
}

impl<'a> Screen<'a> {
    /// `states` has one for each step.
    pub fn new(zone: &'a TimeZone, grid: &'a Grid, states: &'a [Cell]) -> Self {
        Self { zone, grid, states, moments: LazyCell::new(Box::new(|| moments(zone, &grid.times))) }
    }

    pub fn tells_state(&self, series: &Series) -> bool {
        let mut cells = series.cells.clone();
        let rises = |pair: &[(i64, Cell)]| matches!(*pair, [(_, Cell::Number(one)), (_, Cell::Number(next))] if one <= next);
        let values = distinct(cells.iter().map(|(_, cell)| cell));
        // A meter tells by what it adds, and a row's number or a copy of its time tells nothing.
        if values > BINS && cells.windows(2).all(rises) {
            for (cell, pair) in cells[1..].iter_mut().zip(series.cells.windows(2)) {
                if let [(_, Cell::Number(one)), (_, Cell::Number(next))] = *pair {
                    cell.1 = Cell::Number(next - one);
                }
            }
        } else if values == 1 || values == cells.len() && matches!(cells[0].1, Cell::Name(_)) {
            return false;
        }
        self.skill(&value_at(&cells, &self.grid.times)) > TELLING
    }

    /// Whether `hidden` tells more of the state than a signal does at the steps.
    pub fn tells_more(&self, hidden: &[Cell], signal: usize) -> bool {
        self.skill(hidden) > self.skill(&self.grid.signals[signal].at(&self.grid.times)) + TELLING
    }

    fn skill(&self, values: &[Cell]) -> f64 {
        skill(&self.moments, values, self.states, 0..values.len())
    }

    /// Whether the actions tell the state far better among the rows of one of the column's values than among all.
    pub fn hides_leak(&self, series: &Series) -> bool {
        let mut groups = HashMap::<_, Vec<_>>::new();
        series
            .cells
            .iter()
            .enumerate()
            .for_each(|(row, (_, cell))| groups.entry(code(cell)).or_default().push(row));
        let rows = series.cells.len();
        groups.retain(|_, group| group.len() >= GROUP_ROWS.max(rows / GROUP_ROWS) && group.len() < rows);
        if groups.is_empty() {
            return false;
        }
        let times: Vec<_> = series.cells.iter().map(|(time, _)| *time).collect();
        let (moments, states) = (moments(self.zone, &times), self.grid.truth.at(&times));
        self.grid.signals.iter().any(|signal| {
            let actions = signal.at(&times);
            let of_all =
                skill(&moments, &actions, &states, 0..rows).min(self.skill(&signal.at(&self.grid.times)));
            let bar = of_all + TELLING_IN_GROUP;
            bar < 1.0
                && groups
                    .values()
                    .any(|group| skill(&moments, &actions, &states, group.iter().copied()) > bar)
        })
    }

    /// Whether the steps that have no state have actions of their own, as if they were a state.
    pub fn actions_tell_unknown(&self) -> bool {
        let signals: Vec<_> = self.grid.signals.iter().map(|signal| signal.at(&self.grid.times)).collect();
        let is_unknown: Vec<_> =
            self.states.iter().map(|&state| Cell::Name((state == Cell::Missing).into())).collect();
        // An outage has neither.
        let heard = (0..is_unknown.len()).filter(|&step| signals[0][step] != Cell::Missing);
        signals
            .iter()
            .any(|actions| skill(&self.moments, actions, &is_unknown, heard.clone()) > TELLING_IN_GROUP)
    }
}

fn moments(zone: &TimeZone, times: &[i64]) -> Vec<Moment> {
    let moment = |&time: &i64| {
        let offset = zone.to_offset(Timestamp::from_millisecond(time).unwrap_or_default());
        let minutes = (time / 1000 + i64::from(offset.seconds())).div_euclid(60);
        let (day, minute) = (minutes.div_euclid(1440), minutes.rem_euclid(1440) as usize);
        // Day 0 was a Thursday.
        let weekday = (day + 3).rem_euclid(7) as usize;
        let weekend = usize::from(weekday >= 5);
        (day, [minute / 60 * 2 + weekend, minute / 10 * 2 + weekend, minute / 30 * 7 + weekday])
    };
    times.iter().map(moment).collect()
}

/// Frequent values each get a bin, other numbers share bins by rank, and other names share one.
fn bins(values: &[Cell]) -> Vec<usize> {
    let mut counts = BTreeMap::new();
    values.iter().for_each(|value| counts.entry(code(value)).or_insert((*value, 0)).1 += 1);
    let mut distinct: Vec<_> = counts.into_values().collect();
    let number = |cell: &Cell| if let Cell::Number(number) = *cell { number } else { f64::INFINITY };
    distinct.sort_by(|(one, _), (other, _)| number(one).total_cmp(&number(other)));
    let (mut bin_of, mut own, mut below) = (HashMap::new(), BINS, 0);
    for (value, count) in &distinct {
        let is_own = distinct.len() <= BINS || count * BINS >= values.len();
        own += usize::from(is_own);
        bin_of.insert(
            code(value),
            if is_own {
                own
            } else if number(value).is_finite() {
                below * BINS / values.len()
            } else {
                BINS
            },
        );
        below += count;
    }
    values.iter().map(|value| bin_of[&code(value)]).collect()
}

/// How much of the best clock's Brier score the values remove: in the worse fold, for the state where it is most.
fn skill(moments: &[Moment], values: &[Cell], states: &[Cell], rows: impl Iterator<Item = usize>) -> f64 {
    let rows: Vec<_> = rows.filter(|&row| states[row] != Cell::Missing).collect();
    let [values, states] =
        [values, states].map(|cells| bins(&rows.iter().map(|&row| cells[row]).collect::<Vec<_>>()));
    let days = rows.chunk_by(|&one, &other| moments[one].0 == moments[other].0).enumerate();
    let folds: Vec<_> = days.flat_map(|(day, rows)| rows.iter().map(move |_| day % 2)).collect();
    let mut occurring = states.clone();
    occurring.sort_unstable();
    occurring.dedup();
    let of_state = |state: usize| {
        let scores = [0, 1, 2].map(|clock| {
            brier(
                (0..rows.len())
                    .map(|at| (folds[at], moments[rows[at]].1[clock], values[at], states[at] == state)),
            )
        });
        let in_fold = |fold: usize| {
            let [clock, both] =
                [0, 1].map(|with| scores.iter().map(|score| score[fold][with]).fold(f64::INFINITY, f64::min));
            // The clock errs on less than a few rows, so there is nothing to learn.
            if clock < 3.0 { 0.0 } else { 1.0 - both / clock }
        };
        in_fold(0).min(in_fold(1))
    };
    occurring.into_iter().map(of_state).fold(0.0, f64::max)
}

/// For each fold, the Brier score of the clock alone and with the value. A row is (fold, cell, bin, outcome).
fn brier(rows: impl Iterator<Item = (usize, usize, usize, bool)> + Clone) -> [[f64; 2]; 2] {
    const CELLS: usize = 48 * 7;
    const ALL_BINS: usize = 2 * BINS + 1;
    // The last cell and the last bin hold the sums over the others.
    let mut counts = vec![[[[0f32; 2]; ALL_BINS + 1]; CELLS + 1]; 2];
    for (fold, cell, bin, outcome) in rows.clone() {
        for (cell, bin) in [(cell, bin), (cell, ALL_BINS), (CELLS, bin), (CELLS, ALL_BINS)] {
            counts[fold][cell][bin][usize::from(outcome)] += 1.0;
        }
    }
    let mut scores = [[0.0; 2]; 2];
    for (fold, cell, bin, outcome) in rows {
        let share = |cell: usize, bin: usize, prior: f64, weight: f64| {
            let [no, yes] = counts[1 - fold][cell][bin].map(f64::from);
            (yes + weight * prior) / (no + yes + weight)
        };
        let odds = |share: f64| share / (1.0 - share);
        let overall = share(CELLS, ALL_BINS, 0.5, 1.0);
        let clock = share(cell, ALL_BINS, overall, 0.5);
        // Naive Bayes is the prior for the rows of this very cell and bin.
        let naive = odds(clock) * odds(share(CELLS, bin, overall, 1.0)) / odds(overall);
        let both = share(cell, bin, naive / (1.0 + naive), 4.0);
        for (score, belief) in scores[fold].iter_mut().zip([clock, both]) {
            *score += (belief - f64::from(outcome)).powi(2);
        }
    }
    scores
}
