//! A user's days on common slots, so that any day's states pair quickly with any day's actions.

use std::ops::Range;

use super::Contingency;
use crate::attacks::features::{self, Feature, Moving};
use crate::series::{ActionSeries, DAY_SECONDS, Series};

const QUARTERS: usize = 4;
const MIN_SLOT_SECONDS: usize = 300;

/// A stretch of slots with one state, within one quarter of the day.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stretch {
    start: usize,
    end: usize,
    /// The quarter times the number of states, plus the state.
    cell: usize,
}

pub(super) struct GridDay {
    pub stretches: Vec<Stretch>,
    /// For each slot and for the day's end, the line of `counts` that sums all before it.
    before: Vec<u32>,
    /// From 0, Monday.
    pub weekday: i8,
    /// Which part of the day has rows: a short day is swapped only with its like.
    pub hours: (u32, u32),
}

/// The day that gives the states, and the day that gives the actions.
pub(super) type Pair = (usize, usize);

pub(crate) struct DayGrid {
    pub(super) days: Vec<GridDay>,
    pub(super) states: usize,
    /// Each view's columns in a line of `counts`. The first view is the action itself.
    views: Vec<Range<usize>>,
    width: usize,
    /// Running counts of every view's values, a line for each filled slot. They wrap, and only differences are used.
    counts: Vec<u16>,
    /// n·log₂(n), for every count that can occur.
    n_log_n: Vec<f64>,
}

impl DayGrid {
    /// `actions` is the signal that is looked at most closely.
    pub fn new(series: &Series, actions: &ActionSeries) -> Self {
        let (states, mut views) = (series.states.len(), views(actions));
        let others = series.signals().filter(|other| other.name != actions.name);
        views.extend(others.map(|other| other.symbol.clone()).filter(features::varies));
        let mut columns: Vec<Range<usize>> = Vec::new();
        for view in &views {
            let start = columns.last().map_or(0, |last| last.end);
            columns.push(start..start + view.iter().max().map_or(1, |&last| usize::from(last) + 1));
        }
        let width = columns[columns.len() - 1].end;
        let slot_seconds =
            ((actions.cadence.covering + 500) as usize / 1000).clamp(MIN_SLOT_SECONDS, DAY_SECONDS);
        let slots = DAY_SECONDS.div_ceil(slot_seconds);

        let (mut counts, mut days) = (vec![0u16; width], Vec::new());
        for day in &series.days {
            let mut row_in = vec![None; slots];
            day.rows
                .clone()
                .rev()
                .for_each(|row| row_in[actions.second[row] as usize / slot_seconds] = Some(row));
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
            let part =
                |row: usize| if actions.cadence.regular { actions.second[row] / (3 * 3600) } else { 0 };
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

    /// The plug-in information of the state and the action, in bits.
    pub(super) fn plug_in_bits(&self, pairs: &[Pair]) -> f64 {
        let table = self.table(pairs);
        let cells = table.chunks(self.width).enumerate().flat_map(|(cell, counts)| {
            let actions = counts[self.views[0].clone()].iter().enumerate();
            actions.map(move |(action, &count)| ((cell % self.states, action), count))
        });
        Contingency::of_counts(self.states, self.views[0].len(), cells).mi_bits()
    }

    /// Counts by quarter, state and column.
    fn table(&self, pairs: &[Pair]) -> Vec<u32> {
        let mut table = vec![0; QUARTERS * self.states * self.width];
        for &(states, actions) in pairs {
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

    /// Each view's information given the quarter, in bits: about the state, then about each state against the rest.
    pub(super) fn information(&self, pairs: &[Pair]) -> Vec<Vec<f64>> {
        let (table, term) = (self.table(pairs), |count: u32| self.n_log_n[count as usize]);
        let total = |counts: &[u32]| counts[self.views[0].clone()].iter().sum::<u32>();
        // For each question, a sum for each column and one that all views share.
        let mut sums = vec![(vec![0.0; self.width], 0.0); 1 + self.states];
        let ([whole], of_states) =
            sums.split_first_chunk_mut().expect("the whole state is the first question");
        let mut rows = 0;
        for quarter in table.chunks(self.states * self.width) {
            let mut margin = vec![0; self.width];
            for counts in quarter.chunks(self.width) {
                margin.iter_mut().zip(counts).for_each(|(margin, count)| *margin += count);
            }
            let in_quarter = total(&margin);
            for (counts, own) in
                quarter.chunks(self.width).zip(&mut *of_states).filter(|(counts, _)| total(counts) > 0)
            {
                for (((whole, own), &count), &all) in
                    whole.0.iter_mut().zip(&mut own.0).zip(counts).zip(&margin)
                {
                    *whole += term(count);
                    *own += term(count) + term(all - count) - term(all);
                }
                whole.1 -= term(total(counts));
                own.1 += term(in_quarter) - term(total(counts)) - term(in_quarter - total(counts));
            }
            whole.0.iter_mut().zip(&margin).for_each(|(sum, &count)| *sum -= term(count));
            (whole.1, rows) = (whole.1 + term(in_quarter), rows + in_quarter);
        }
        let bits = |(columns, shared): (Vec<f64>, f64)| {
            let of_view = |view: &Range<usize>| {
                (columns[view.clone()].iter().sum::<f64>() + shared) / f64::from(rows.max(1))
            };
            self.views.iter().map(of_view).collect()
        };
        sums.into_iter().map(bits).collect()
    }
}

/// The action, then coarse forms of what the other attackers read.
fn views(actions: &ActionSeries) -> Vec<Feature> {
    let coarse = |feature: Feature, offset: u8, bins_to_one: u8| -> Feature {
        feature.iter().map(|bin| (bin.saturating_sub(offset) / bins_to_one).min(5)).collect()
    };
    let runs = features::runs(actions);
    let mut views = vec![
        coarse(runs.length, 0, 4),
        coarse(runs.elapsed, 0, 4),
        Moving::actions(actions).mean(5, 5, 6),
        Moving::jumps(actions, 1).mean(5, 5, 4),
        coarse(features::lateness(actions), 17, 5),
    ];
    views.extend(features::waits(actions, 1).map(|waits| coarse(waits, 25, 3)));
    views.retain(features::varies);
    views.insert(0, actions.symbol.clone());
    views
}
