//! One series as a value at every instant: what a blank means, and how long a value stands.

use std::collections::HashSet;

use adaparl_files::{Cell, Series};
use adaparl_schemas::SmolStr;

use crate::series::Cadence;

/// Fewer rows can be evenly spaced, or all different, by chance.
pub(super) const ENOUGH_ROWS: usize = 30;

/// A series with one value for each of its instants. No cell is blank.
pub(super) struct Samples {
    pub name: SmolStr,
    pub values: Vec<(i64, Cell)>,
    /// Rows that equal the one before at their instant.
    pub repeats: u64,
    /// The instants of rows that differ from it. The last row stands.
    pub conflicts: Vec<i64>,
}

impl Samples {
    /// A blank is silence, unless its row is only there for news of something else.
    pub fn of_actions(series: &Series, truth_has_own_rows: bool) -> Self {
        let is_sparse = gives_only_changes(series);
        Self::new(series, |_, cell| match cell {
            Cell::BlankBesideAction => !is_sparse,
            Cell::BlankBesideState => !truth_has_own_rows,
            _ => true,
        })
    }

    pub fn new(series: &Series, keep: impl Fn(&[(i64, Cell)], Cell) -> bool) -> Self {
        let mut samples =
            Self { name: series.name.clone(), values: Vec::new(), repeats: 0, conflicts: Vec::new() };
        for instant in series.cells.chunk_by(|one, other| one.0 == other.0) {
            for &(time, cell) in instant.iter().filter(|(_, cell)| keep(instant, *cell)) {
                let cell = if is_blank(cell) { Cell::Missing } else { cell };
                match samples.values.last_mut() {
                    Some(last) if *last == (time, cell) => samples.repeats += 1,
                    Some(last) if last.0 == time => {
                        last.1 = cell;
                        samples.conflicts.push(time);
                    }
                    _ => samples.values.push((time, cell)),
                }
            }
        }
        samples
    }

    pub fn times(&self) -> Vec<i64> {
        self.values.iter().map(|(time, _)| *time).collect()
    }

    pub fn is_constant(&self) -> bool {
        self.values.windows(2).all(|pair| pair[0].1 == pair[1].1)
    }

    /// The wait between its rows, if it is sampled at even steps and not at its changes.
    pub fn step(&self) -> Option<i64> {
        let codes: Vec<_> = self.values.iter().map(|(_, cell)| code(cell)).collect();
        even_step(&self.times(), &codes).filter(|_| codes.len() >= ENOUGH_ROWS)
    }

    /// Each value stands until the next, and for `hold` at most. With a `step`, a missing row ends it.
    pub fn track(&self, step: Option<i64>, hold: i64) -> Track {
        self.track_with(|_, wait| step.filter(|step| wait > step + step / 2).unwrap_or(hold))
    }

    /// `stands` is given each value's index and the wait for the next.
    pub fn track_with(&self, mut stands: impl FnMut(usize, i64) -> i64) -> Track {
        let mut changes = Vec::new();
        for (index, &(time, cell)) in self.values.iter().enumerate() {
            let wait = self.values.get(index + 1).map_or(i64::MAX, |(next, _)| next - time);
            changes.push((time, cell));
            changes.extend(
                Some(stands(index, wait))
                    .filter(|&stands| stands < wait)
                    .map(|stands| (time + stands, Cell::Missing)),
            );
        }
        Track(changes)
    }
}

/// Values by time, each of which stands until the next.
#[derive(Default)]
pub(super) struct Track(pub Vec<(i64, Cell)>);

impl Track {
    /// The value at each of some rising times.
    pub fn at(&self, times: &[i64]) -> Vec<Cell> {
        value_at(&self.0, times)
    }
}

pub(super) fn value_at(changes: &[(i64, Cell)], times: &[i64]) -> Vec<Cell> {
    let (mut changes, mut value) = (changes.iter().peekable(), Cell::Missing);
    let each = times.iter().map(|time| {
        while let Some((_, cell)) = changes.next_if(|(since, _)| since <= time) {
            value = *cell;
        }
        value
    });
    each.collect()
}

/// The usual wait between rows, if they are samples. A log of changes has few values, and never one twice running.
pub(super) fn even_step(times: &[i64], values: &[u64]) -> Option<i64> {
    let Cadence { usual, regular, .. } = Cadence::of(times);
    let (rows, span) = (times.len(), times.last()? - times[0]);
    let repeats = values.windows(2).filter(|pair| pair[0] == pair[1]).count();
    // A programme's changes come hours apart, and a restart may repeat one.
    let has_repeats = if usual > 3_600_000 { repeats * 5 > rows } else { repeats > 0 };
    let is_measured = || rows >= ENOUGH_ROWS && values.iter().collect::<HashSet<_>>().len() * 4 > rows;
    // Rows a second apart are mostly a burst about one event.
    let is_steady = usual >= 60_000 || usual * rows as i64 * 2 >= span;
    (regular && is_steady && (has_repeats || is_measured())).then_some(usual)
}

pub(super) fn is_blank(cell: Cell) -> bool {
    matches!(cell, Cell::BlankBesideAction | Cell::BlankBesideState)
}

/// Whether the series has a value only where it changes.
pub(super) fn gives_only_changes(series: &Series) -> bool {
    let mut given: Vec<_> = series.cells.iter().filter(|(_, cell)| !is_blank(*cell)).collect();
    given.dedup();
    given.windows(2).all(|pair| pair[0].1 != pair[1].1)
        && (given.len() < ENOUGH_ROWS || distinct(given.iter().map(|(_, cell)| cell)) * 4 <= given.len())
}

/// A number that is the same for equal cells. Those of names are no finite float's bits.
pub(super) fn code(cell: &Cell) -> u64 {
    match *cell {
        Cell::Number(number) => number.to_bits(),
        Cell::Name(name) => f64::NAN.to_bits() | u64::from(name),
        _ => u64::MAX,
    }
}

pub(super) fn distinct<'a>(cells: impl Iterator<Item = &'a Cell>) -> usize {
    cells.map(code).collect::<HashSet<_>>().len()
}
