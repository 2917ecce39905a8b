//! Bins values by day and quarter of an hour, so that one day's states can be correlated quickly with the actions
//! of any day or user. Usual patterns are removed by backfitting (Hastie and Tibshirani, 1990).

use std::ops::Range;

use jiff::civil::Date;

use super::{dot, lanes_sum};
use crate::series::{Series, Step};

/// The number of cells, or quarters of an hour, in a day.
pub(crate) const CELLS: usize = 96;
/// Values that the eavesdropper is given are grouped into at most this many.
const GIVEN_GROUPS: usize = 8;

/// One value for each quarter of an hour of each day. A cell with no step holds 0.
#[derive(Clone)]
pub(crate) struct Cells {
    dates: Vec<Date>,
    values: Vec<f32>,
}

/// Where one user's steps lie among the cells.
pub(crate) struct Grid<'a>(&'a Series);

impl<'a> Grid<'a> {
    pub fn new(series: &'a Series) -> Self {
        Self(series)
    }

    fn covered(&self, step: &Step) -> Range<usize> {
        let first = self.0.actions.second[step.row()] as usize / 900;
        let end = (first + (self.0.actions.cadence.covering as usize / 900_000).max(1)).min(CELLS);
        step.day() * CELLS + first..step.day() * CELLS + end
    }

    /// Each cell's mean, less the mean of all.
    pub fn cells<'b>(&self, values: impl Iterator<Item = (&'b Step, f32)>) -> Cells {
        let (mut sums, mut all) = (vec![(0.0, 0.0f32); self.0.days.len() * CELLS], (0.0, 0.0f64));
        for (step, value) in values {
            sums[self.covered(step)].iter_mut().for_each(|cell| *cell = (cell.0 + value, cell.1 + 1.0));
            all = (all.0 + f64::from(value), all.1 + 1.0);
        }
        let mean =
            |(sum, count): (f32, f32)| if count > 0.0 { sum / count - (all.0 / all.1) as f32 } else { 0.0 };
        Cells {
            dates: self.0.days.iter().map(|day| day.date).collect(),
            values: sums.into_iter().map(mean).collect(),
        }
    }

    /// The cells of `value`, less what is usual at that time of the week and for the values that the eavesdropper
    /// is given. The groups' means are removed in turn, which is backfitting.
    pub fn unusual(&self, value: impl Fn(usize, &Step) -> f32) -> Cells {
        let (series, steps) = (self.0, &self.0.steps);
        let mut cells = self.cells(steps.iter().enumerate().map(|(place, step)| (step, value(place, step))));
        let mut rows = vec![None; cells.values.len()];
        steps.iter().for_each(|step| rows[self.covered(step)].fill(Some(step.row())));
        let mut remove = |kind: &dyn Fn(usize) -> usize, width: usize| {
            let groups = || {
                rows.iter()
                    .enumerate()
                    .filter_map(|(cell, row)| Some((cell, kind((*row)?) * CELLS + cell % CELLS / width)))
            };
            let mut sums = [(0.0, 0); GIVEN_GROUPS * CELLS];
            groups().for_each(|(cell, group)| {
                sums[group] = (sums[group].0 + cells.values[cell], sums[group].1 + 1)
            });
            for (cell, group) in groups().filter(|&(_, group)| sums[group].1 > width) {
                cells.values[cell] -= sums[group].0 / sums[group].1 as f32;
            }
        };
        for _ in 0..if series.given.is_empty() { 1 } else { 4 } {
            remove(&|row| series.actions.weekend[row].into(), 1);
            remove(&|row| series.actions.weekday[row].into(), 1);
            for given in &series.given {
                let groups = given.symbols.min(GIVEN_GROUPS);
                remove(
                    &|row| usize::from(given.symbol[row]) * groups / given.symbols,
                    if given.symbols > groups { 8 } else { 1 },
                );
            }
        }
        cells
    }

    /// The value of `cells` at each of this user's steps, or 0 on a date that `cells` lacks.
    pub fn at_steps(&self, cells: &Cells) -> Vec<f32> {
        let of_day = Vec::from_iter(self.0.days.iter().map(|day| cells.dates.binary_search(&day.date).ok()));
        let value = |step: &Step| {
            of_day[step.day()].map_or(0.0, |day| cells.day(day)[self.covered(step).start % CELLS])
        };
        self.0.steps.iter().map(value).collect()
    }
}

impl Cells {
    pub fn days(&self) -> usize {
        self.dates.len()
    }

    fn day(&self, day: usize) -> &[f32] {
        &self.values[day * CELLS..][..CELLS]
    }

    /// The cells of some days, centred on their own mean.
    pub fn part(&self, days: Range<usize>) -> Self {
        let mut values = self.values[days.start * CELLS..days.end * CELLS].to_vec();
        values.iter_mut().filter(|value| value.abs() < 1e-4).for_each(|value| *value = 0.0);
        let mean = values.iter().sum::<f32>() / values.iter().filter(|&&value| value != 0.0).count() as f32;
        values.iter_mut().filter(|value| **value != 0.0).for_each(|value| *value -= mean);
        Self { dates: self.dates[days].to_vec(), values }
    }

    pub fn latest(&self, days: usize) -> Self {
        self.part(self.days().saturating_sub(days)..self.days())
    }

    pub fn negated(&self) -> Self {
        Self { dates: self.dates.clone(), values: self.values.iter().map(|value| -value).collect() }
    }

    /// The residuals of a least-squares regression on `other`.
    pub fn less_fit_of(mut self, other: &Self) -> Self {
        let slope =
            dot(&self.values, &other.values) / dot(&other.values, &other.values).max(f32::MIN_POSITIVE);
        self.values.iter_mut().zip(&other.values).for_each(|(value, other)| *value -= slope * other);
        self
    }

    /// Weighted by generalised least squares, for days that follow a first-order autoregression. A holiday then counts
    /// by the days on which it starts and ends, and no longer outweighs all comings and goings.
    pub fn whitened(&self) -> Self {
        let product = |lag: usize| dot(&self.values, self.values.get(lag..).unwrap_or_default());
        let persistence = (product(CELLS) / product(0).max(f32::MIN_POSITIVE)).clamp(0.0, 1.0);
        let beside = |cell: Option<usize>, own: f32| {
            cell.and_then(|cell| self.values.get(cell).copied()).unwrap_or(own)
        };
        let weighted = |(cell, &own): (usize, &f32)| {
            own - persistence / (1.0 + persistence * persistence)
                * (beside(cell.checked_sub(CELLS), own) + beside(Some(cell + CELLS), own))
        };
        Self { dates: self.dates.clone(), values: self.values.iter().enumerate().map(weighted).collect() }
    }

    /// The daily sums of these cells and of `other`, on each date that both have.
    pub fn daily_sums(&self, other: &Self) -> Vec<[f64; 2]> {
        let both = |(day, date)| {
            Some(
                [self.day(day), other.day(other.dates.binary_search(date).ok()?)]
                    .map(|cells| cells.iter().sum::<f32>().into()),
            )
        };
        self.dates.iter().enumerate().filter_map(both).collect()
    }

    /// The correlation with `other` on the dates that both have. `None` if those are too few, or either side is all
    /// 0.
    pub fn correlation(&self, other: &Self) -> Option<f32> {
        self.shifted_correlation(other, (1, 0))
    }

    /// The correlation with `other` after its days are reordered: day `d` is replaced by day `stride * d + shift`,
    /// wrapping round. Only the cells in which `self` is not 0 count.
    pub fn shifted_correlation(&self, other: &Self, (stride, shift): (usize, usize)) -> Option<f32> {
        let (mut days, mut sums, mut theirs) = (0, [0.0; 3], 0);
        for (day, date) in self.dates.iter().enumerate() {
            while other.dates.get(theirs).is_some_and(|other| other < date) {
                theirs += 1;
            }
            if other.dates.get(theirs) == Some(date) {
                let (own, other) = (self.day(day), other.day((stride * theirs + shift) % other.days()));
                let beside = lanes_sum(own, other, |own, other| if own == 0.0 { 0.0 } else { other * other });
                (days, sums) =
                    (days + 1, [sums[0] + dot(own, other), sums[1] + dot(own, own), sums[2] + beside]);
            }
        }
        let is_enough = days >= (2 * self.days() / 3).min(30) && sums[1].min(sums[2]) > 1e-6;
        is_enough.then(|| sums[0] / (sums[1] * sums[2]).sqrt())
    }
}
