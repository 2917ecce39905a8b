//! The one test behind the verdict: do a day's actions fit that day's states better than another day's?
//!
//! Whole days are swapped among days of the same kind, which keeps each stream's slow changes and
//! its daily and weekly habits. The statistic is the mutual information, within each quarter of the
//! day, of the state and each of several views of the actions; the largest, standardised, counts.

use std::collections::BTreeMap;
use std::ops::Range;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use statrs::function::factorial::ln_factorial;
use statrs::statistics::Statistics;

use super::Contingency;
use crate::attacks::features::{self, Feature, Moving};
use crate::series::{DAY_SECONDS, Overheard, Series};

/// The test's level.
pub(crate) const LEVEL: f64 = 0.025;

const DRAWS: usize = 199;
const QUARTERS: usize = 4;
const MIN_SLOT_SECONDS: usize = 300;

/// Days are swapped only with the same day of the week once that leaves this many arrangements.
const AMPLE_ARRANGEMENTS: f64 = 10_000.0;

/// A smaller excess is no evidence. Clock changes and uneven times cause as much.
const TOLERANCE_BITS: f64 = 0.002;

pub(crate) enum Outcome {
    PValue(f64),
    /// The days are too few, or too much alike, for any result to reach the level.
    TooFewArrangements,
}

/// A stretch of slots with one state, within one quarter of the day.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Stretch {
    start: usize,
    end: usize,
    /// The quarter times the number of states, plus the state.
    cell: usize,
}

struct GridDay {
    stretches: Vec<Stretch>,
    /// For each slot and for the day's end, the line of `counts` that sums all before it.
    before: Vec<u32>,
    weekday: i8,
    /// Which part of the day has rows: a short day is swapped only with its like.
    hours: (u32, u32),
}

/// A user's days on common slots, arranged so that any day's states pair quickly with any day's actions.
pub(crate) struct DayGrid {
    days: Vec<GridDay>,
    states: usize,
    /// Each view's columns in a line of `counts`. The first view is the action itself.
    views: Vec<Range<usize>>,
    width: usize,
    /// Running counts of every view's values, a line for each filled slot. They wrap, and only differences are used.
    counts: Vec<u16>,
    /// n·log₂(n), for every count that can occur.
    n_log_n: Vec<f64>,
}

impl DayGrid {
    pub fn new(series: &Series) -> Self {
        let (heard, states, views) = (&series.heard, series.states.len(), views(&series.heard));
        let mut columns: Vec<Range<usize>> = Vec::new();
        for view in &views {
            let start = columns.last().map_or(0, |last| last.end);
            columns.push(start..start + view.iter().max().map_or(1, |&last| usize::from(last) + 1));
        }
        let width = columns[columns.len() - 1].end;
        let slot_seconds =
            ((heard.cadence.covering + 500) as usize / 1000).clamp(MIN_SLOT_SECONDS, DAY_SECONDS);
        let slots = DAY_SECONDS.div_ceil(slot_seconds);

        let (mut counts, mut days) = (vec![0u16; width], Vec::new());
        for day in &series.days {
            let mut row_in = vec![None; slots];
            day.rows
                .clone()
                .rev()
                .for_each(|row| row_in[heard.second[row] as usize / slot_seconds] = Some(row));
            let (mut stretches, mut before) = (Vec::<Stretch>::new(), Vec::new());
            for (slot, row) in row_in.into_iter().enumerate() {
                let line = counts.len() - width;
                before.push((line / width) as u32);
                let Some(row) = row else { continue };
                counts.extend_from_within(line..);
                for (view, columns) in views.iter().zip(&columns) {
                    let count = &mut counts[line + width + columns.start + usize::from(view[row])];
                    *count = count.wrapping_add(1);
                }
                let Some(state) = series.truth[row] else { continue };
                let cell = slot * QUARTERS / slots * states + usize::from(state);
                match stretches.last_mut() {
                    Some(last) if last.cell == cell && last.end == slot => last.end += 1,
                    _ => stretches.push(Stretch { start: slot, end: slot + 1, cell }),
                }
            }
            before.push((counts.len() / width - 1) as u32);
            let part = |row: usize| if heard.cadence.regular { heard.second[row] / (3 * 3600) } else { 0 };
            let hours = (part(day.rows.start), part(day.rows.end - 1));
            days.push(GridDay {
                stretches,
                before,
                weekday: day.date.weekday().to_monday_zero_offset(),
                hours,
            });
        }
        let n_log_n = (0..counts.len() / width).map(|n| n as f64 * (n.max(1) as f64).log2()).collect();
        Self { days, states, views: columns, width, counts, n_log_n }
    }

    /// Tests the given days.
    pub fn test(&self, days: Range<usize>) -> Outcome {
        let mut kinds = self.kinds(days.clone(), |weekday| weekday);
        if self.arrangements(&kinds) < AMPLE_ARRANGEMENTS {
            kinds = self.kinds(days, |weekday| weekday / 5);
        }
        let arrangements = self.arrangements(&kinds).round();
        if arrangements < 1.0 / LEVEL {
            return Outcome::TooFewArrangements;
        }
        let (mut random, own) = (ChaCha8Rng::seed_from_u64(0), kinds.concat());
        let mut results = vec![self.information(own.iter().zip(&own))];
        while results.len() <= DRAWS {
            kinds.iter_mut().for_each(|kind| kind.shuffle(&mut random));
            let pairs = || kinds.iter().flatten().zip(&own);
            if pairs().any(|(&a, &b)| self.days[a].stretches != self.days[b].stretches) {
                results.push(self.information(pairs()));
            }
        }
        results[0].iter_mut().for_each(|observed| *observed -= TOLERANCE_BITS);

        let mut largest = vec![f64::MIN; results.len()];
        for view in 0..self.views.len() {
            let values = || results.iter().map(|result| result[view]);
            let (mean, spread) = (values().mean(), values().std_dev().max(1e-9));
            largest
                .iter_mut()
                .zip(values())
                .for_each(|(largest, value)| *largest = largest.max((value - mean) / spread));
        }
        let as_large = largest[1..].iter().filter(|&&drawn| drawn >= largest[0]).count();
        // The true arrangement is never drawn, and has this share of all that the draws stand for.
        let own_share = 1.0 / arrangements.min((DRAWS + 1) as f64);
        Outcome::PValue(own_share + (1.0 - own_share) * as_large as f64 / DRAWS as f64)
    }

    /// The mean plug-in information of states and actions when no day meets its own actions.
    pub fn null_bits(&self, days: Range<usize>) -> Option<f64> {
        let mut kinds = self.kinds(days, |weekday| weekday / 5);
        kinds.retain(|kind| kind.len() > 1);
        let turned = |turn: usize| {
            let pairs = kinds.iter().flat_map(|kind| {
                let others = kind.iter().cycle().skip(1 + (turn * 5 + 2) % (kind.len() - 1));
                kind.iter().zip(others)
            });
            let table = self.table(pairs);
            let cells = table.chunks(self.width).enumerate().flat_map(|(cell, counts)| {
                let actions = counts[self.views[0].clone()].iter().enumerate();
                actions.map(move |(action, &count)| ((cell % self.states, action), count))
            });
            Contingency::of_counts(self.states, self.views[0].len(), cells).mi_bits()
        };
        (!kinds.is_empty()).then(|| (0..8).map(turned).mean())
    }

    fn kinds(&self, days: Range<usize>, kind: fn(i8) -> i8) -> Vec<Vec<usize>> {
        let mut kinds = BTreeMap::<_, Vec<usize>>::new();
        days.for_each(|day| {
            kinds.entry((kind(self.days[day].weekday), self.days[day].hours)).or_default().push(day)
        });
        kinds.into_values().collect()
    }

    /// In how many distinguishable ways the states of the days can be swapped.
    fn arrangements(&self, kinds: &[Vec<usize>]) -> f64 {
        let within = |kind: &Vec<usize>| {
            let mut alike = BTreeMap::<_, u64>::new();
            kind.iter().for_each(|&day| *alike.entry(&self.days[day].stretches).or_default() += 1);
            ln_factorial(kind.len() as u64) - alike.into_values().map(ln_factorial).sum::<f64>()
        };
        kinds.iter().map(within).sum::<f64>().exp()
    }

    /// Counts by quarter, state and column, for pairs of a day's states and a day's actions.
    fn table<'a>(&self, pairs: impl Iterator<Item = (&'a usize, &'a usize)>) -> Vec<u32> {
        let mut table = vec![0; QUARTERS * self.states * self.width];
        for (&states, &actions) in pairs {
            let line = |slot: usize| {
                &self.counts[self.days[actions].before[slot] as usize * self.width..][..self.width]
            };
            for stretch in &self.days[states].stretches {
                let sums = table[stretch.cell * self.width..][..self.width].iter_mut();
                for ((sum, end), start) in sums.zip(line(stretch.end)).zip(line(stretch.start)) {
                    *sum += u32::from(end.wrapping_sub(*start));
                }
            }
        }
        table
    }

    /// For each view, its information about the state given the quarter, in bits.
    fn information<'a>(&self, pairs: impl Iterator<Item = (&'a usize, &'a usize)>) -> Vec<f64> {
        let (table, term) = (self.table(pairs), |count: u32| self.n_log_n[count as usize]);
        let (mut by_column, mut of_states, mut rows) = (vec![0.0; self.width], 0.0, 0);
        for quarter in table.chunks(self.states * self.width) {
            let mut margin = vec![0; self.width];
            for counts in quarter.chunks(self.width) {
                for ((sum, margin), &count) in by_column.iter_mut().zip(&mut margin).zip(counts) {
                    *sum += term(count);
                    *margin += count;
                }
                of_states -= term(counts[self.views[0].clone()].iter().sum());
            }
            by_column.iter_mut().zip(&margin).for_each(|(sum, &count)| *sum -= term(count));
            let in_quarter = margin[self.views[0].clone()].iter().sum();
            (of_states, rows) = (of_states + term(in_quarter), rows + in_quarter);
        }
        let bits = |view: &Range<usize>| {
            (by_column[view.clone()].iter().sum::<f64>() + of_states) / f64::from(rows.max(1))
        };
        self.views.iter().map(bits).collect()
    }
}

/// The action, then coarse forms of what the other attackers read.
fn views(heard: &Overheard) -> Vec<Feature> {
    let coarse = |feature: Feature, offset: u8, bins_to_one: u8| -> Feature {
        feature.iter().map(|bin| (bin.saturating_sub(offset) / bins_to_one).min(5)).collect()
    };
    let runs = features::runs(heard);
    let mut views = vec![
        coarse(runs.length, 0, 4),
        coarse(runs.elapsed, 0, 4),
        Moving::actions(heard).mean(5, 5, 6),
        Moving::jumps(heard, 1).mean(5, 5, 4),
        coarse(features::lateness(heard), 17, 5),
    ];
    views.extend(features::waits(heard, 1).map(|waits| coarse(waits, 25, 3)));
    views.retain(features::varies);
    views.insert(0, heard.symbol.clone());
    views
}
