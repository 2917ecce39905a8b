//! Views of a source's raw values, each a number for every row.

use std::cell::OnceCell;

use rustfft::num_complex::Complex32;

use super::correlation::Correlator;
use super::digits::{Digit, Digits};
use super::replay;
use super::sources::{Origin, Source};
use super::windows::{CONTRASTS, EVENTS, FEW, MEANS, NEIGHBOURS, NOW, Window};
use crate::attacks::Clue;
use crate::series::{ActionSeries, DAY_SECONDS, Slots, spread_over};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum View {
    Level,
    /// The level less its median at that time of day.
    Unusual,
    /// The absolute value of [`Unusual`](Self::Unusual).
    Distance,
    /// What a first-order autoregression leaves of it, which undoes the lag of a room or a filter.
    Innovation,
    /// The product of two innovations running: whether the signal keeps its direction.
    Turn,
    /// The difference to the last row, which undoes a running total or a drift.
    Step,
    UnusualStep,
    StepSize,
    Changed,
    /// The size of the difference between two steps running.
    Bend,
    StepChanged,
    /// The step less its running median over five rows.
    Jump,
    /// The mean of the next few rows less that of the last few, where that peaks: a step that noise would hide.
    Edge,
    /// The sum of the large jumps: the level without its drift.
    Jumps,
    /// How far the level is from that of a day ago, a week ago, or at the two lags at which it repeats itself most.
    Copy(u8),
    Replay,
    /// The action itself, as one of a few symbols.
    Symbol,
    Digit(Digit),
}

impl View {
    pub fn clue(self) -> Clue {
        match self {
            Self::Level | Self::Unusual | Self::Distance | Self::Symbol => Clue::Values,
            Self::Copy(_) | Self::Replay => Clue::Copies,
            Self::Digit(_) => Clue::Digits,
            _ => Clue::Changes,
        }
    }

    /// Whether its values are small whole numbers, each a bin already.
    pub fn is_code(self) -> bool {
        matches!(self, Self::Symbol | Self::Digit(_))
    }

    /// Whether a delay could show in it, and in no simpler view.
    pub fn shows_delays(self) -> bool {
        use View::*;
        matches!(self, Level | Distance | Turn | Step | StepSize | Changed | Bend | Copy(_))
            || matches!(self, Digit(digit) if digit.is_last())
    }
}

/// The rows' times, as every source of one user shares them.
pub(super) struct Frame<'a> {
    pub actions: &'a ActionSeries,
    pub slots: Slots,
    /// Each row's time of day and whether it is the weekend, as one number.
    pub cells: Vec<u16>,
    /// The rows, in the order of their cells.
    by_cell: Vec<u32>,
    correlator: std::sync::OnceLock<Correlator>,
}

impl<'a> Frame<'a> {
    pub fn new(actions: &'a ActionSeries) -> Self {
        let seconds = ((actions.cadence.covering + 500) / 1000).clamp(60, DAY_SECONDS as i64) as u32;
        let cell = |(second, &weekend): (&u32, &bool)| 2 * (second / seconds) as u16 + u16::from(weekend);
        let cells = Vec::from_iter(actions.second.iter().zip(&actions.weekend).map(cell));
        let mut by_cell = Vec::from_iter(0..cells.len() as u32);
        by_cell.sort_unstable_by_key(|&row| cells[row as usize]);
        Self { actions, slots: Slots::new(actions, 0), cells, by_cell, correlator: Default::default() }
    }

    pub fn correlator(&self) -> &Correlator {
        self.correlator.get_or_init(|| Correlator::new(self.slots.count()))
    }

    /// The first value of each slot, and 0 where it has no row.
    pub fn on_slots<'b, T: Copy + Default>(&'b self, values: &'b [T]) -> impl Iterator<Item = T> + 'b {
        self.slots.row.iter().map(|row| row.map_or(T::default(), |row| values[row as usize]))
    }

    fn less_usual(&self, values: &[f64]) -> Vec<f64> {
        let (mut unusual, mut own) = (values.to_vec(), Vec::new());
        for rows in self.by_cell.chunk_by(|&a, &b| self.cells[a as usize] == self.cells[b as usize]) {
            own.clear();
            own.extend(rows.iter().map(|&row| values[row as usize]));
            let usual = median(&mut own);
            rows.iter().for_each(|&row| unusual[row as usize] -= usual);
        }
        unusual
    }
}

/// One source's values, and what several views derive from them.
pub(super) struct Readings<'a> {
    frame: &'a Frame<'a>,
    origin: Origin<'a>,
    level: Vec<f64>,
    step: Vec<f64>,
    /// A smaller difference is an error of rounding.
    tolerance: f64,
    unusual: OnceCell<Vec<f64>>,
    innovation: OnceCell<Vec<f32>>,
    jump: OnceCell<Vec<f32>>,
    digits: OnceCell<Option<Digits<'a>>>,
}

type Families = &'static [&'static [Window]];

impl<'a> Readings<'a> {
    pub fn new(frame: &'a Frame<'a>, source: &Source<'a>) -> Self {
        let level = source.origin.values();
        let tolerance = 1e-14 * level.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
        let (unusual, innovation, jump, digits) = Default::default();
        Self {
            frame,
            origin: source.origin,
            step: steps(&level),
            level,
            tolerance,
            unusual,
            innovation,
            jump,
            digits,
        }
    }

    /// Its views, each with its windows.
    pub fn views(&self) -> Vec<(View, Families)> {
        use View::*;
        const LEVELS: Families = &[NOW, NEIGHBOURS, MEANS, CONTRASTS];
        const CHANGES: Families = &[NOW, NEIGHBOURS, MEANS, EVENTS];
        const RATES: Families = &[NOW, NEIGHBOURS, MEANS];
        const SOME: Families = &[NOW, FEW];
        match self.origin {
            Origin::Signal(signal) => {
                let mut views = vec![(Symbol, &[NOW] as Families), (Jumps, &[CONTRASTS]), (Edge, &[EVENTS])];
                views.extend([Level, Unusual, Innovation].map(|view| (view, LEVELS)));
                views.extend(
                    [Step, UnusualStep]
                        .map(|view| (view, &[NOW, NEIGHBOURS, MEANS, CONTRASTS, EVENTS] as Families)),
                );
                views.extend([Jump, Changed].map(|view| (view, CHANGES)));
                views.extend([Distance, StepSize, Bend, StepChanged].map(|view| (view, RATES)));
                views.extend([Turn, Copy(0), Copy(1), Copy(2), Copy(3)].map(|view| (view, SOME)));
                views.extend(replay::applies(signal).then_some((Replay, SOME)));
                let digits = self.digits().into_iter().flat_map(Digits::all);
                views.extend(digits.map(|digit| (Digit(digit), if digit.is_last() { SOME } else { &[NOW] })));
                views
            }
            Origin::Plain(_) => vec![(Symbol, &[NOW]), (Level, SOME), (Unusual, SOME)],
            Origin::Difference(..) | Origin::Residual(..) => {
                vec![
                    (Level, &[NOW, FEW, CONTRASTS]),
                    (Distance, SOME),
                    (Step, &[NOW, FEW, EVENTS]),
                    (StepSize, SOME),
                ]
            }
            Origin::Is(..) | Origin::Wait(_) | Origin::Lateness(_) => {
                vec![(Level, CHANGES), (Unusual, SOME), (Distance, SOME), (StepSize, SOME)]
            }
        }
    }

    pub fn view(&self, view: View) -> Vec<f32> {
        let sizes = |values: &[f64]| Vec::from_iter(self.scaled(values, 0.0).into_iter().map(f32::abs));
        let changes = |values: &[f64]| {
            Vec::from_iter(values.iter().map(|value| f32::from(value.abs() > self.tolerance)))
        };
        match (view, self.origin) {
            (View::Level, _) => self.centred(&self.level),
            (View::Unusual, _) => self.centred(self.unusual()),
            (View::Distance, _) => sizes(self.unusual()),
            (View::Innovation, _) => self.innovation().to_vec(),
            (View::Turn, _) => {
                let products = self.innovation().windows(2).map(|pair| (pair[0] * pair[1]).clamp(-2.0, 2.0));
                [0.0].into_iter().chain(products).collect()
            }
            (View::Step, _) => self.centred(&self.step),
            (View::UnusualStep, _) => self.centred(&self.frame.less_usual(&self.step)),
            (View::StepSize, _) => sizes(&self.step),
            (View::Changed, _) => changes(&self.step),
            (View::Bend, _) => sizes(&steps(&self.step)),
            (View::StepChanged, _) => changes(&steps(&self.step)),
            (View::Jump, _) => self.jump().to_vec(),
            (View::Edge, _) => {
                let (values, rows) = (self.unusual(), self.level.len());
                let sum = |first: isize| {
                    (first..first + 3)
                        .map(|row| values[row.clamp(0, rows as isize - 1) as usize])
                        .sum::<f64>()
                };
                let edges =
                    self.scaled(&Vec::from_iter((0..rows as isize).map(|row| sum(row) - sum(row - 3))), 0.0);
                let is_peak = |row: usize| {
                    edges[row.saturating_sub(2)..(row + 3).min(rows)]
                        .iter()
                        .all(|edge| edge.abs() <= edges[row].abs())
                };
                // Cubes set the large ones apart.
                (0..rows).map(|row| if is_peak(row) { edges[row].powi(3) } else { 0.0 }).collect()
            }
            (View::Jumps, _) => {
                let (least, mut sum) = (least_event(self.jump()), 0.0);
                let running = |&jump: &f32| {
                    sum += if jump.abs() >= least { jump } else { 0.0 };
                    sum
                };
                self.jump().iter().map(running).collect()
            }
            (View::Copy(which), _) => self.distances_back(self.lag(which)),
            (View::Replay, Origin::Signal(signal)) => replay::likeness(signal),
            (View::Symbol, Origin::Signal(signal) | Origin::Plain(signal)) => {
                signal.symbol.iter().map(|&symbol| symbol.into()).collect()
            }
            (View::Digit(digit), _) => self.digits().map(|digits| digits.view(digit)).unwrap_or_default(),
            (View::Replay | View::Symbol, _) => Vec::new(),
        }
    }

    fn digits(&self) -> Option<&Digits<'a>> {
        self.digits
            .get_or_init(|| if let Origin::Signal(signal) = self.origin { Digits::of(signal) } else { None })
            .as_ref()
    }

    fn unusual(&self) -> &[f64] {
        self.unusual.get_or_init(|| self.frame.less_usual(&self.level))
    }

    fn innovation(&self) -> &[f32] {
        self.innovation.get_or_init(|| {
            let (unusual, persistence) =
                (self.unusual(), f64::from(persistence(&self.centred(self.unusual()))));
            let left =
                (0..unusual.len()).map(|row| unusual[row] - persistence * unusual[row.saturating_sub(1)]);
            self.centred(&Vec::from_iter(left))
        })
    }

    fn jump(&self) -> &[f32] {
        self.jump.get_or_init(|| {
            let at = |row: usize, offset| {
                self.step[(row + offset as usize).saturating_sub(2).min(self.step.len() - 1)]
            };
            let jump = |row: usize| {
                let [a, b, c, d, e] = [0u8, 1, 2, 3, 4].map(|offset| at(row, offset));
                let (low, high) = (a.min(b).max(d.min(e)), a.max(b).min(d.max(e)));
                c - c.min(low.max(high)).max(low.min(high))
            };
            // Most jumps are 0, so their scale is that of the steps.
            let scale = self.scale(&self.step, 0.0);
            (0..self.step.len()).map(|row| compressed(jump(row) / scale)).collect()
        })
    }

    /// One of the lags at which the signal is compared with itself, in slots. The last two are the sharpest peaks
    /// of an autocorrelation: of exact copies, and of near ones.
    fn lag(&self, which: u8) -> usize {
        let (frame, count) = (self.frame, self.frame.slots.count());
        let points: Vec<Complex32> = match (which, self.origin) {
            (0 | 1, _) => return frame.slots.a_day * [1, 7][usize::from(which)],
            // With each distinct action at its own point of a circle, equal ones add up and others cancel.
            (2, Origin::Signal(signal)) => signal
                .level
                .iter()
                .map(|&level| Complex32::cis(level.wrapping_mul(0x9E37_79B9) as f32 * TURN))
                .collect(),
            _ => self.innovation().iter().map(Into::into).collect(),
        };
        let spectrum = frame.correlator().spectrum(frame.on_slots(&points));
        let sums = frame.correlator().correlate(&spectrum, &spectrum);
        let sharpness = |lag: isize| 2.0 * sums.at(lag).re - sums.at(lag - 1).re - sums.at(lag + 1).re;
        let peaks = (3..count).map(|lag| (sharpness(lag as isize), lag));
        peaks.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(count, |(_, lag)| lag)
    }

    /// From 0 for a copy towards 1. A row with none that far back counts as unlike.
    fn distances_back(&self, lag: usize) -> Vec<f32> {
        let slots = &self.frame.slots;
        let distance = |(level, &slot): (&f64, _)| {
            Some((level - self.level[slots.row_after(slot, -(lag as isize))?]).abs())
        };
        let distances = Vec::from_iter(self.level.iter().zip(&slots.of_row).map(distance));
        let scale = self.scale(&Vec::from_iter(distances.iter().flatten().copied()), 0.0);
        let share = |distance: f64| (distance / (distance + scale / 4.0)) as f32;
        distances.into_iter().map(|distance| share(distance.unwrap_or(scale))).collect()
    }

    fn centred(&self, values: &[f64]) -> Vec<f32> {
        self.scaled(values, median(&mut Vec::from_iter(spread_over(values, 256).copied())))
    }

    fn scaled(&self, values: &[f64], centre: f64) -> Vec<f32> {
        let factor = self.scale(values, centre).recip();
        let scaled = |value: &f64| {
            if (value - centre).abs() > self.tolerance { compressed((value - centre) * factor) } else { 0.0 }
        };
        values.iter().map(scaled).collect()
    }

    /// The median distance from `centre`, of the values that are not at it.
    fn scale(&self, values: &[f64], centre: f64) -> f64 {
        let distances = values.iter().map(|value| (value - centre).abs());
        let apart = Vec::from_iter(distances.filter(|&distance| distance > self.tolerance));
        median(&mut Vec::from_iter(spread_over(&apart, 256).copied())).max(1e-300)
    }
}

/// The angle of one part in 2³² of a circle.
const TURN: f32 = std::f32::consts::TAU / u32::MAX as f32;

/// Small values stay as they are, and one wild reading, such as a meter's reset, cannot outweigh all others.
fn compressed(value: f64) -> f32 {
    let value = value.clamp(-300.0, 300.0) as f32;
    value / (1.0 + value.abs() / 4.0).sqrt()
}

/// The size from which a value is an event: three times the mean size, or less if only that leaves any.
pub(super) fn least_event(values: &[f32]) -> f32 {
    let (sum, most) =
        values.iter().fold((0.0, 0.0f32), |(sum, most), value| (sum + value.abs(), most.max(value.abs())));
    (3.0 * sum / values.len() as f32).min(most / 2.0).max(f32::MIN_POSITIVE)
}

/// The correlation of each value with the next, of values about 0.
pub(super) fn persistence(values: &[f32]) -> f32 {
    let product = |lag: usize| crate::stats::dot(values, values.get(lag..).unwrap_or_default());
    (product(1) / product(0).max(f32::MIN_POSITIVE)).clamp(0.0, 1.0)
}

fn steps(values: &[f64]) -> Vec<f64> {
    (0..values.len()).map(|row| values[row] - values[row.saturating_sub(1)]).collect()
}

fn median(values: &mut [f64]) -> f64 {
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(values.len() / 2, f64::total_cmp).1 }
}
